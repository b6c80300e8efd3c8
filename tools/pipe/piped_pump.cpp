#include "tools/pipe/piped_pump.hpp"

#include <exception>
#include <utility>

#include "runtime/pipe/front_pipe.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// How soon Ctrl-C, an error or a snapshot that is due is noticed.
constexpr std::chrono::milliseconds kPipePatience{50};

}  // namespace

PipedPump::PipedPump(Pump::Ends ends, const Program& program, const Schema& schema,
                     RuntimeOptions options, std::size_t /*batch*/)
    : ends_(std::move(ends)),
      capacity_(node_of(options.pipe->config)->capacity),
      keeps_state_(options.state.has_value()),
      pause_at_(std::chrono::steady_clock::now() + ends_.pause_every),
      runtime_(program, schema, with_callbacks(std::move(options)),
               [this](const Results& results) { write(results); }) {}

RuntimeOptions PipedPump::with_callbacks(RuntimeOptions options) {
  PipeInFront& pipe = *options.pipe;
  pipe.options.on_warning = [](std::string_view text) { tell("warning: " + std::string(text)); };
  pipe.options.on_display = tell;
  pipe.on_done = [this](std::uint64_t row) { note_done(row); };
  return options;
}

void PipedPump::run(Reader& reader) {
  // Not before the outputs are ready, since it starts any rows that were restored.
  pipe_ = front_pipe_of(inlet_.emplace(runtime_.inlet()));
  std::exception_ptr bad_input;
  try {
    try {
      read_all(reader);
    } catch (const Failure&) {
      bad_input = std::current_exception();
    }
    wait_until_below(1);
    // After Ctrl-C, the rows that still wait go into the snapshot, or else are run at once.
    if (keeps_state_ && interrupted()) pipe_->hold();
    if (!keeps_state_ && interrupted()) runtime_.stop();
  } catch (const Error& error) {
    throw run_failure(explain(error));
  }
  if (const std::scoped_lock lock(mutex_); restored_skipped_ > 0) {
    tell("skipped " + counted(restored_skipped_, "row") +
         " that an earlier run had left in the pipe");
  }
  if (bad_input) std::rethrow_exception(bad_input);
}

void PipedPump::read_all(Reader& reader) {
  Block block;
  for (wait_until_below(capacity_); !interrupted() && reader.wait(kPipePatience);
       wait_until_below(capacity_)) {
    if (!reader.take(block)) continue;
    parse(block);
    const std::string fault = block.fault;
    feed(std::exchange(block, {}));
    if (!fault.empty()) throw run_failure(fault);
  }
}

void PipedPump::feed(Block block) {
  std::size_t rows = 0;
  for (const Stretch& stretch : block.stretches) rows += stretch.count;
  std::unique_lock lock(mutex_);
  ends_.observer(block, rows);
  has_moved_ = true;
  if (rows == 0) return;
  // One more than its rows, so that it lasts while they are pushed.
  const Block& kept =
      blocks_.try_emplace(rows_fed_, std::move(block), rows + 1).first->second.block;
  lock.unlock();
  for (const Stretch& stretch : kept.stretches) pipe_->overfill(kept.batch(stretch));
  note_done(std::exchange(rows_fed_, rows_fed_ + rows));
}

void PipedPump::wait_until_below(std::size_t rows) {
  do {
    pause_if_due();
  } while (!pipe_->wait_until_below(rows, kPipePatience) && !interrupted());
}

void PipedPump::pause_if_due() {
  if (!ends_.pause || std::chrono::steady_clock::now() < pause_at_) return;
  if (const std::scoped_lock lock(mutex_); !std::exchange(has_moved_, false)) return;
  pipe_->hold();
  bool paused = false;
  try {
    paused = ends_.pause();
  } catch (...) {
    pipe_->resume();
    throw;
  }
  pipe_->resume();
  pause_at_ = std::chrono::steady_clock::now() + ends_.pause_every;
  const std::scoped_lock lock(mutex_);
  has_moved_ = has_moved_ || !paused;
}

void PipedPump::finish() {
  try {
    inlet_->finish();
    runtime_.flush();
  } catch (const Error& error) {
    throw run_failure("at the end of the input: " + explain(error));
  }
}

void PipedPump::write(const Results& results) {
  const std::scoped_lock lock(mutex_);
  for (const Skip& skip : results.skipped()) {
    if (skip.row >= PipeInFront::kFirstRestoredRow) {
      ++restored_skipped_;
      continue;
    }
    auto& [first_row, kept] = *std::prev(blocks_.upper_bound(skip.row));
    const Reject reason = skip.reason == SkipReason::kLate ? Reject::kLate : Reject::kMissingKey;
    kept.block.rejected = {{*kept.block.record_of(skip.row - first_row), reason}};
    ends_.skipped_later(kept.block);
  }
  if (results.empty()) return;
  rows_out_ += results.size();
  results_.clear();
  text_.clear();
  results_.append(results, runtime_.outputs());
  ends_.formatter.append(results_, text_);
  ends_.output.write(text_.view());
}

void PipedPump::note_done(std::uint64_t row) {
  const std::scoped_lock lock(mutex_);
  has_moved_ = true;
  if (row >= PipeInFront::kFirstRestoredRow) return;
  const auto kept = std::prev(blocks_.upper_bound(row));
  if (--kept->second.rows_left == 0) blocks_.erase(kept);
}

std::uint64_t PipedPump::rows_out() const {
  const std::scoped_lock lock(mutex_);
  return rows_out_;
}

}  // namespace weir::tools
