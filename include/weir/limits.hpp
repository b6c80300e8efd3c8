#pragma once

#include <cstddef>

namespace weir {

/// Bounds on what a program may ask for. They are given when it is loaded and hold for every
/// Engine and Runtime that runs it. Passing one is an Error with the code kLimit.
struct Limits {
  /// JSON text, and again what its prototypes expand to.
  std::size_t program_bytes = std::size_t{16} << 20;
  /// Depth of JSON values, and of prototypes within prototypes.
  std::size_t nesting = 100;
  /// Operators after expansion.
  std::size_t operators = 100'000;
  /// Values in one window.
  std::size_t window = 10'000'000;
  /// Columns of one vector, and ports of one operator.
  std::size_t width = 4096;
  /// Memory for the compiled plan, and for its columns on one thread.
  std::size_t plan_bytes = std::size_t{256} << 20;
  /// Messages that one input row may cause in a cycle or in operators that emit several.
  std::size_t messages_per_row = 1'000'000;
  /// Messages that wait, for one key, on one input of an operator.
  std::size_t queue = 1'000'000;
  /// Memory for the queues of all keys together, but those of a few messages.
  std::size_t queue_bytes = std::size_t{256} << 20;
  /// Keys of one Engine or Runtime that have not expired. With one Inlet it is met at the same row
  /// for any batches and workers. For that, rows go through ever fewer at a time as it comes near,
  /// so leave some thousands to spare.
  std::size_t keys = 1'000'000'000;
  /// Memory for their state. Workers share it, so one that is behind the others may meet it at an
  /// earlier row than an Engine would.
  std::size_t state_bytes = std::size_t{64} << 30;
  /// Results that a Runtime without a sink sets aside while nobody polls.
  std::size_t backlog_bytes = std::size_t{1} << 30;
  /// Rows that wait for a lateness to pass.
  std::size_t waiting_bytes = std::size_t{1} << 30;
};

}  // namespace weir
