#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tools/command/options.hpp"
#include "tools/io/kept_outputs.hpp"
#include "tools/read/history.hpp"
#include "tools/state/diary.hpp"
#include "tools/state/overlap.hpp"
#include "weir/runtime.hpp"

namespace weir::tools {

enum class OnOverlap : std::uint8_t { kStop, kSkip, kAllow };

struct KeepOptions {
  std::optional<std::string> catalog;
  std::chrono::nanoseconds every = std::chrono::seconds(5);
  std::size_t keep = StateOptions().keep;
  std::optional<std::uint64_t> from_version;
  OnOverlap overlap = OnOverlap::kStop;
  bool allow_changes = false;
  bool is_final = false;
};

/// --state, and the options that go with it.
void add_keeping(Command& command, KeepOptions& options, ReadOptions& read);

/// Carries one run's state, inputs and outputs over from the last snapshot, and into the next.
///
/// A snapshot is asked for only between blocks, when every row that was taken has had its results
/// written. So the inputs' bookmarks, the state and the outputs' lengths are of one moment, and the
/// rows go on as soon as the barrier has been set. The outputs reach the disk before the version.
class Keeper final : public History {
 public:
  /// Takes the catalog for this run alone, and reads its diary.
  Keeper(const KeepOptions& options, const Workload& workload, const Program& program);

  /// Its callbacks refer to this Keeper.
  [[nodiscard]] StateOptions state_options();
  [[nodiscard]] KeptOutputs& outputs() noexcept { return outputs_; }

  [[nodiscard]] std::span<const Layout> layouts() const override { return inherited_layouts_; }
  void settled(std::vector<Layout> layouts) override { diary_.layouts = std::move(layouts); }
  void enter(std::unique_ptr<Input>& input, Binding& binding) override;
  void leave(const Input& input) override;

  /// Whether any input has had rows, new or not.
  [[nodiscard]] bool has_entered() const noexcept { return entered_; }
  /// Is told of each block whose rows have been run.
  void observe(const Block& block);

  /// These two only between blocks. The first returns false, and does nothing, while the last
  /// snapshot is still being written.
  bool snapshot(Runtime& runtime);
  /// Stops the Runtime. Does nothing if no run has yet had a row, as the columns are then a guess.
  void finish(Runtime& runtime, bool inputs_ended);

 private:
  class Lock {
   public:
    explicit Lock(const std::string& catalog);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    int descriptor_;
  };

  struct OpenInput {
    const Input* input;
    std::size_t entry;  // Of Diary::inputs.
    std::uint64_t first_row_line;
  };

  void begin_delivery(const Input& first, bool is_known);
  [[nodiscard]] std::size_t entry_for(std::optional<std::size_t> known);
  void note_place(const OpenInput& open);
  void prepare();

  const KeepOptions& options_;
  Lock lock_;
  std::optional<Snapshot> restored_;
  StoredDiary stored_diary_;
  Diary diary_;
  KeptOutputs outputs_;

  std::vector<Layout> inherited_layouts_;

  std::vector<OpenInput> open_;

  bool entered_ = false;
  bool had_rows_ = false;  // New ones, so that delivery_ belongs in the diary.
  Delivery delivery_;
  std::shared_ptr<const StoredTimes> times_;

  // For the snapshots' thread. They are set only while no snapshot is under way.
  std::string attachment_;
  std::vector<const OutputFile*> unsynced_;
  std::shared_future<Snapshot> under_way_;

  std::mutex mutex_;
  std::condition_variable released_;
  bool may_go_on_ = false;  // The barrier has been set.
};

}  // namespace weir::tools
