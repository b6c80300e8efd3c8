#pragma once

#include <cstddef>
#include <vector>

#include "operators/engine/emitter.hpp"
#include "operators/exec/runner.hpp"
#include "operators/stored/stage_state.hpp"
#include "runtime/hub.hpp"

namespace weir {

/// Puts a chunk's replies back in order, and runs the operators after the shards on them. One
/// thread at a time.
class Merger {
 public:
  explicit Merger(Hub& hub);

  /// If the channel's next chunk has been answered and is of this epoch, takes its replies for the
  /// three calls below.
  [[nodiscard]] bool gather(Channel& channel, Epoch epoch);
  /// Appends their results to `table`, and returns the error that ends the run, if any.
  std::exception_ptr merge(ResultTable& table);
  /// Counts their rows as refused instead.
  void abandon() noexcept;
  void release(Channel& channel) noexcept;

  [[nodiscard]] StageState& state() noexcept { return state_; }

  /// Whether its own operators have failed, and so can run for no inlet.
  [[nodiscard]] bool broken() const noexcept { return broken_; }
  void add_to(Counters& counters) const noexcept;

 private:
  struct Reply {
    const Parcel* parcel;
    ParcelLane* lane;
  };
  struct RowAt {
    Page page;
    std::uint32_t row;
    std::uint32_t sequence;
    std::size_t arrival;
  };

  void merge_in_place();
  void merge_by_sorting();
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
  std::vector<std::pair<std::size_t, Kind>> due_order_;  // Columns of a page.
  std::vector<std::uint64_t> next_chunks_;               // By channel.
  std::vector<Reply> replies_;
  std::vector<RowAt> rows_;
  Chunk chunk_;
  bool broken_ = false;
};

}  // namespace weir
