#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/batch.hpp"
#include "weir/program.hpp"
#include "weir/results.hpp"
#include "weir/schema.hpp"
#include "weir/snapshot.hpp"

namespace weir {

/// Which rows are late.
enum class Order : std::uint8_t {
  /// Earlier than its key's last row, where the port leads through stateless operators alone into
  /// KeyedPipelines on one key; otherwise earlier than its port's last row. Equal times are
  /// accepted. A program that keeps no state has no late rows.
  kPerKey,
  /// RtBot's rule: not later than its port's last row.
  kStrict,
  /// None.
  kArrival,
};

/// What becomes of a late row.
enum class OnLate : std::uint8_t {
  kSkip,  ///< It is reported in Results::skipped(), and the run goes on.
  kStop,  ///< It ends the run with an Error (kLate), after the results of all rows before it.
};

/// A key that a KeyedPipeline has not seen before. The views last until the callback returns.
struct NewKey {
  std::string_view operator_id;
  std::span<const Value> columns;
  /// RtBot's key: the sum of column * 1000003^(columns after it); NaN if a column is text.
  /// weir only reports it: distinct keys may share it, and never share state.
  double hash;
};

struct EngineOptions {
  Order order = Order::kPerKey;
  /// If set, a row waits until the stream's clock is these ticks past it, and rows run in time
  /// order: at equal times by Engine::rank(), and then as they came. Bars close as far behind the
  /// clock, and a row that is further behind is late. docs/streams.md defines the clock.
  /// It has no effect on a program that keeps no state.
  std::optional<Time> lateness{};
  /// Up to this many keys in each KeyedPipeline, a new key allocates nothing.
  std::size_t reserve_keys = 0;
  /// Called once for each key, before its first row is processed, on the thread that holds the
  /// key's state: for an Engine, the caller of push(). If it throws, the run ends at that row.
  std::function<void(const NewKey&)> on_new_key{};
  OnLate on_late = OnLate::kSkip;
};

/// Where the rows went. When none is in flight,
/// offered == processed + refused + late + missing_key + malformed + waiting.
struct Counters {
  std::uint64_t offered = 0;  ///< With the waiting rows that a snapshot brought back.
  std::uint64_t processed = 0;
  std::uint64_t refused = 0;  ///< Not accepted, or behind the error that ended the run.
  std::uint64_t late = 0;
  std::uint64_t missing_key = 0;
  std::uint64_t malformed = 0;  ///< Wrong kind, width or port.
  std::uint64_t results = 0;
  std::uint64_t keys = 0;
  std::uint64_t state_bytes = 0;  ///< Slots, key tables, long windows and the text of keys.
  std::uint64_t waiting = 0;      ///< Rows that wait for the lateness to pass.
  /// The row at which an error ended the run, numbered as in Skip. Nothing if the error is of no
  /// row, such as a sink's, or if there are several Inlets. A Runtime knows it once flush(), poll()
  /// or stop() has thrown.
  std::optional<std::uint64_t> failed_row{};
};

/// Runs a program on the caller's thread.
///
/// Thread safety: one thread at a time.
/// Failure: a row that does not fit is reported in Results::skipped(). Any other error ends the
/// run: push() throws it, then and ever after, and results() holds those of the rows before it.
class Engine {
 public:
  /// Compiles the program. Throws an Error (kSchema) if it does not fit the schema.
  Engine(const Program& program, const Schema& schema, EngineOptions options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// The results are the same however the rows are cut into batches.
  const Results& push(const Batch& rows);
  const Results& push(Port port, Time time, std::span<const Value> row);

  /// One row: `push(time, "AAPL", 189.7)`. `std::nullopt` is a missing value.
  template <std::convertible_to<Value>... Cells>
  const Results& push(Time time, const Cells&... cells) {
    return push(Port{}, time, std::array<Value, sizeof...(Cells)>{Value(cells)...});
  }

  /// Declares that time has reached `time`: the rows that waited for it run, bars that end by then
  /// are emitted at it, by start and then key, and earlier rows are late from now on.
  const Results& advance(Time time);
  /// Declares the end of input: all rows that wait run, and all bars close.
  const Results& finish();

  /// All state, with the rows that wait, in a form that every later release restores.
  [[nodiscard]] std::string collect() const;
  /// Replaces all state with what collect() gave, and starts the counters again. Returns a line for
  /// each operator whose state did not fit. If it throws (kDamaged, kChanged), nothing has changed.
  std::vector<std::string> restore(std::string_view bytes, OnChange on_change = OnChange::kRefuse);

  /// For a host that spreads keys over Engines: the columns of a port that make the key, in its
  /// order. Throws an Error (kSchema) with the reason if the program cannot be split by key.
  [[nodiscard]] std::span<const std::size_t> key_columns(Port port = {}) const;
  /// Is given a key as it is stored: -0 is 0, and all NaNs are one.
  using GroupOf = std::function<std::size_t(std::span<const Value> key)>;
  /// The state of each of so many groups of keys. Throws as key_columns() does.
  [[nodiscard]] std::vector<std::string> collect(std::size_t groups, const GroupOf& group_of) const;
  /// Replaces all state with these groups, which may come from several Engines. Where those had
  /// advanced to different times, the earliest holds. Of a key in two groups, the later
  /// state counts, and the waiting rows of both.
  std::vector<std::string> restore(std::span<const std::string_view> groups,
                                   OnChange on_change = OnChange::kRefuse);

  /// If not, the column may hold anything, or be pushed as `ColumnView{}`.
  [[nodiscard]] bool reads(std::size_t column, Port port = {}) const noexcept;
  /// Whether some KeyedPipeline has the column in its key, so that a row must have it.
  [[nodiscard]] bool is_key(std::size_t column, Port port = {}) const noexcept;
  /// If not, the order of the rows is of no account.
  [[nodiscard]] bool keeps_state() const noexcept;
  /// Of rows with equal times, those of the port with the lower rank should come first.
  [[nodiscard]] std::size_t rank(Port port) const noexcept;

  /// What the last push(), advance() or finish() produced.
  [[nodiscard]] const Results& results() const noexcept;
  /// The reported ports, by operator id and then in the program's order.
  [[nodiscard]] std::span<const Output> outputs() const noexcept;
  [[nodiscard]] Counters counters() const noexcept;
  /// How many open bars finish() would close. It looks at every key that may have one.
  [[nodiscard]] std::uint64_t open_bars() const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir
