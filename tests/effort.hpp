#pragma once

namespace weir::test {

/// The sanitizers run a debug build, where each step takes fifty times as long and shows far more.
#ifdef NDEBUG
inline constexpr bool kFullEffort = true;
#else
inline constexpr bool kFullEffort = false;
#endif

/// How far a long test goes: its rounds, seeds, rows or limits.
template <class Amount>
constexpr Amount effort(Amount in_release, Amount in_debug) {
  return kFullEffort ? in_release : in_debug;
}

}  // namespace weir::test
