#pragma once

#include <cstdint>

namespace weir {

/// The key table's hash, of which only the top bits are used. Each product is of two 32-bit
/// numbers, which vector units multiply in one step; see hash_words().
struct WordHash {
  static constexpr std::uint32_t kLow = 0x9E3779B1;
  static constexpr std::uint32_t kHigh = 0x85EBCA77;
  static constexpr std::uint32_t kLast = 0xC2B2AE3D;

  static constexpr std::uint32_t of(std::uint64_t word) noexcept {
    const std::uint64_t mixed = (word & UINT32_MAX) * kLow + (word >> 32) * kHigh;
    return static_cast<std::uint32_t>(mixed ^ (mixed >> 32)) * kLast;
  }
};

}  // namespace weir
