#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace weir {

[[gnu::flatten]] inline std::uint64_t hash_word(std::uint64_t word) noexcept {
  return XXH3_64bits(&word, sizeof word);
}

inline std::uint64_t hash_bytes(std::string_view bytes) noexcept {
  return XXH3_64bits(bytes.data(), bytes.size());
}

[[gnu::flatten]] inline std::uint64_t hash_pair(std::uint64_t a, std::uint64_t b) noexcept {
  const std::uint64_t both[] = {a, b};
  return XXH3_64bits(both, sizeof both);
}

}  // namespace weir
