#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/batch.hpp"
#include "weir/catalog.hpp"
#include "weir/snapshot.hpp"

namespace weir {

struct StoredSnapshot;

/// A snapshot in a catalog, read without its program.
///
/// Thread safety: any number of threads. Failure: what is not as it was written is an Error
/// (kDamaged). Its keys are read when they are asked for, so its version must still be there.
class StoredState {
 public:
  /// A port, and the time of its last row.
  using LastTime = std::pair<std::size_t, Time>;

  /// The views last until the callback returns.
  struct Key {
    std::size_t pipeline;  ///< Among key_names().
    std::span<const Value> values;
    std::span<const LastTime> last_times;
    bool has_gone;  ///< It has expired since an earlier Key of the same values.
  };
  using KeyVisitor = std::function<void(const Key&)>;
  /// Is given the columns that the program reads.
  using RowVisitor = std::function<void(std::size_t port, Time, std::span<const Value>)>;

  /// Of the latest version, unless one is named. Nothing if the catalog has no snapshot.
  [[nodiscard]] static std::optional<StoredState> find(const Catalog& catalog,
                                                       std::optional<std::uint64_t> version = {});

  [[nodiscard]] Snapshot summary() const;
  [[nodiscard]] std::chrono::nanoseconds tick() const noexcept;
  /// The stream's clock, by which keys expire.
  [[nodiscard]] Time clock() const noexcept;
  /// Of each port whose order is checked as a whole.
  [[nodiscard]] std::vector<LastTime> last_times() const;

  /// For each part of the state, its key's columns; none unless it is an outermost KeyedPipeline.
  [[nodiscard]] std::vector<std::vector<std::string>> key_names() const;
  /// Oldest first: a later Key replaces an earlier one of the same pipeline and values.
  void visit_keys(const KeyVisitor& visit) const;
  /// The rows that wait for a lateness.
  void visit_waiting(const RowVisitor& visit) const;

  /// Indented text: the operators that hold state, how many keys each has, and the state that has
  /// no key.
  [[nodiscard]] std::string describe() const;
  /// Indented text: one key's state, by operator and field; empty if no KeyedPipeline has it. Each
  /// of its columns is read as the kind that the column has.
  [[nodiscard]] std::string describe(std::span<const std::string> key) const;

 private:
  StoredState() = default;

  std::shared_ptr<const StoredSnapshot> stored_;
};

}  // namespace weir
