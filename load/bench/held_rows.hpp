#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "load/bench/synthetic.hpp"
#include "load/replay/driver.hpp"
#include "load/replay/laps.hpp"

namespace weir::load {

/// Rows in memory, to be run again and again. Each lap has times after all that went before, so the
/// same rows are late in each.
class HeldRows final : public BlockSource {
 public:
  using Push = std::function<void(const Batch&)>;

  static constexpr std::size_t kWarmRowsPerKey = 128;

  /// Empty: add() the rows, and then seal().
  explicit HeldRows(Schema schema);
  /// `[key, value]`, or the value alone if the schema has one column.
  HeldRows(Schema schema, SyntheticRows rows, std::uint64_t count, std::uint64_t keys);

  /// Copies them.
  void add(const io::RowBlock& block, const io::Stretch& rows);
  void seal();

  [[nodiscard]] const Schema& schema() const noexcept { return schema_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return laps_.rows(); }

  /// Begins a new run, and gives every key its state so that no later lap pays for that.
  void warm_up(const Push& push);

  /// The next lap, with its times in place so that pushing it costs nothing more.
  [[nodiscard]] const io::RowBlock& next_pass();
  /// The next lap, for drive(). They end only when the times can rise no further.
  [[nodiscard]] Supply next() override;
  [[nodiscard]] bool exhausted() const noexcept { return !next_shift_; }

 private:
  void warm_each_key(const Push& push);

  Schema schema_;
  io::RowBlock block_;
  Laps laps_;
  std::uint64_t generated_keys_ = 0;
  Time shift_in_place_ = 0;
  std::optional<Time> next_shift_ = 0;
};

/// Calls `push` with the block's rows, `batch` at a time.
template <class Push>
void push_in_batches(const io::RowBlock& block, std::size_t batch, const Push& push) {
  for (const io::Stretch& stretch : block.stretches) {
    const Batch rows = block.batch(stretch);
    for (std::size_t first = 0; first < rows.size(); first += batch) push(rows.slice(first, batch));
  }
}

}  // namespace weir::load
