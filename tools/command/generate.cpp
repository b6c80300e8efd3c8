#include "tools/command/options.hpp"
#include "tools/io/buffer.hpp"
#include "tools/io/output_file.hpp"
#include "tools/io/signals.hpp"
#include "tools/stream/progress.hpp"
#include "tools/stream/synthetic.hpp"
#include "tools/text/numbers.hpp"

namespace weir::tools {

void generate(const GenerateOptions& options) {
  constexpr std::size_t kWriteBytes = std::size_t{64} << 10;
  drain_on_interrupt();
  FilesInUse none;
  OutputFile output("-", none);
  Progress progress(options.rows, output.is_terminal());
  SyntheticRows rows(options.keys, options.zipf, options.seed);

  Buffer text;
  text.append("time,key,value\n");
  for (std::uint64_t time = 1; time <= options.rows && !interrupted(); ++time) {
    const SyntheticRows::Row row = rows.next();
    char* out = write_integer(text.room(3 * (kNumberBytes + 1)), static_cast<std::int64_t>(time));
    *out++ = ',';
    out = write_integer(out, static_cast<std::int64_t>(row.key));
    *out++ = ',';
    out = write_number(out, row.value);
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

}  // namespace weir::tools
