#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "operators/base/frame.hpp"
#include "operators/compile/compile.hpp"
#include "operators/state/key_word.hpp"
#include "weir/batch.hpp"

namespace weir {

/// Makes a number or an integer the other of the two. Returns false if that would lose anything.
bool convert_cell(Cell& cell, Kind from, Kind to) noexcept;

/// Where a plan's inputs lie in its first frame.
class InputFrame {
 public:
  struct Column {
    Kind kind;
    bool read;
    Cell* cells;    ///< Null if nothing looks at the values.
    Mask* present;  ///< Null if nothing looks at which are missing.
  };
  struct Port {
    /// The rows that carry a message. A missing scalar is one that was not sent.
    [[nodiscard]] const Mask& messages() const noexcept {
      return scalar ? *columns.front().present : *mask;
    }
    /// Equal for rows with equal keys.
    [[nodiscard]] std::uint64_t key_of(std::size_t row) const noexcept {
      return key_salt + (key.empty() ? 0 : row_word(key, row));
    }

    Mask* mask;
    bool scalar;
    KeyOrder order;
    std::vector<Column> columns{};
    std::vector<KeyColumn> key{};  ///< The columns that any KeyedPipeline has in its key.
    std::vector<const Mask*> key_present{};
    std::uint64_t key_salt = 0;  ///< Tells 0 from an empty text, and both from no key at all.
  };

  /// With `whole_columns`, each column that is read has both its values and its mask.
  InputFrame(const CompiledProgram& program, Frame& first, bool whole_columns);
  InputFrame(const InputFrame&) = delete;
  InputFrame& operator=(const InputFrame&) = delete;

  /// Takes away the advance, and the messages of all other ports.
  void silence(const Port* except) noexcept;

  Frame& frame;
  std::vector<Port> ports;
  Cell* times = nullptr;
  // Each of these three is null if the plan does not read it.
  Cell* expiry_times = nullptr;  ///< The stream's clock, or the row's own time if that is later.
  Mask* advances = nullptr;
  Cell* horizons = nullptr;

 private:
  // For what is needed here, but has no place in the frame.
  std::deque<Mask> spare_masks_;
  std::deque<Frame::Storage> spare_columns_;
};

}  // namespace weir
