#include "operators/engine/sequencer.hpp"

#include <algorithm>

#include "operators/base/errors.hpp"
#include "operators/windows/bar_grid.hpp"

namespace weir {
namespace {

/// At the end of input no further row can bear a time out. It is believed if it is within this
/// many bars of the clock, since all it decides then is the time at which the last bars are
/// emitted.
constexpr std::uint64_t kBelievedBars = 100;

std::uint64_t reach_of_bars(const CompiledProgram& program) {
  std::uint64_t longest = 0;
  for (const auto& grid : program.grids) {
    const BarGrid::Span bar = grid->around(0);
    longest = std::max(longest, ticks_between(bar.start, bar.end));
  }
  return std::min(longest, UINT64_MAX / kBelievedBars) * kBelievedBars;
}

/// The furthest that one row may move the clock: any further, and it would make late, or expire,
/// rows and keys that are right at the clock.
std::uint64_t reach_of_a_row(const CompiledProgram& program, std::optional<Time> lateness) {
  if (!lateness) lateness = program.shortest_ttl;
  return lateness ? static_cast<std::uint64_t>(*lateness) : reach_of_bars(program);
}

}  // namespace

Sequencer::Sequencer(const CompiledProgram& program, InputFrame& input,
                     std::optional<Time> lateness, OnLate on_late)
    : program_(program),
      input_(input),
      lateness_(program.keeps_state ? lateness : std::nullopt),
      on_late_(on_late),
      watches_time_(lateness_ || input.expiry_times != nullptr || input.advances != nullptr),
      clock_(reach_of_a_row(program, lateness_)),
      last_times_(input.ports.size(), kEarliest),
      waiting_(program, input) {
  if (lateness.value_or(0) < 0) throw Error(ErrorCode::kUsage, "the lateness cannot be negative");
}

inline bool Sequencer::keeps_port_order(std::size_t port, Time time) noexcept {
  const KeyOrder order = input_.ports[port].order;
  Time& last = last_times_[port];
  if (time < last) return false;
  if (order == KeyOrder::kUnchecked) return true;
  if (time == last && order == KeyOrder::kLater) return false;
  for (const std::size_t leader : program_.ports[port].leaders) {
    if (time < last_times_[leader]) return false;
  }
  last = time;
  return true;
}

inline void Sequencer::see(const InputFrame::Port& port, std::size_t row) noexcept {
  const Time time = int_of(input_.times[row]);
  highest_ = std::max(highest_, time);
  if (watches_time_) clock_.see(time, port.key_of(row));
}

inline void Sequencer::set_expiry(std::size_t row, Time believed) noexcept {
  if (input_.expiry_times == nullptr) return;
  expiry_ = std::max(expiry_, believed);
  input_.expiry_times[row] = to_cell(std::max(expiry_, int_of(input_.times[row])));
}

bool Sequencer::refuse_late(InputChunk& chunk, std::size_t row) {
  if (on_late_ == OnLate::kStop) {
    chunk.note().fail(row, std::make_exception_ptr(late_error(int_of(input_.times[row]))));
    input_.frame.cancel_from(row);
    return false;
  }
  chunk.note().late.set(row);
  input_.frame.cancel(row);
  return true;
}

void Sequencer::keep_first(InputChunk& chunk, std::size_t rows) noexcept {
  input_.frame.rows = chunk.rows = static_cast<std::uint16_t>(rows);
  if (chunk.has_faults) chunk.faults.missing_key.keep_first(rows);
}

std::size_t Sequencer::admit(std::size_t port, InputChunk& chunk) {
  chunk.clock = expiry_;
  if (!lateness_) {
    if (!admit_at_once(port, chunk.rows)) check_times(port, chunk);
    return chunk.rows;
  }
  if (!ending_ && may_wait(input_.ports[port], chunk, 0)) return hold(port, chunk);
  return turn_away(port, chunk);
}

/// Does the work of check_times() for a long run of rows of which none is late or far ahead, where
/// no key expires. Returns false, and changes nothing, for any others.
bool Sequencer::admit_at_once(std::size_t port, std::size_t rows) noexcept {
  constexpr std::size_t kLastRows = StreamClock::kRowsAlone + 1;
  const InputFrame::Port& given = input_.ports[port];
  if (rows <= kLastRows || input_.expiry_times != nullptr || !given.messages().all(rows))
    return false;
  const Cell* times = input_.times;
  Time lowest = int_of(times[0]);
  Time highest = lowest;
  std::size_t steps_back = 0;
  for (std::size_t row = 1; row < rows; ++row) {
    const Time time = int_of(times[row]);
    steps_back += time < highest ? 1 : 0;
    lowest = std::min(lowest, time);
    highest = std::max(highest, time);
  }
  const bool checked = given.order != KeyOrder::kUnchecked;
  if (given.order == KeyOrder::kLater || (checked && steps_back != 0) || lowest < floor_ ||
      (watches_time_ && !clock_.is_near(highest)) || !keeps_port_order(port, lowest)) {
    return false;
  }
  if (checked) last_times_[port] = highest;
  highest_ = std::max(highest_, highest);
  // The first row may bear out the one before it, and the last ones say whether a key is alone.
  see(given, 0);
  for (std::size_t row = rows - kLastRows; row < rows; ++row) see(given, row);
  if (watches_time_) clock_.move_to(highest);
  return true;
}

void Sequencer::check_times(std::size_t port, InputChunk& chunk) {
  const InputFrame::Port& rows = input_.ports[port];
  const Mask messages = rows.messages();
  for (std::size_t row = 0; row < chunk.rows; ++row) {
    if (!messages.test(row)) continue;
    const Time time = int_of(input_.times[row]);
    if (time < floor_ || !keeps_port_order(port, time)) [[unlikely]] {
      if (!refuse_late(chunk, row)) return;
      continue;
    }
    see(rows, row);
    set_expiry(row, clock_.now());
  }
}

bool Sequencer::may_wait(const InputFrame::Port& port, const InputChunk& chunk,
                         std::size_t row) const noexcept {
  return port.messages().test(row) && int_of(input_.times[row]) >= floor_ &&
         !(chunk.has_faults && chunk.faults.missing_key.test(row));
}

std::size_t Sequencer::hold(std::size_t port, InputChunk& chunk) {
  const InputFrame::Port& rows = input_.ports[port];
  std::size_t row = 0;
  for (; row < chunk.rows && advances_due_ == 0 && may_wait(rows, chunk, row); ++row) {
    try {
      waiting_.add(port, row, chunk.first_row + row);
    } catch (...) {
      ending_ = std::current_exception();
      break;
    }
    see(rows, row);
    if (clock_.now() >= kEarliest + *lateness_) raise_floor(clock_.now() - *lateness_);
    waiting_.release_to(floor_);
  }
  count_waiting();
  chunk.start({chunk.first_row, 0});
  return row;
}

std::size_t Sequencer::turn_away(std::size_t port, InputChunk& chunk) {
  const InputFrame::Port& rows = input_.ports[port];
  std::size_t row = 0;
  for (; !ending_ && row < chunk.rows && !may_wait(rows, chunk, row); ++row) {
    if (!rows.messages().test(row) || (chunk.has_faults && chunk.faults.missing_key.test(row)))
      continue;
    if (on_late_ == OnLate::kStop) {
      ending_ = std::make_exception_ptr(late_error(int_of(input_.times[row])));
      break;
    }
    chunk.note().late.set(row);
  }
  input_.frame.cancel_from(0);
  if (row == 0 && waiting_.size() != 0) {
    waiting_.release_all();
    chunk.start({chunk.first_row, 0});
    return 0;
  }
  if (row == 0) chunk.note().fail(row++, ending_);
  keep_first(chunk, row);
  return row;
}

void Sequencer::raise_floor(Time time) {
  if (time <= floor_) return;
  floor_ = horizon_ = time;
  // Most advances pass the end of no bar, and need not reach the keys.
  if (input_.advances == nullptr || time < next_boundary_) return;
  if (program_.bars_follow_input) {
    next_boundary_ = kLatest;
    for (const auto& grid : program_.grids)
      next_boundary_ = std::min(next_boundary_, grid->around(time).end);
  }
  advances_due_ = 1;
}

void Sequencer::advance(Time time) {
  if (!program_.keeps_state) return;
  watches_time_ = true;
  clock_.move_to(time);
  raise_floor(time);
  waiting_.release_to(floor_);
}

Time Sequencer::end_of_bars(Time time) const {
  Time end = floor_;
  for (const auto& grid : program_.grids) end = std::max(end, grid->around(time).end);
  return end;
}

/// A bar that closes may open one in an operator after it.
std::size_t Sequencer::closing_advances() const noexcept {
  return program_.bars_follow_input ? 1 : std::max<std::size_t>(program_.grids.size(), 1);
}

void Sequencer::finish() {
  waiting_.release_all();
  const Time now = std::min(highest_, std::max(clock_.now(), expiry_));
  if (lateness_) floor_ = std::max(floor_, now);
  if (input_.advances == nullptr || highest_ == kEarliest) return;
  const bool wild = now != kEarliest && ticks_between(now, highest_) > reach_of_bars(program_);
  floor_ = end_of_bars(wild ? now : highest_);
  advances_due_ = closing_advances();
  // After a wild time these are ordinary advances, and its own bars are left to the far ones.
  horizon_ = wild ? floor_ : kLatest;
  far_advances_due_ = wild ? closing_advances() : 0;
}

void Sequencer::load_due(InputChunk& chunk, std::size_t most_rows) {
  const std::size_t rows = std::min({waiting_.due(), most_rows, kFrameRows});
  chunk.start({0, static_cast<std::uint16_t>(rows)});
  chunk.clock = expiry_;
  chunk.numbers = rows != 0 ? numbers_.data() : nullptr;
  input_.frame.rows = std::max<std::size_t>(rows, 1);
  input_.frame.next_input.clear();
  input_.silence(nullptr);
  rows != 0 ? load_rows(chunk, rows) : load_advance();
}

void Sequencer::load_rows(InputChunk& chunk, std::size_t rows) {
  waiting_.recycle();
  const Time believed = std::max(clock_.now(), floor_);
  bool going = true;
  std::size_t row = 0;
  for (; going && row < rows; ++row) {
    const WaitingRows::Row taken = waiting_.take(row);
    numbers_[row] = taken.number;
    // Only a row that was stored for another program can lack its key.
    if (!std::ranges::all_of(input_.ports[taken.port].key_present,
                             [&](const Mask* key) { return key->test(row); })) [[unlikely]] {
      chunk.note().missing_key.set(row);
      input_.frame.cancel(row);
    } else if (!keeps_port_order(taken.port, taken.time)) [[unlikely]] {
      going = refuse_late(chunk, row);
    } else {
      set_expiry(row, std::min(taken.time, believed));
    }
  }
  keep_first(chunk, row);
  count_waiting();
}

void Sequencer::load_advance() {
  const bool far = advances_due_ == 0;
  const std::size_t left = --(far ? far_advances_due_ : advances_due_);
  const Time time = far ? end_of_bars(highest_) : floor_;
  // The last advances count their rounds in the horizon, so that bars fed by bars wait for theirs.
  const auto round = static_cast<Time>(closing_advances() - 1 - left);
  input_.advances->words[0] = 1;
  input_.times[0] = to_cell(time);
  if (input_.horizons != nullptr)
    input_.horizons[0] = to_cell(far || horizon_ > floor_ ? kLatest - round : floor_);
  set_expiry(0, kEarliest);
  if (!far && left != 0 && horizon_ <= floor_) floor_ = horizon_ = end_of_bars(floor_);
}

InputTimes Sequencer::times() const {
  return {last_times_,    highest_,      floor_,
          horizon_,       advances_due_, far_advances_due_,
          clock_.state(), expiry_,       waiting_.save().write()};
}

void Sequencer::restore_rows(const StoredRows& rows) {
  if (!program_.matcher->keeps_time()) return;
  const std::size_t before = waiting_.size();
  waiting_.restore(rows);
  restored_rows_ += waiting_.size() - before;
  count_waiting();
}

void Sequencer::restore(const InputTimes& times) {
  if (!program_.matcher->keeps_time()) return;
  for (std::size_t i = 0; i < std::min(last_times_.size(), times.last.size()); ++i) {
    const CompiledProgram::InputPort& port = program_.ports[i];
    if (port.order != KeyOrder::kUnchecked) last_times_[i] = times.last[i];
    // If the order was checked across the port, the keys have no last times. This stands for them.
    if (port.ordered_per_key && program_.keeps_state && times.last[i] != kEarliest) {
      last_times_[i] = times.last[i];
      watches_time_ = true;
    }
  }
  highest_ = times.highest;
  if (program_.keeps_state) floor_ = times.floor;
  horizon_ = times.horizon;
  const std::size_t most = input_.advances != nullptr ? closing_advances() : 0;
  advances_due_ = std::min<std::size_t>(times.advances_due, most);
  far_advances_due_ = std::min<std::size_t>(times.far_advances_due, most);
  clock_.restore(times.clock);
  expiry_ = times.expiry;
  lateness_ ? waiting_.release_to(floor_) : waiting_.release_all();
  watches_time_ |= floor_ != kEarliest || waiting_.size() != 0;
}

void Sequencer::add_to(Counters& counters, bool failed) const noexcept {
  counters.offered += restored_rows_.get();
  (failed ? counters.refused : counters.waiting) += waiting_rows_.get();
}

}  // namespace weir
