#include "io/run/piped_pump.hpp"

#include <exception>
#include <utility>

#include "io/failure.hpp"
#include "io/row_codec.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

/// How soon Ctrl-C, an error or a snapshot that is due is noticed.
constexpr std::chrono::milliseconds kPipePatience{50};

}  // namespace

PipedPump::PipedPump(PumpHost& host, const Program& program, const Schema& schema,
                     RuntimeOptions options, RowBlame blame, OnSkip on_skip,
                     std::string_view waiting, Notes notes, StopToken stop)
    : host_(host),
      on_skip_(std::move(on_skip)),
      notes_(std::move(notes)),
      stop_(stop),
      capacity_(options.pipe->config.capacity()),
      keeps_state_(options.state.has_value()),
      blame_(std::move(blame)),
      runtime_(program, schema, with_callbacks(std::move(options)),
               [this](const Results& results) { write(results); }) {
  if (waiting.empty()) return;
  RowBlock block;
  ByteReader in(waiting);
  decode_block(in, restored_origins_, block);
  const std::size_t rows = block.size();
  blocks_.try_emplace(PipeInFront::kFirstRestoredRow,
                      Kept{std::move(block), {}, std::vector<bool>(rows), rows});
}

RuntimeOptions PipedPump::with_callbacks(RuntimeOptions options) {
  PipeInFront& pipe = *options.pipe;
  pipe.options.on_warning = [this](std::string_view text) {
    notes_("warning: " + std::string(text));
  };
  pipe.options.on_display = notes_;
  pipe.on_done = [this](std::uint64_t row) { note_done(row); };
  return options;
}

void PipedPump::run(Source& source) {
  // Not before the outputs are ready, since it starts any rows that were restored.
  pipe_ = inlet_.emplace(runtime_.inlet()).gate();
  std::exception_ptr bad_input;
  try {
    try {
      read_all(source);
    } catch (const Failure&) {
      bad_input = std::current_exception();
    }
    wait_until_below(1);
    // After Ctrl-C, the rows that still wait go into the snapshot, or else are run at once.
    if (keeps_state_ && stop_.requested()) pipe_->hold();
    if (!keeps_state_ && stop_.requested()) runtime_.stop();
  } catch (const Error& error) {
    fail(error);
  }
  if (const std::scoped_lock lock(mutex_); skipped_without_record_ > 0) {
    notes_("skipped " + counted(skipped_without_record_, "row") +
           " that an earlier run had left in the pipe");
  }
  if (bad_input) std::rethrow_exception(bad_input);
}

void PipedPump::read_all(Source& source) {
  using Status = Source::Status;
  for (Status status = Status::kSilent; status == Status::kBlock || status == Status::kSilent;) {
    wait_until_below(capacity_);
    RowBlock block;
    status = source.next(block, kPipePatience);
    if (status == Status::kBlock) feed(std::move(block));
  }
}

void PipedPump::feed(RowBlock block) {
  const std::size_t rows = block.size();
  std::unique_lock lock(mutex_);
  host_.account(block, {});
  blame_.pass(block);
  const std::uint64_t number = blocks_fed_++;
  if (rows == 0) return;
  const auto kept =
      blocks_
          .try_emplace(std::exchange(rows_fed_, rows_fed_ + rows),
                       Kept{std::move(block), number, std::vector<bool>(rows), rows + 1})
          .first;
  lock.unlock();
  const RowBlock& held = kept->second.block;
  for (const Stretch& stretch : held.stretches) pipe_->overfill(held.batch(stretch));
  lock.lock();
  if (--kept->second.holds == 0) blocks_.erase(kept);
}

void PipedPump::fail(const Error& error) {
  const std::optional<std::uint64_t> row = runtime_.counters().failed_row;
  const std::scoped_lock lock(mutex_);
  const auto kept = row ? find_block(*row) : blocks_.end();
  if (kept == blocks_.end()) throw run_failure(explain(error));
  const std::size_t index = *row - kept->first;
  if (kept->second.number) host_.failed_at(*kept->second.number, index);
  throw run_failure(blame_.explain(error, kept->second.block, index));
}

void PipedPump::wait_until_below(std::size_t rows) {
  do {
    pause_if_due();
  } while (!pipe_->wait_until_below(rows, kPipePatience) && !stop_.requested());
}

void PipedPump::pause_if_due() {
  if (host_.until_pause() != kNoWait) return;
  pipe_->hold();
  try {
    host_.pause();
  } catch (...) {
    pipe_->resume();
    throw;
  }
  pipe_->resume();
}

void PipedPump::finish() {
  try {
    inlet_->finish();
    runtime_.flush();
  } catch (const Error& error) {
    throw run_failure("at the end of the input: " + explain(error));
  }
}

// The pipe stores its rows in the order of their arrival, so those that were restored come first.
std::string PipedPump::waiting_records() const {
  const std::scoped_lock lock(mutex_);
  RowBlock waiting;
  const auto add_waiting = [&](const Kept& kept) {
    PlaceCursor places(kept.block);
    auto is_done = kept.is_done.begin();
    for (const auto [port, first, count] : kept.block.stretches) {
      const PortRows& rows = kept.block.ports[port];
      for (std::size_t row = first; row < first + count; ++row) {
        if (*is_done++) continue;
        const Extent record = rows.records[row];
        waiting.copy_row(port, rows, row,
                         waiting.add_record(kept.block.text_of(record), places.place_of(record)));
      }
    }
  };
  const auto restored = blocks_.lower_bound(PipeInFront::kFirstRestoredRow);
  if (restored != blocks_.end()) add_waiting(restored->second);
  for (auto kept = blocks_.begin(); kept != restored; ++kept) add_waiting(kept->second);
  // Rows that were stored without their records would put the others out of step.
  const Counters counters = runtime_.counters();
  const std::uint64_t done = counters.processed + counters.late + counters.missing_key;
  if (waiting.size() == 0 || waiting.size() != counters.offered - done) return {};
  Buffer bytes;
  encode_block(waiting, bytes);
  return std::string(bytes.view());
}

void PipedPump::write(const Results& results) {
  const std::scoped_lock lock(mutex_);
  for (const Skip& skip : results.skipped()) {
    const auto kept = find_block(skip.row);
    if (kept == blocks_.end()) {
      ++skipped_without_record_;
      continue;
    }
    const RowBlock& block = kept->second.block;
    on_skip_(block,
             {block.record_of(*block.find_row(skip.row - kept->first)), reject_of(skip.reason)});
  }
  if (results.empty()) return;
  results_.clear();
  text_.clear();
  host_.record(results, results_);
  host_.format(results_, text_);
  host_.write(text_.view());
}

void PipedPump::note_done(std::uint64_t row) {
  const std::scoped_lock lock(mutex_);
  const auto kept = find_block(row);
  if (kept == blocks_.end()) return;
  kept->second.is_done[row - kept->first] = true;
  if (--kept->second.holds == 0) blocks_.erase(kept);
}

PipedPump::Blocks::iterator PipedPump::find_block(std::uint64_t row) {
  auto kept = blocks_.upper_bound(row);
  if (kept == blocks_.begin()) return blocks_.end();
  --kept;
  return row - kept->first < kept->second.is_done.size() ? kept : blocks_.end();
}

}  // namespace weir::io
