#include "io/run/pump.hpp"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <utility>

#include "io/failure.hpp"

namespace weir::io {
namespace {

/// Beyond this many cores, the stages that go one block at a time set the pace.
constexpr int kMostCores = 12;
constexpr std::size_t kJobsPerCore = 2;
constexpr std::size_t kTrickleBytes = std::size_t{32} << 10;
/// The results that one block may hold. Only a program that multiplies its rows gets there.
constexpr std::size_t kMostResultBytes = std::size_t{4} << 20;

std::size_t job_count() {
  return kJobsPerCore *
         static_cast<std::size_t>(std::min(tbb::this_task_arena::max_concurrency(), kMostCores));
}

}  // namespace

Pump::Pump(PumpHost& host, const Program& program, const Schema& schema,
           const RuntimeOptions& options, std::size_t batch, RowBlame blame)
    : host_(host),
      jobs_(job_count()),
      feeding_(jobs_.data()),
      feeder_(program, schema, options, batch, std::move(blame),
              [this](const Results& results) { collect(results); }) {}

void Pump::run(Source& source) {
  while (!has_ended_) {
    // A trickle is handled on this thread: waking the others would cost more than the rows do.
    if (Job* const job = take(source, host_.until_pause())) {
      feed(*job);
      deliver(*job);
      if (job->block.text.size() > kTrickleBytes || !job->block.is_live) run_in_parallel(source);
    }
    if (!has_ended_ && host_.until_pause() == kNoWait) host_.pause();
  }
}

void Pump::finish() {
  write_results_of([this] { feeder_.finish(); });
}

void Pump::stop() {
  write_results_of([this] { runtime().stop(); });
}

void Pump::write_results_of(const std::function<void()>& step) {
  try {
    step();
  } catch (...) {
    write(*feeding_);
    throw;
  }
  write(*feeding_);
}

void Pump::run_in_parallel(Source& source) {
  const auto stage = [](tbb::filter_mode mode, auto work) {
    return tbb::make_filter<Job*, Job*>(mode, [work](Job* job) {
      work(*job);
      return job;
    });
  };
  const auto take_or_stop = [this, &source](tbb::flow_control& flow) {
    Job* const job = host_.until_pause() == kNoWait ? nullptr : take(source, kNoWait);
    if (job == nullptr) flow.stop();
    return job;
  };
  constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
  constexpr auto kParallel = tbb::filter_mode::parallel;
  tbb::parallel_pipeline(jobs_.size(), tbb::make_filter<void, Job*>(kInOrder, take_or_stop) &
                                           stage(kInOrder, [this](Job& job) { feed(job); }) &
                                           stage(kParallel, [this](Job& job) { format(job); }) &
                                           tbb::make_filter<Job*, void>(
                                               kInOrder, [this](Job* job) { deliver(*job); }));
}

Pump::Job* Pump::take(Source& source, Patience patience) {
  if (stop_taking_.load(std::memory_order_relaxed)) return nullptr;
  Job& job = jobs_[taken_ % jobs_.size()];
  try {
    const Source::Status status = source.next(job.block, patience);
    has_ended_ = status != Source::Status::kBlock && status != Source::Status::kSilent;
    if (status != Source::Status::kBlock) return nullptr;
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
  host_.record(results, feeding_->results);
  if (feeding_->results.bytes() > kMostResultBytes) spill();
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
  host_.format(job.results, job.text);
  job.results.clear();
}

void Pump::write(Job& job) {
  format(job);
  const std::scoped_lock lock(job.mutex);
  if (job.text.empty()) return;
  host_.write(job.text.view());
  job.text.clear();
}

void Pump::deliver(Job& job) {
  if (job.outcome.error && !job.unreadable) host_.failed_at(delivered_, job.block.size());
  write(job);
  if (!job.unreadable) host_.account(job.block, job.outcome.skipped);
  ++delivered_;
  if (job.outcome.error) std::rethrow_exception(job.outcome.error);
}

}  // namespace weir::io
