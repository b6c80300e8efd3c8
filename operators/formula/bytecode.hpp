#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "operators/lowering/lowering.hpp"
#include "operators/program/settings.hpp"

namespace weir {

/// RtBot's stack code (section 5 of the specification), checked. It is never interpreted: each
/// instruction becomes the node that the equivalent operator would.
class Bytecode {
 public:
  struct Instruction {
    std::uint8_t opcode;
    std::size_t operands[3];
  };

  struct Lowered {
    std::vector<ValueId> outputs;
    ValueId unsuppressed;  ///< The rows with no closed gate and no window warming up.
  };

  /// From the named fields. Without `coefficients` there are none.
  Bytecode(const Settings& settings, const char* code, const char* constants,
           const char* coefficients = nullptr);
  /// Code without state, which ends at its first END.
  static Bytecode segment_key(const Settings& settings, const char* code, const char* constants);

  [[nodiscard]] std::size_t outputs() const noexcept { return outputs_; }
  /// One more than its highest INPUT.
  [[nodiscard]] std::size_t inputs() const noexcept { return inputs_; }
  [[nodiscard]] bool stateless() const noexcept { return stateless_; }
  [[nodiscard]] bool suppresses() const noexcept { return suppresses_; }
  /// Whether an instruction sees what a later one did for the previous row, or shares its slot. The
  /// code must then be run one row at a time.
  [[nodiscard]] bool shares_state() const noexcept { return shares_state_; }

  /// Takes out of `vector` the rows that lack a column that the code reads.
  void require_inputs(Lowering& lowering, Stream& vector) const;
  /// Does that first.
  Lowered lower(Lowering& lowering, Stream& vector) const;

 private:
  Bytecode() = default;
  void decode(const Settings& settings, bool key_only);
  void check_operands(const Settings& settings, const Instruction& instruction,
                      const std::string& where);
  void find_shared_state();

  std::string field_;
  std::vector<Instruction> code_;
  std::vector<double> constants_;
  std::vector<double> coefficients_;
  std::size_t outputs_ = 0;
  std::size_t inputs_ = 0;
  bool stateless_ = true;
  bool suppresses_ = false;
  bool shares_state_ = false;
};

}  // namespace weir
