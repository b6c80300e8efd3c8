#include "tools/command/stats.hpp"

#include <fmt/core.h>

#include <array>

#include "tools/write/quoting.hpp"

namespace weir::tools {
namespace {

constexpr int kFormatVersion = 1;

std::string json_list(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts)
    list.append(list.empty() ? "" : ",").append(json_text(text));
  return '[' + list + ']';
}

std::string describe_workload(const Stats& stats) {
  constexpr std::array kOrders{"per-key", "strict", "arrival"};
  const Workload& workload = stats.workload;
  std::vector<std::string> inputs = workload.inputs;
  for (const auto& [port, path] : workload.merged)
    inputs.push_back(fmt::format("i{}={}", port + 1, path));
  const std::string program = workload.program
                                  ? R"("program":)" + json_text(*workload.program)
                                  : R"("select":)" + json_list(workload.formulas.select);
  const std::string rows = stats.generated_keys
                               ? fmt::format(R"("generated_keys":{})", *stats.generated_keys)
                               : fmt::format(R"("inputs":{},"columns":{})", json_list(inputs),
                                             json_list(workload.read.columns));
  return fmt::format(R"({{"command":"{}",{},{},"order":"{}","workers":{},"batch":{}}})",
                     stats.command, program, rows,
                     kOrders[static_cast<std::size_t>(workload.order)], stats.execution.workers,
                     stats.execution.batch);
}

}  // namespace

std::string Stats::json() const {
  std::string text = fmt::format(
      R"({{"format_version":{},"workload":{},"rows_in":{},"rows_out":{},"rows_skipped":{},)",
      kFormatVersion, describe_workload(*this), rows_in, rows_out, total(skipped));
  const auto skips = [this](Reject reason) { return skipped[static_cast<std::size_t>(reason)]; };
  text +=
      fmt::format(R"("skipped":{{"late":{},"missing_key":{},"missing_time":{},"malformed":{}}},)",
                  skips(Reject::kLate), skips(Reject::kMissingKey), skips(Reject::kMissingTime),
                  skips(Reject::kMalformed));
  text += fmt::format(R"("missing_cells":{},"keys":{})", missing_cells, keys);
  if (rows_in > 0) {
    text += fmt::format(R"(,"ns_per_row":{:.3f})", nanoseconds / static_cast<double>(rows_in));
  }
  if (keys > 0) {
    text += fmt::format(R"(,"bytes_per_key":{:.1f})",
                        static_cast<double>(state_bytes) / static_cast<double>(keys));
  }
  return text + "}\n";
}

}  // namespace weir::tools
