#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "operators/engine/emitter.hpp"
#include "operators/exec/runner.hpp"
#include "operators/keyed/stage_state.hpp"
#include "runtime/hub.hpp"

namespace weir {

/// Puts a chunk's replies back in order, and runs the operators after the shards on them. One
/// thread at a time.
class Merger {
 public:
  explicit Merger(Hub& hub);

  /// If the channel's next chunk is of this epoch, and each of its workers has answered or paused,
  /// takes their replies for the calls below.
  [[nodiscard]] bool gather(Channel& channel, Epoch epoch);

  [[nodiscard]] bool has_paused() const noexcept { return has_paused_; }
  /// If some have paused: appends to `table`, unless that is null, the results that no row still to
  /// come can precede. At least one worker then goes on. An error waits for merge().
  void merge_part(ResultTable* table) noexcept;

  // If all have answered.
  /// Appends their results to `table`, and returns the error that ends the run, if any.
  std::exception_ptr merge(ResultTable& table);
  /// Gives the sink what it has not had of that table.
  void deliver() const { emitter_.deliver(); }
  /// The row that error belongs to.
  [[nodiscard]] std::optional<std::uint64_t> failed_row() const noexcept {
    return chunk_.failed_row();
  }
  /// Counts their rows as refused instead.
  void abandon() noexcept;
  void release(Channel& channel) noexcept;

  [[nodiscard]] StageState& state() noexcept { return state_; }

  /// Whether its own operators have failed, and so can run for no inlet.
  [[nodiscard]] bool broken() const noexcept { return broken_ && begun_ == nullptr; }
  void add_to(Counters& counters) const noexcept;

 private:
  struct Reply {
    const Parcel* parcel;
    ParcelLane* lane;
    std::size_t worker;
    bool paused;
  };
  /// The columns of a page that order one scope's keys in an advance.
  using DueOrder = std::vector<std::pair<std::size_t, Kind>>;
  struct RowAt {
    Page page;
    std::uint32_t row;
    std::uint32_t sequence;
    std::size_t arrival;
  };

  [[nodiscard]] std::uint32_t last_sequence(const Parcel& part) const noexcept;
  /// Runs the gathered rows whose sequence is at most `last`.
  void run_replies(ResultTable& table, std::uint32_t last);
  void merge_in_place();
  void merge_by_sorting(std::uint32_t last);
  /// Which of `due_orders_` made this row of an advance; their number for the advance itself.
  [[nodiscard]] std::size_t closer_of(const Page& page, std::uint32_t row) const noexcept;
  [[nodiscard]] bool is_due_earlier(const RowAt& a, const RowAt& b) const noexcept;
  /// Runs the frame's rows that come before any failure. Returns whether to go on.
  bool run_frame();

  Hub& hub_;
  const Cut& cut_;
  Store store_;
  Emitter emitter_;
  Runner runner_;
  StageState state_;
  bool rows_multiply_;
  std::vector<DueOrder> due_orders_;        // As Plan::due_scopes.
  std::vector<std::uint64_t> next_chunks_;  // By channel.
  std::vector<Reply> replies_;
  bool has_paused_ = false;
  // If parts of a chunk have been merged: its first lane, and the sequence that they reached.
  const ParcelLane* begun_ = nullptr;
  std::uint32_t reached_ = 0;
  std::vector<RowAt> rows_;
  InputChunk chunk_;
  bool broken_ = false;
};

}  // namespace weir
