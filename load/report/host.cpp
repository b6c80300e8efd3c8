#include "load/report/host.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "io/text/names.hpp"
#include "support/cores.hpp"

namespace weir::load {
namespace {

#ifdef __clang__
constexpr std::string_view kCompiler = __VERSION__;
#else
constexpr std::string_view kCompiler = "GCC " __VERSION__;
#endif

std::string processor_name(const char* fallback) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name"))
      return std::string(io::trimmed(line.substr(line.find(':') + 1)));
  }
  return fallback;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + '\'';
}

}  // namespace

Host Host::current() {
  utsname names{};
  uname(&names);
  return {processor_name(names.machine), usable_cores(),
          static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
          fmt::format("{} {} {}", names.sysname, names.release, names.machine),
          fmt::format("weir {}, {}", WEIR_VERSION, io::trimmed(kCompiler))};
}

std::string command_line() {
  std::ifstream file("/proc/self/cmdline");
  std::string word;
  std::getline(file, word, '\0');
  std::string line = "weir";
  while (std::getline(file, word, '\0')) line += ' ' + shell_word(word);
  return line;
}

}  // namespace weir::load
