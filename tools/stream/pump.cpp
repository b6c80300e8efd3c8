#include "tools/stream/pump.hpp"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <utility>

#include "tools/io/failure.hpp"

namespace weir::tools {
namespace {

using namespace std::chrono_literals;

/// Beyond this many cores, the stages that go one block at a time set the pace.
constexpr int kMostCores = 12;
constexpr std::size_t kJobsPerCore = 2;
/// The results that one block may hold. Only a program that multiplies its rows gets there.
constexpr std::size_t kMostTapeBytes = std::size_t{4} << 20;

std::size_t job_count() {
  return kJobsPerCore *
         static_cast<std::size_t>(std::min(tbb::this_task_arena::max_concurrency(), kMostCores));
}

}  // namespace

Pump::Pump(Ends ends, const Program& program, const Schema& schema, const RuntimeOptions& options,
           std::size_t batch)
    : ends_(std::move(ends)),
      jobs_(job_count()),
      feeding_(jobs_.data()),
      feeder_(program, schema, options, batch,
              [this](const Results& results) { collect(results); }) {}

void Pump::run(Reader& reader) {
  while (reader.wait(until_pause())) {
    // A trickle is handled on this thread: waking the others would cost more than the rows do.
    if (Job* const job = take(reader)) {
      schedule_pause();
      if (!job->unreadable) parse(job->block);
      feed(*job);
      deliver(*job);
      if (job->block.text.size() > Input::kBlockBytes / 4) run_in_parallel(reader);
    }
    if (until_pause() == 0ms) pause();
  }
}

void Pump::run(Merger& merger) {
  const auto feed_and_write = [this](std::span<const Piece> pieces) {
    schedule_pause();
    Feeder::Outcome outcome = feeder_.feed(pieces);
    write(*feeding_);
    return outcome;
  };
  while (merger.run(feed_and_write, ends_.observer, [this] { return until_pause() == 0ms; }))
    pause();
}

void Pump::schedule_pause() {
  if (ends_.pause && !pause_at_) pause_at_ = std::chrono::steady_clock::now() + ends_.pause_every;
}

// Negative if none is to come.
std::chrono::milliseconds Pump::until_pause() const {
  if (!pause_at_) return -1ms;
  const auto left = *pause_at_ - std::chrono::steady_clock::now();
  return std::clamp<std::chrono::milliseconds>(std::chrono::ceil<std::chrono::milliseconds>(left),
                                               0ms, 1h);
}

void Pump::pause() {
  pause_at_.reset();
  if (!ends_.pause()) schedule_pause();
}

void Pump::finish() {
  try {
    feeder_.finish();
  } catch (const Failure&) {
    write(*feeding_);
    throw;
  }
  write(*feeding_);
}

void Pump::run_in_parallel(Reader& reader) {
  const auto stage = [](tbb::filter_mode mode, auto work) {
    return tbb::make_filter<Job*, Job*>(mode, [work](Job* job) {
      work(*job);
      return job;
    });
  };
  const auto take_or_stop = [this, &reader](tbb::flow_control& flow) {
    Job* const job = until_pause() == 0ms ? nullptr : take(reader);
    if (job == nullptr) flow.stop();
    return job;
  };
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  constexpr auto kParallel = tbb::filter_mode::parallel;
  tbb::parallel_pipeline(
      jobs_.size(),
      tbb::make_filter<void, Job*>(kInOrder, take_or_stop) & stage(kParallel, [](Job& job) {
        if (!job.unreadable) parse(job.block);
      }) & stage(kInOrder, [this](Job& job) {
        feed(job);
      }) & stage(kParallel, [this](Job& job) {
        format(job);
      }) & tbb::make_filter<Job*, void>(kInOrder, [this](Job* job) { deliver(*job); }));
}

Pump::Job* Pump::take(Reader& reader) {
  if (stop_taking_.load(std::memory_order_relaxed)) return nullptr;
  Job& job = jobs_[taken_ % jobs_.size()];
  try {
    if (!reader.take(job.block)) return nullptr;
  } catch (...) {
    // Thrown from here, it would cancel the blocks ahead of it.
    job.unreadable = true;
    job.outcome = {.error = std::current_exception()};
    stop_taking_.store(true, std::memory_order_relaxed);
  }
  ++taken_;
  return &job;
}

void Pump::feed(Job& job) {
  if (failed_ || job.unreadable) return;
  feeding_ = &job;
  job.outcome = feeder_.feed(job.block);
  failed_ = job.outcome.error != nullptr;
  if (failed_) stop_taking_.store(true, std::memory_order_relaxed);
}

void Pump::collect(const Results& results) {
  feeding_->results.append(results, feeder_.runtime().outputs());
  rows_out_ += results.size();
  if (feeding_->results.bytes() > kMostTapeBytes) spill();
}

// Writes what all jobs hold, oldest first, rather than wait for their turns. The jobs that are
// behind the one being fed hold nothing yet, so it does not matter that the ring passes them too.
void Pump::spill() {
  const auto newest = static_cast<std::size_t>(feeding_ - jobs_.data());
  for (std::size_t i = 1; i <= jobs_.size(); ++i) write(jobs_[(newest + i) % jobs_.size()]);
}

void Pump::format(Job& job) const {
  const std::scoped_lock lock(job.mutex);
  if (job.results.rows() == 0) return;
  ends_.formatter.append(job.results, job.text);
  job.results.clear();
}

void Pump::write(Job& job) {
  format(job);
  const std::scoped_lock lock(job.mutex);
  if (job.text.empty()) return;
  ends_.output.write(job.text.view());
  job.text.clear();
}

void Pump::deliver(Job& job) {
  write(job);
  if (!job.unreadable) ends_.observer(job.block, job.outcome.rows);
  if (job.outcome.error) std::rethrow_exception(job.outcome.error);
}

}  // namespace weir::tools
