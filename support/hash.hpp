#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace weir {

[[gnu::flatten]] inline std::uint64_t hash_word(std::uint64_t word) noexcept {
  return XXH3_64bits(&word, sizeof word);
}

/// Half the work of hash_word(), for a table that uses only the top bits of the result.
constexpr std::uint64_t mix_top_bits(std::uint64_t word) noexcept {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;  // 2^64 over the golden ratio.
  word = (word ^ (word >> 32)) * kOdd;
  return (word ^ (word >> 32)) * kOdd;
}

inline std::uint64_t hash_bytes(std::string_view bytes) noexcept {
  return XXH3_64bits(bytes.data(), bytes.size());
}

[[gnu::flatten]] inline std::uint64_t hash_pair(std::uint64_t a, std::uint64_t b) noexcept {
  const std::uint64_t both[] = {a, b};
  return XXH3_64bits(both, sizeof both);
}

}  // namespace weir
