#pragma once

#include <cstdint>
#include <vector>

#include "io/read/input.hpp"
#include "load/replay/driver.hpp"
#include "load/replay/in_flight.hpp"
#include "weir/runtime.hpp"

namespace weir::load {

/// A program in this process. A row is sent when the push that takes it begins, and done when the
/// sink has its results or it is known to have none.
class ProgramTarget final : public Target {
 public:
  /// The runtime has a sink, and no rows in flight. Room for blocks of `block_rows` is made now,
  /// since making it later would show as lag.
  ProgramTarget(Runtime& runtime, Inlet& inlet, Meter& meter,
                std::size_t block_rows = io::Input::kBlockBytes / 2);

  void send(const DueRows& rows) override;
  void watch(Nanos patience) override;
  void finish(bool input_ended) override;

 private:
  [[nodiscard]] std::uint64_t rows_settled() const;
  void collect();

  Runtime& runtime_;
  Inlet& inlet_;
  Meter& meter_;
  bool has_workers_;
  std::uint64_t settled_;
  InFlight in_flight_;
  std::vector<Time> shifted_times_;
};

}  // namespace weir::load
