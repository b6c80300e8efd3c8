#include "perf/rows.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace weir::perf {
namespace {

constexpr std::size_t kRows = 1 << 22;
constexpr Time kFirstTick = kWarmRowsPerKey;

template <class Random>
double random_value(Random& random) {
  return 100 + static_cast<double>(random() % 1000) / 100;
}

}  // namespace

Rows::Rows(std::size_t keys, Arrival arrival) {
  std::mt19937_64 random(1);
  const auto append = [&](Time time, std::size_t key) {
    times_.push_back(time);
    cells_.push_back(static_cast<double>(key));
    cells_.push_back(random_value(random));
  };
  if (arrival == Arrival::kRandom) {
    for (Time time = kFirstTick; size() < kRows; ++time) append(time, random() % keys);
    return;
  }
  std::vector<std::size_t> order(keys);
  std::iota(order.begin(), order.end(), 0);
  for (Time time = kFirstTick; size() < kRows; ++time) {
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t key : order) append(time, key);
  }
}

Slice Rows::slice(std::size_t first) const {
  const std::size_t count = std::min(kBatchRows, size() - first);
  return {std::span(times_).subspan(first, count), std::span(cells_).subspan(2 * first, 2 * count)};
}

void Rows::move_on() {
  const Time ticks = times_.back() + 1 - times_.front();
  for (Time& time : times_) time += ticks;
}

void warm_up(std::size_t keys, const std::function<void(Slice)>& take, std::size_t rows_per_key) {
  std::minstd_rand random(1);
  std::array<Time, kBatchRows> times{};
  std::array<double, 2 * kBatchRows> cells{};
  std::size_t count = 0;
  const auto hand_over = [&] {
    take({std::span(times).first(count), std::span(cells).first(2 * count)});
    count = 0;
  };
  for (std::size_t key = 0; key < keys; ++key) {
    for (Time time = kFirstTick - static_cast<Time>(rows_per_key); time < kFirstTick; ++time) {
      times[count] = time;
      cells[2 * count] = static_cast<double>(key);
      cells[2 * count + 1] = random_value(random);
      if (++count == kBatchRows) hand_over();
    }
  }
  if (count != 0) hand_over();
}

Program load_workload(const std::string& name) {
  return Program::load(WEIR_WORKLOADS_DIR "/" + name + ".json");
}

}  // namespace weir::perf
