#pragma once

#include <cstdint>
#include <string>

namespace weir::load {

/// Where a measurement was made. Reports are sent on, so it names neither host nor user.
struct Host {
  [[nodiscard]] static Host current();

  std::string processor;
  std::uint64_t cores = 0;  ///< That this process may use.
  std::uint64_t memory_bytes = 0;
  std::string system;
  std::string build;  ///< weir's version and compiler.
};

/// This process's arguments, quoted for a shell.
[[nodiscard]] std::string command_line();

}  // namespace weir::load
