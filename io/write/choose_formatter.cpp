#include "io/write/choose_formatter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "weir/inspect.hpp"

namespace weir::io {

ResultShape shape_of_results(const Program& program, const Layout& layout, Order order) {
  const PlanSummary plan = summarize(program, layout.schema(), order);
  ResultShape shape{layout, plan.outputs, {}};
  for (const auto& output : plan.copies) {
    std::vector<Form>& forms = shape.sources.emplace_back();
    for (const std::optional<InputColumn>& source : output) {
      forms.push_back(source ? layout.ports[source->port].columns[source->column].form
                             : Form::kUnread);
    }
  }
  return shape;
}

void check_output_name(std::string_view option, const std::string& path) {
  constexpr std::array kPacked{"gz", "bz2", "xz", "zst", "lz4", "br", "zip", "7z", "tar", "tgz"};
  constexpr std::array kForeign{
      "xlsx",     "xlsm",    "xlsb", "xls",    "ods",     "numbers", "parquet", "pq",   "arrow",
      "arrows",   "feather", "ipc",  "orc",    "avro",    "h5",      "hdf",     "hdf5", "nc",
      "npy",      "npz",     "pkl",  "pickle", "mat",     "rds",     "rdata",   "dta",  "sav",
      "sas7bdat", "dbf",     "db",   "sqlite", "sqlite3", "duckdb",  "sql",     "xml",  "html",
      "htm",      "md",      "yaml", "yml",    "toml",    "geojson", "msgpack", "psv",  "pdf",
      "doc",      "docx",    "png",  "svg"};
  const std::size_t point = path.rfind('.');
  const std::string ending = point == std::string::npos ? "" : folded(path.substr(point + 1));
  if (std::ranges::count(kPacked, ending) > 0) {
    throw usage_failure(
        fmt::format("{} is never compressed, so its name cannot end in .{}; leave it out, and pipe "
                    "the results to gzip or the like",
                    option, ending));
  }
  if (std::ranges::count(kForeign, ending) > 0) {
    throw usage_failure(
        fmt::format("{} {}: weir does not write .{} files; end the name in .csv, .tsv or .jsonl",
                    option, shown(path), ending));
  }
}

std::unique_ptr<Formatter> choose_formatter(const std::string& output, std::optional<Format> format,
                                            bool raw_text, const ResultShape& shape) {
  check_output_name("--output", output);
  const std::string path = folded(output);
  const bool named_json =
      path.ends_with(".jsonl") || path.ends_with(".ndjson") || path.ends_with(".json");
  if (format ? format == Format::kJsonLines : named_json) {
    return json_lines_formatter(shape);
  }
  return csv_formatter(shape,
                       {path.ends_with(".tsv") || path.ends_with(".tab") ? '\t' : ',', raw_text});
}

}  // namespace weir::io
