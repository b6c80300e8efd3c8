#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/read/block.hpp"
#include "io/read/input.hpp"
#include "io/read/layout.hpp"
#include "io/read/midnight.hpp"
#include "io/read/options.hpp"
#include "io/read/settle.hpp"
#include "io/source.hpp"
#include "io/sources/order_check.hpp"

namespace weir::io {

/// The way in for every command: reads its inputs in turn, as blocks of one Layout.
///
///     InputFile (bytes) -> Decoder (text) -> Input (records) -> Cursor (cells) -> parse() (rows)
class Reader final : public Source {
 public:
  /// Waits for the first row, and settles the layout. No path, or "-", is standard input.
  Reader(std::vector<std::string> paths, ReadOptions options, const Consumer& consumer);
  /// For a Depth short of the values: all rows go to one port, which has no columns.
  Reader(std::vector<std::string> paths, ReadOptions options);
  /// For one input of a merge, which is open and bound.
  Reader(std::unique_ptr<Input> input, Binding binding);
  ~Reader() override;

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  /// Of the first input.
  [[nodiscard]] const Binding& binding() const noexcept;
  /// Of all inputs, if they are regular files.
  [[nodiscard]] std::optional<std::uint64_t> total_bytes() const noexcept { return total_bytes_; }

  /// Lets so many blocks be parsed on other threads before they are asked for.
  void parse_ahead(std::size_t blocks) { most_ahead_ = blocks; }
  /// Whether the first few rows of each of its files, one after another, keep to the rule. So it
  /// finds files that are named in the wrong order, however long they are.
  [[nodiscard]] bool files_begin_in_order(const OrderRule& rule) const;

  [[nodiscard]] Status next(RowBlock& block, Patience patience) override;

 private:
  struct Opened;
  struct Job;

  void open_next();
  void add_input(Binding binding);
  /// Takes one block's text and starts to parse it.
  Status read_block(Patience patience);

  std::vector<std::string> paths_;
  ReadOptions options_;
  Syntax::Kind bare_value_ = Syntax::kObjects;
  std::optional<std::uint64_t> total_bytes_;
  Layout layout_;

  std::size_t paths_opened_ = 0;
  std::unique_ptr<Input> input_;
  std::vector<std::unique_ptr<Opened>> opened_;

  std::size_t most_ahead_ = 0;
  std::deque<std::unique_ptr<Job>> jobs_;  // In the order read.
  std::vector<std::unique_ptr<Job>> spare_jobs_;
  MidnightCheck midnight_;
  std::exception_ptr error_;  // It follows the blocks of jobs_.
};

}  // namespace weir::io
