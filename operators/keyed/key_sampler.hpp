#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "operators/plan/plan.hpp"
#include "support/pages.hpp"
#include "weir/runtime.hpp"

namespace weir {

/// Finds the hottest keys from a random sample of the rows that reach a plan's outermost
/// KeyedPipelines. All threads write one ring, so it holds the latest samples and weighs every
/// thread's rows alike.
///
/// A sample is guarded by its own flag. A writer that finds it taken gives that sample up, so only
/// a reader ever waits.
class KeySampler {
 public:
  static constexpr std::size_t kRowsPerSample = 256;  ///< On average.
  static constexpr std::size_t kSamples = 4096;

  /// A kernel to run just before the node's, or null if the node is not one to sample.
  [[nodiscard]] std::unique_ptr<Kernel> kernel_for(const Binding& binding);

  /// From any thread.
  [[nodiscard]] std::vector<HotKey> hottest(const Plan& plan, std::size_t count);

 private:
  class Sampling;

  struct alignas(kCacheLineBytes) Sample {
    // Acquire when taken and release when given back: hands the rest from one holder to the next.
    std::atomic<bool> taken{false};
    std::uint8_t size = 0;
    ScopeId scope = kNone;
    std::uint64_t word = 0;
    std::array<char, 112> text{};
  };

  std::vector<Sample> samples_ = std::vector<Sample>(kSamples);
  /// Relaxed: it only spreads writers over the ring.
  std::atomic<std::uint64_t> next_{0};
};

}  // namespace weir
