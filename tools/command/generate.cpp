#include "io/buffer.hpp"
#include "io/files/output_file.hpp"
#include "io/text/numbers.hpp"
#include "load/bench/synthetic.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/subcommands.hpp"

namespace weir::tools {
namespace {

struct GenerateOptions {
  std::uint64_t rows = 0;
  std::uint64_t keys = 1;
  double zipf = 0;
  std::uint64_t seed = 1;
};

void generate(const GenerateOptions& options) {
  constexpr std::size_t kWriteBytes = std::size_t{64} << 10;
  drain_on_interrupt();
  io::FilesInUse none;
  io::OutputFile output("-", none);
  Progress progress(options.rows, output.is_terminal());
  load::SyntheticRows rows(options.keys, options.zipf, options.seed);

  io::Buffer text;
  text.append("time,key,value\n");
  for (std::uint64_t time = 1; time <= options.rows && !interrupted(); ++time) {
    const load::SyntheticRows::Row row = rows.next();
    char* out =
        io::write_integer(text.room(3 * (io::kNumberBytes + 1)), static_cast<std::int64_t>(time));
    *out++ = ',';
    out = io::write_integer(out, static_cast<std::int64_t>(row.key));
    *out++ = ',';
    out = io::write_number(out, row.value);
    *out++ = '\n';
    text.end_at(out);
    if (text.size() >= kWriteBytes) {
      output.write(text.view());
      text.clear();
      progress.show(time, time);
    }
  }
  output.write(text.view());
  output.finish();
}

}  // namespace

void add_generate(Command& parent) {
  Command command = parent.subcommand(
      "generate", "Print random rows as CSV: time,key,value",
      "  weir generate --rows 100k --keys 1000 --zipf 1.1 | weir run bands.json > bands.csv");
  GenerateOptions& options = command.runs(generate);
  command.count("--rows", "How many rows; their times count from 1", options.rows, 0).required();
  command
      .count("--keys", "How many keys; they count from 0", options.keys, 1,
             load::SyntheticRows::kMostKeys)
      .required();
  command.number("--zipf", "S", "Key k comes in proportion to 1/(k+1)^S (default: 0)", options.zipf,
                 0, 100);
  command.count("--seed", "The same seed gives the same rows (default: 1)", options.seed, 0);
}

}  // namespace weir::tools
