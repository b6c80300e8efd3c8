#pragma once

// Programs, rows and sinks that the Runtime's tests share.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "weir/weir.hpp"

namespace weir::test {

/// Input "in", then `per_key` in the KeyedPipeline "per_key", keyed by column 0.
ProgramBuilder keyed(const ProgramBuilder& per_key);
/// The start of a prototype: column 1, as "value".
ProgramBuilder value();
/// Rows [key, value] to rows [key, the key's total].
Program keyed_sum(const Limits& limits = {});
Schema key_and_value();

/// A row of the input or of the results.
struct Row {
  Time time = 0;
  double key = 0;
  double value = 0;

  bool operator==(const Row&) const = default;
};
using Rows = std::vector<Row>;

/// Rows at times 0, 1, 2, ..., with small whole values and seeded keys from `first_key` on.
Rows random_rows(std::size_t count, std::size_t keys, std::size_t first_key = 0);
/// What keyed_sum() makes of them, worked out without the library.
Rows totals(const Rows& rows);
Rows first(const Rows& rows, std::size_t count);
/// Sorted by key, each key's rows staying in their order.
Rows by_key(Rows rows);
/// Empty if the two are equal.
std::string difference(const Rows& actual, const Rows& expected);

/// Rows laid out for a push.
class Table {
 public:
  explicit Table(const Rows& rows);
  [[nodiscard]] Batch batch() const { return {times_, cells_}; }

 private:
  std::vector<Time> times_;
  std::vector<double> cells_;
};

/// Keeps results, from any thread. Its lock would hide a Runtime's races between calls of the sink,
/// so tests of those use append().
class Collector {
 public:
  [[nodiscard]] Sink sink();
  [[nodiscard]] Rows rows() const;

 private:
  mutable std::mutex mutex_;
  Rows rows_;
};

void append(Rows& rows, const Results& results);
/// Polls until there is no more.
void drain(Runtime& runtime, Rows& rows);

/// Whether every row that was offered is accounted for.
bool balances(const Counters& counters);

/// The weir::Error that `call` throws, if any.
std::optional<Error> error_of(const std::function<void()>& call);
bool is_error(const std::optional<Error>& error, ErrorCode code, std::string_view part_of_message);

/// If the condition never comes true, the test runner's timeout ends the wait.
template <class Condition>
void wait_for(Condition condition) {
  while (!condition()) std::this_thread::yield();
}

/// The CPUs on which the calling thread may run.
std::vector<int> allowed_cpus();
std::uint64_t times_full(const Runtime& runtime);

}  // namespace weir::test
