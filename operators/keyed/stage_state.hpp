#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "operators/stored/manifest.hpp"

namespace weir {

class KeyRecords;
class Runner;

/// What one Runner held at a barrier.
struct Capture {
  /// Adds its state without keys and its counts of keys to a manifest that has room for them.
  void add_to(Manifest& manifest) const;

  std::vector<std::pair<std::size_t, std::string>> values;  ///< By the outermost part's index.
  std::vector<std::pair<std::size_t, std::uint64_t>> keys;
  std::vector<KeyChunk> chunks;
  bool has_every_key = true;
};

/// Which keys a Runner takes from a snapshot.
struct KeyShare {
  std::size_t worker = 0;
  std::size_t workers = 1;
};

/// Copies one Runner's state out, and puts it back. Only between chunks, on the Runner's thread.
class StageState {
 public:
  explicit StageState(Runner& runner);

  [[nodiscard]] bool has_keys() const noexcept { return !keyed_.empty(); }

  /// How many bars are open that an advance can close.
  [[nodiscard]] std::uint64_t open_bars() const noexcept;
  /// Frees every key that has ended by `clock`. A copy that is under way is completed first.
  void sweep(Time clock);

  /// Copies all the state at once.
  [[nodiscard]] Capture collect() const;

  /// If the plan tracks changes: fixes the state as it is now. Rows may run between any of the
  /// calls that follow.
  void begin();
  [[nodiscard]] bool copying() const noexcept { return copying_; }
  /// Copies a frame's worth of the keys that had changed, and returns whether that was the last.
  bool copy_some();
  /// Hands over the copy, once it is complete.
  Capture take() { return std::exchange(capture_, {}); }

  // Into a Runner that has run nothing. After an Error it is of no use.
  void load_values(const Manifest& manifest);
  /// `as_changed` if the next snapshot cannot build on this one.
  void load_keys(const KeyChunk& chunk, KeyShare share, bool as_changed);

 private:
  void save_values(Capture& capture) const;

  Runner& runner_;
  std::vector<KeyRecords*> keyed_;
  Capture capture_;
  bool copying_ = false;
};

}  // namespace weir
