#include "support/read_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "weir/error.hpp"

namespace weir {

std::string read_file(const std::string& path, std::size_t most) {
  const auto failure = [&] {
    return Error(ErrorCode::kSystem,
                 fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  };
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw failure();
  std::string text;
  std::array<char, 1 << 14> block;
  while (text.size() <= most && std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw failure();
  }
  return text;
}

}  // namespace weir
