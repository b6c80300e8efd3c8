#include "catalog/compile/parallel.hpp"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "support/cores.hpp"

namespace weir::compilation {

void work_in_order(std::size_t count, std::size_t threads,
                   const std::function<Sequel(std::size_t)>& work, const Sequel& after_each) {
  constexpr std::size_t kItemsPerThread = 4;
  std::size_t next = 0;
  // An error waits for its turn, and is thrown once the pipeline has drained.
  std::exception_ptr failure;
  std::atomic<bool> failing = false;  // Relaxed: it only stops new work sooner.

  const auto start = [&](tbb::flow_control& flow) {
    if (next >= count || failing.load(std::memory_order_relaxed)) flow.stop();
    return next++;
  };
  const auto attempt = [&](std::size_t item) -> Sequel {
    try {
      return work(item);
    } catch (...) {
      failing.store(true, std::memory_order_relaxed);
      return [error = std::current_exception()] { std::rethrow_exception(error); };
    }
  };
  const auto conclude = [&](const Sequel& sequel) {
    if (failure) return;
    try {
      sequel();
      after_each();
    } catch (...) {
      failure = std::current_exception();
      failing.store(true, std::memory_order_relaxed);
    }
  };

  const std::size_t cores =
      std::min(static_cast<std::size_t>(tbb::this_task_arena::max_concurrency()), cgroup_cores());
  threads = threads == 0 ? cores : std::min(threads, cores);
  tbb::task_arena(static_cast<int>(threads)).execute([&] {
    using tbb::filter_mode;
    tbb::parallel_pipeline(
        threads * kItemsPerThread,
        tbb::make_filter<void, std::size_t>(filter_mode::serial_in_order, start) &
            tbb::make_filter<std::size_t, Sequel>(filter_mode::parallel, attempt) &
            tbb::make_filter<Sequel, void>(filter_mode::serial_in_order, conclude));
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weir::compilation
