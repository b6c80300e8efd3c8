#pragma once

// The decimal marks of CSV. A column goes by its own first cells, and where those leave doubt, by
// the other columns of numbers.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/read/block.hpp"
#include "io/read/input.hpp"

namespace weir::io {

/// Sets Syntax::marks and Syntax::mark.
void learn_marks(Syntax& syntax, std::string_view rows, const ReadOptions& options);

/// Gives the binding its marks. While a pipe's rows so far have a number that could be read in two
/// ways, it waits for more.
void settle_marks(Input& input, Binding& binding);

/// Goes on learning from a pipe whose first rows showed no mark, for as far as a file's would be
/// read, so that a number never means one thing or another by when it came.
class LiveMarks {
 public:
  explicit LiveMarks(const Binding& binding);

  /// Is shown each block in turn. Returns why the run must stop before it, if it must.
  [[nodiscard]] std::string learn(const Block& block);
  /// Whether what has been learnt may change the rows of this text.
  [[nodiscard]] bool would_read_otherwise(std::string_view text) const;
  [[nodiscard]] const Binding& binding() const noexcept { return binding_; }

 private:
  Binding binding_;
  std::vector<NotationEvidence> columns_;
  std::size_t bytes_ = 0;
  bool found_point_ = false;
  bool found_comma_ = false;
};

}  // namespace weir::io
