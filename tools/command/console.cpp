#include "tools/command/console.hpp"

#include <cstdio>
#include <string>

#include "io/files/output_file.hpp"
#include "tools/command/signals.hpp"

namespace weir::tools {

void print(std::string_view text) {
  io::FilesInUse none;
  io::OutputFile("-", none).write(text);
}

void tell(std::string_view message) {
  const std::string line = "weir: " + std::string(message) + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

io::ReadOptions reading_options() { return {.notes = io::Notes(tell), .stop = stop_token()}; }

}  // namespace weir::tools
