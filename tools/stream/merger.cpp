#include "tools/stream/merger.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/read/history.hpp"

namespace weir::tools {

Merger::Merger(const std::vector<File>& files, const Consumer& consumer) : lanes_(files.size()) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const File& file : files) paths.push_back(file.path);
  total_bytes_ = total_size(paths);

  std::vector<PortInput> inputs;
  inputs.reserve(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& [path, options] = files[i];
    lanes_[i].port = options.port.value_or(0);
    lanes_[i].input = std::make_unique<Input>(path, options, bare_value_kind(consumer, options));
    inputs.push_back({*lanes_[i].input, path, options});
  }
  History* const history = files[0].options.history;
  const bool inherits = history != nullptr && history->layouts().size() == files.size();
  std::vector<Layout> layouts =
      inherits ? std::vector(history->layouts().begin(), history->layouts().end())
               : settle(inputs, consumer);
  layout_ = layouts[0];
  for (std::size_t i = 0; i < files.size(); ++i) {
    Binding binding = bind(*lanes_[i].input, layouts[i], files[i].options);
    layouts[i] = binding.layout;
    if (history != nullptr && lanes_[i].input->has_rows()) history->enter(lanes_[i].input, binding);
    lanes_[i].block.binding = std::make_shared<const Binding>(std::move(binding));
  }
  // The columns of an input without rows are only a guess.
  const auto has_rows = [](const Lane& lane) { return lane.input->has_rows(); };
  if (history != nullptr && (inherits || std::ranges::all_of(lanes_, has_rows))) {
    history->settled(std::move(layouts));
  }
}

bool Merger::run(const Feed& feed, const Observer& observer, const std::function<bool()>& pause) {
  std::exception_ptr error;
  bool paused = false;
  try {
    while (!error && refill(observer)) {
      paused = pause();
      if (paused) break;
      interleave();
      const Feeder::Outcome outcome = feed(pieces_);
      error = outcome.error;
      if (error) take_back(outcome.rows);
    }
  } catch (const Failure&) {
    error = std::current_exception();
  }
  const bool goes_on = !error && binding().options.history != nullptr;
  for (Lane& lane : lanes_) goes_on ? lane.put_back(observer) : lane.release(observer);
  if (error) std::rethrow_exception(error);
  return paused;
}

// After Ctrl-C the rows in hand stay unfed: an input that was cut short may have had earlier ones.
bool Merger::refill(const Observer& observer) {
  for (Lane& lane : lanes_) lane.refill(observer);
  return !interrupted() && std::ranges::any_of(lanes_, &Lane::holds_block);
}

// Stops when a block is used up, since its input's next time is then unknown.
void Merger::interleave() {
  const auto precedes = [](Time time, const Lane* lane, const Lane* other) {
    return other == nullptr || std::pair(time, lane) < std::pair(other->waiting()[0], other);
  };
  pieces_.clear();
  for (;;) {
    Lane* first = nullptr;
    Lane* second = nullptr;
    for (Lane& lane : lanes_) {
      if (!lane.holds_block) continue;
      if (precedes(lane.waiting()[0], &lane, first)) {
        second = std::exchange(first, &lane);
      } else if (precedes(lane.waiting()[0], &lane, second)) {
        second = &lane;
      }
    }
    if (first == nullptr) return;
    const std::span<const Time> times = first->waiting();
    std::size_t count = 1;
    while (count < times.size() && precedes(times[count], first, second)) ++count;
    pieces_.push_back({&first->block, {first->port, first->next, count}});
    first->next += count;
    if (count == times.size()) return;
  }
}

void Merger::take_back(std::size_t rows_fed) {
  for (const Piece& piece : pieces_) {
    const std::size_t fed = std::min(rows_fed, piece.rows.count);
    rows_fed -= fed;
    for (Lane& lane : lanes_) {
      if (&lane.block == piece.block) lane.next -= piece.rows.count - fed;
    }
  }
}

std::span<const Time> Merger::Lane::waiting() const {
  return holds_block ? std::span<const Time>(block.ports[port].times).subspan(next)
                     : std::span<const Time>();
}

void Merger::Lane::refill(const Observer& observer) {
  while (waiting().empty()) {
    release(observer);
    if (!block.fault.empty()) throw run_failure(block.fault);
    if (!input->has_rows() || !input->wait()) return;
    block.first_line = input->take(block.text);
    block.stored_bytes = input->take_stored_bytes();
    parse(block);
    holds_block = true;
    next = 0;
  }
}

void Merger::Lane::release(const Observer& observer) {
  if (!std::exchange(holds_block, false)) return;
  block.end_after(next);
  observer(block, next);
}

// After refill(), a block that is held has a row waiting.
void Merger::Lane::put_back(const Observer& observer) {
  if (!holds_block) return;
  release(observer);
  input->put_back(block.text.view(), block.ports[port].records[next].offset);
  block.fault.clear();
}

}  // namespace weir::tools
