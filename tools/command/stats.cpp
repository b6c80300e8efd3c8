#include "tools/command/stats.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <fstream>

#include "load/report/host.hpp"
#include "support/hash.hpp"

namespace weir::tools {
namespace {

constexpr int kFormatVersion = 1;

/// Tells files apart by their sizes and their first and last mebibytes, wherever they lie. A pipe
/// cannot be read again, so it has none.
void add_digest(load::JsonObject& json, const std::string& field,
                const std::vector<std::string>& paths) {
  constexpr std::int64_t kEndBytes = 1 << 20;
  std::uint64_t digest = 0;
  for (const std::string& path : paths) {
    struct stat status{};
    if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    std::ifstream file(path, std::ios::binary);
    const std::int64_t size = std::min<std::int64_t>(status.st_size, kEndBytes);
    std::string bytes(static_cast<std::size_t>(size), '\0');
    for (const std::int64_t offset : {std::int64_t{0}, status.st_size - size}) {
      file.seekg(offset).read(bytes.data(), size);
      digest = hash_pair(digest + static_cast<std::uint64_t>(offset), hash_bytes(bytes));
    }
  }
  if (!paths.empty()) json.text(field + "_digest", fmt::format("{:016x}", digest));
}

void describe_program(const Workload& workload, load::JsonObject& json) {
  const Formulas& formulas = workload.formulas;
  if (workload.program)
    add_digest(json.text("program", *workload.program), "program", {*workload.program});
  if (!formulas.select.empty()) json.list("select", formulas.select).list("key", formulas.key);
  if (formulas.where) json.text("where", *formulas.where);
  if (formulas.ttl) json.text("ttl", *formulas.ttl);
}

void describe_inputs(const Workload& workload, load::JsonObject& json) {
  std::vector<std::string> paths = workload.inputs;
  std::vector<std::string> inputs = workload.inputs;
  std::vector<std::string> columns = workload.read.columns;
  for (const auto& [port, path] : workload.merged) {
    paths.push_back(path);
    inputs.push_back(fmt::format("i{}={}", port + 1, path));
  }
  for (const auto& [port, names] : workload.columns) {
    for (const std::string& name : names) columns.push_back(fmt::format("i{}={}", port + 1, name));
  }
  add_digest(json.list("inputs", inputs), "inputs", paths);
  json.list("columns", columns);
  if (workload.read.time_column) json.text("time", *workload.read.time_column);
  if (const auto tick = workload.read.tick.count(); tick != 0) json.count("tick_ns", tick);
}

load::JsonObject describe_workload(const Stats& stats) {
  constexpr std::array kOrders{"per-key", "strict", "arrival"};
  const Workload& workload = stats.workload;
  load::JsonObject json;
  json.text("command", stats.command);
  describe_program(workload, json);
  describe_inputs(workload, json);
  json.text("order", kOrders[static_cast<std::size_t>(workload.order)]);
  if (workload.lateness) json.text("lateness", workload.lateness->spelling);
  return json.merge(stats.settings);
}

load::JsonObject describe_machine() {
  const load::Host host = load::Host::current();
  return load::JsonObject().text("processor", host.processor).count("cores", host.cores);
}

}  // namespace

load::JsonObject settings_of(const Execution& execution) {
  return load::JsonObject().count("workers", execution.workers).count("batch", execution.batch);
}

void Stats::take_counts(const io::Ledger& read, const Counters& program) {
  skipped = read.skipped();
  rows_in = program.offered - program.refused + io::total(skipped);
  rows_out = program.results;
  skipped[static_cast<std::size_t>(io::Reject::kLate)] += program.late;
  skipped[static_cast<std::size_t>(io::Reject::kMissingKey)] += program.missing_key;
  missing_cells = read.missing_cells();
  keys = program.keys;
  state_bytes = program.state_bytes;
}

std::string Stats::json() const {
  load::JsonObject skips;
  for (std::size_t i = 0; i < io::kRejectKinds; ++i) skips.count(io::kRejectNames[i], skipped[i]);
  load::JsonObject json;
  json.count("format_version", kFormatVersion)
      .object("workload", describe_workload(*this))
      .object("machine", describe_machine())
      .boolean("complete", complete)
      .count("rows_in", rows_in)
      .count("rows_out", rows_out)
      .count("rows_skipped", io::total(skipped))
      .object("skipped", skips)
      .count("missing_cells", missing_cells)
      .count("keys", keys);
  if (rows_in > 0 && nanoseconds > 0) {
    json.number("ns_per_row", nanoseconds / static_cast<double>(rows_in));
  }
  if (keys > 0) {
    json.number("bytes_per_key", static_cast<double>(state_bytes) / static_cast<double>(keys));
  }
  return json.merge(more).json() + '\n';
}

}  // namespace weir::tools
