#include "perf/baseline.hpp"

#define XXH_INLINE_ALL
#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <stdexcept>

namespace weir::perf {
namespace {

/// A value-initialised array on huge pages.
template <class T>
class HugeArray {
 public:
  explicit HugeArray(std::size_t count) {
    constexpr std::size_t kPage = 2 << 20;
    const std::size_t bytes = (count * sizeof(T) / kPage + 1) * kPage;
    items_ = static_cast<T*>(std::aligned_alloc(kPage, bytes));
    if (items_ == nullptr) throw std::bad_alloc();
    madvise(items_, bytes, MADV_HUGEPAGE);
    std::uninitialized_value_construct_n(items_, count);
  }
  HugeArray(const HugeArray&) = delete;
  HugeArray& operator=(const HugeArray&) = delete;
  ~HugeArray() { std::free(items_); }

  T& operator[](std::size_t index) { return items_[index]; }

 private:
  T* items_;
};

/// Maps a key to a dense slot number by linear probing; sized once for all its keys.
class KeyTable {
 public:
  explicit KeyTable(std::size_t keys) : mask_(std::bit_ceil(keys * 3) - 1), entries_(mask_ + 1) {}

  std::uint32_t slot(double key) {
    const auto bits = std::bit_cast<std::uint64_t>(key);
    for (std::size_t i = XXH3_64bits(&bits, sizeof bits) & mask_;; i = (i + 1) & mask_) {
      Entry& entry = entries_[i];
      if (!entry.used) entry = {bits, size_++, true};
      if (entry.key == bits) return entry.slot;
    }
  }

 private:
  struct Entry {
    std::uint64_t key;
    std::uint32_t slot;
    bool used;
  };
  std::size_t mask_;
  HugeArray<Entry> entries_;
  std::uint32_t size_ = 0;
};

/// Mean and sample deviation of the last N values, by Welford's sliding update.
template <std::uint32_t N>
struct Moments {
  std::array<double, N> ring;
  double mean, m2;
  std::uint32_t next, count;

  bool add(double x) {
    const double before = mean;
    if (count < N) {
      mean += (x - before) / ++count;
      m2 += (x - before) * (x - mean);
    } else {
      const double old = ring[next];
      mean += (x - old) * (1.0 / N);
      m2 += (x - old) * (x - mean + old - before);
    }
    ring[next] = x;
    next = next + 1 == N ? 0 : next + 1;
    return count == N;
  }
  [[nodiscard]] double deviation() const { return std::sqrt(std::max(0.0, m2) * (1.0 / (N - 1))); }
};

struct Sum {
  static constexpr std::size_t kOutputs = 1;
  double total;

  bool add(double x, double* out) {
    out[0] = total += x;
    return true;
  }
};

struct Bands {
  static constexpr std::size_t kOutputs = 3;
  Moments<20> window;

  bool add(double x, double* out) {
    if (!window.add(x)) return false;
    const double width = 2 * window.deviation();
    out[0] = window.mean - width;
    out[1] = window.mean;
    out[2] = window.mean + width;
    return true;
  }
};

constexpr std::uint32_t kTaps = 64;
constexpr auto kWeights = [] {
  std::array<double, kTaps> weights{};
  for (int i = 0; i < int{kTaps}; ++i) weights[i] = (1 + (i % 7 - 3) * 0.05) / kTaps;
  return weights;
}();

struct Signal {
  static constexpr std::size_t kOutputs = 3;
  std::array<double, std::size_t{2} * kTaps> history;  // Twice, so the newest are contiguous.
  std::uint32_t head, count;
  Moments<50> residuals;
  double peak;

  bool add(double x, double* out) {
    const double level = std::log(x);
    head = (head + kTaps - 1) % kTaps;
    history[head] = history[head + kTaps] = level;
    if (count < kTaps) ++count;
    if (count < kTaps) return false;

    std::array<double, 8> partial{};
    for (std::uint32_t i = 0; i < kTaps; i += 8) {
      for (std::uint32_t j = 0; j < 8; ++j) partial[j] += kWeights[i + j] * history[head + i + j];
    }
    double residual = level;
    for (const double part : partial) residual -= part;

    const bool peak_leaves = std::abs(residuals.ring[residuals.next]) == peak;
    const bool ready = residuals.add(residual);
    peak = std::max(peak, std::abs(residual));
    if (peak_leaves) {
      peak = 0;
      for (const double value : residuals.ring) peak = std::max(peak, std::abs(value));
    }
    if (!ready) return false;

    out[0] = residual / residuals.deviation();
    out[1] = peak;
    out[2] = std::exp(std::sin(out[0]));
    return true;
  }
};

template <class State>
class KeyedLoop final : public Loop {
 public:
  explicit KeyedLoop(std::size_t keys) : table_(keys), states_(keys) {
    Buffer buffer;
    warm_up(keys, [&](Slice rows) { run(rows, buffer); });
  }

  std::span<const double> run(Slice rows, Buffer& buffer) override {
    double* row = buffer.data();
    for (std::size_t i = 0; i < rows.cells.size(); i += 2) {
      const double key = row[0] = rows.cells[i];
      if (states_[table_.slot(key)].add(rows.cells[i + 1], row + 1)) row += 1 + State::kOutputs;
    }
    return {buffer.data(), row};
  }

 private:
  KeyTable table_;
  HugeArray<State> states_;
};

}  // namespace

std::shared_ptr<Loop> make_loop(std::string_view workload, std::size_t keys) {
  if (workload == "sum") return std::make_shared<KeyedLoop<Sum>>(keys);
  if (workload == "bands") return std::make_shared<KeyedLoop<Bands>>(keys);
  if (workload == "signal") return std::make_shared<KeyedLoop<Signal>>(keys);
  throw std::invalid_argument("no loop is written for this workload");
}

}  // namespace weir::perf
