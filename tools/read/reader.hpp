#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/read/block.hpp"
#include "tools/read/input.hpp"
#include "tools/read/layout.hpp"
#include "tools/read/options.hpp"
#include "tools/read/settle.hpp"

namespace weir::tools {

/// The way in for every command: reads its inputs in turn, as blocks of one Layout.
///
///     Source (bytes) -> Decoder (text) -> Input (records) -> Cursor (cells) -> parse() (rows)
///
/// Thread safety: one thread at a time.
class Reader {
 public:
  /// Waits for the first row, and settles the layout. No path, or "-", is standard input.
  Reader(std::vector<std::string> paths, ReadOptions options, const Consumer& consumer);
  /// For a Depth short of the values: all rows go to one port, which has no columns.
  Reader(std::vector<std::string> paths, ReadOptions options);

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  /// Of the input being read.
  [[nodiscard]] const Binding& binding() const noexcept { return *binding_; }
  /// Of all inputs, if they are regular files.
  [[nodiscard]] std::optional<std::uint64_t> total_bytes() const noexcept { return total_bytes_; }

  /// Waits until take() has something, or for `patience` if that is not negative. False at the end
  /// of the last input, or after Ctrl-C.
  [[nodiscard]] bool wait(std::chrono::milliseconds patience = std::chrono::milliseconds(-1));

  /// Fills `block` with text for parse(). False if that would mean waiting or opening an input.
  [[nodiscard]] bool take(Block& block);

 private:
  void open_next();
  void bind_input();

  std::vector<std::string> paths_;
  ReadOptions options_;
  Syntax::Kind bare_value_;
  std::optional<std::uint64_t> total_bytes_;
  std::size_t opened_ = 0;
  std::unique_ptr<Input> input_;
  Layout layout_;
  std::shared_ptr<const Binding> binding_;
};

}  // namespace weir::tools
