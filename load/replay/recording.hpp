#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "io/read/open_inputs.hpp"
#include "io/run/ledger.hpp"
#include "load/replay/driver.hpp"
#include "load/replay/laps.hpp"

namespace weir::load {

/// The inputs of a replay, lap after lap. A thread of its own parses them well ahead, so that
/// reading does not show as lag. Short inputs are read once and held; long files are read again for
/// each lap.
class Recording final : public BlockSource {
 public:
  static constexpr std::size_t kAheadBytes = std::size_t{16} << 20;
  static constexpr std::size_t kHeldBytes = std::size_t{64} << 20;

  /// Called for each lap that is read, on any thread.
  using Open = std::function<io::Inputs(bool first_lap)>;

  Recording(Open open, std::uint64_t laps);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() override;

  /// Of the first input.
  [[nodiscard]] const io::Binding& binding() const noexcept { return *first_lap_->first; }
  [[nodiscard]] const io::Layout& layout() const noexcept { return first_lap_->layout; }
  /// Of the inputs, if they are regular files.
  [[nodiscard]] std::optional<std::uint64_t> lap_bytes() const noexcept {
    return first_lap_->total_bytes;
  }

  /// Waits until files are read far enough ahead, and shows `visit` the blocks that wait.
  void get_ready(const std::function<void(const io::RowBlock&)>& visit);

  [[nodiscard]] Supply next() override;
  void used(std::size_t rows) override;

  /// The inputs end at a fault, so that the rows before it are seen through. This throws it.
  void throw_fault() const;

  [[nodiscard]] const io::Ledger& ledger() const noexcept { return ledger_; }

 private:
  class ReadAhead;

  void hold();
  bool begin_lap();

  std::uint64_t laps_wanted_;
  std::shared_ptr<const io::Inputs> first_lap_;
  std::shared_ptr<ReadAhead> ahead_;
  std::thread thread_;

  std::uint64_t lap_ = 0;
  Laps laps_;
  Time shift_ = 0;
  std::shared_ptr<io::RowBlock> block_;
  std::shared_ptr<const io::Inputs> block_inputs_;
  std::vector<std::shared_ptr<io::RowBlock>> held_;
  std::size_t next_held_ = 0;
  bool holding_;

  io::Ledger ledger_;
  std::uint64_t bytes_done_ = 0;
  std::exception_ptr fault_;
};

}  // namespace weir::load
