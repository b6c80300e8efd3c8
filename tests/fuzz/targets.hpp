#pragma once

// Each target takes any bytes. It may refuse them as the command would, and aborts if a promise is
// broken; any other exception, a sanitizer's report or a hang is a finding too.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>

#include "weir/limits.hpp"

namespace weir::fuzz {

void programs(std::string_view input);
void bytecode(std::string_view input);
void formulas(std::string_view input);
void csv(std::string_view input);
void dates(std::string_view input);
void pipes(std::string_view input);
void snapshots(std::string_view input);

/// Low, so that the fuzzer meets each of them, and quickly.
inline constexpr Limits kLimits{.program_bytes = 64 << 10,
                                .operators = 300,
                                .window = 2000,
                                .width = 64,
                                .plan_bytes = 8 << 20,
                                .messages_per_row = 500,
                                .queue = 500,
                                .queue_bytes = 4 << 20,
                                .keys = 1000,
                                .state_bytes = 16 << 20};

inline void require(bool holds, const char* promise, const std::string& detail = "") {
  if (holds) return;
  std::fprintf(stderr, "Broken promise: %s\n%s\n", promise, detail.c_str());
  std::abort();
}

/// Takes choices from the front of an input. Once that is used up, each is the first.
class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}

  std::uint8_t byte() {
    if (rest_.empty()) return 0;
    const auto first = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return first;
  }
  std::uint64_t bytes(int count) {
    std::uint64_t value = 0;
    for (int i = 0; i < count; ++i) value |= std::uint64_t{byte()} << 8 * i;
    return value;
  }
  const auto& one_of(const auto& options) { return options[byte() % std::size(options)]; }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace weir::fuzz
