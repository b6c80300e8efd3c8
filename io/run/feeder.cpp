#include "io/run/feeder.hpp"

#include <algorithm>
#include <utility>

#include "io/failure.hpp"
#include "support/pages.hpp"

namespace weir::io {
namespace {

/// Of a block's first rows.
Time highest_time(const RowBlock& block, std::size_t rows) noexcept {
  Time highest = INT64_MIN;
  for (const Stretch& stretch : block.stretches) {
    const std::size_t count = std::min(rows, stretch.count);
    for (const Time time :
         std::span(block.ports[stretch.port].times).subspan(stretch.first, count)) {
      highest = std::max(highest, time);
    }
    rows -= count;
  }
  return highest;
}

/// A block that has waited in the look-ahead has left the cache, and cells of text refer to it.
void prefetch_text(const RowBlock& block, const Stretch& rows) noexcept {
  const PortRows& port = block.ports[rows.port];
  const std::size_t end = port.records[rows.first + rows.count - 1].offset;
  for (std::size_t at = port.records[rows.first].offset; at < end; at += kCacheLineBytes) {
    __builtin_prefetch(block.text.view().data() + at, 0, 2);
  }
}

}  // namespace

Error first_error(Runtime& runtime, const Error& caught) {
  try {
    runtime.flush();
  } catch (const Error& first) {
    return first;
  }
  return caught;
}

void RowBlame::pass(const RowBlock& block) noexcept {
  highest_ = std::max(highest_, highest_time(block, SIZE_MAX));
}

std::string RowBlame::explain(const Error& error, const RowBlock& block, std::size_t index) const {
  const std::optional<Stretch> row = block.find_row(index);
  if (!row) return io::explain(error);
  const std::string place = block.place(block.record_of(*row)) + ": ";
  if (error.code() != ErrorCode::kLate) return place + io::explain(error);
  const Time highest = std::max(highest_, highest_time(block, index + 1));
  return place +
         explain_late_(static_cast<std::uint64_t>(highest) -
                       static_cast<std::uint64_t>(block.ports[row->port].times[row->first]));
}

Feeder::Feeder(const Program& program, const Schema& schema, RuntimeOptions options,
               std::size_t batch, RowBlame blame, Sink sink)
    : batch_(batch),
      blame_(std::move(blame)),
      runtime_(program, schema, std::move(options),
               [this, sink = std::move(sink)](const Results& results) {
                 skips_.insert(skips_.end(), results.skipped().begin(), results.skipped().end());
                 sink(results);
               }),
      inlet_(runtime_.inlet()) {}

Feeder::Outcome Feeder::feed(RowBlock& block) {
  Outcome outcome;
  std::size_t rows = block.size();
  try {
    for (const Stretch& stretch : block.stretches) {
      const Batch all = block.batch(stretch);
      for (std::size_t first = 0; first < all.size(); first += batch_) {
        prefetch_text(block,
                      {stretch.port, stretch.first + first, std::min(batch_, all.size() - first)});
        inlet_.push(all.slice(first, batch_));
      }
    }
    runtime_.flush();
    blame_.pass(block);
  } catch (const Error& caught) {
    const Error error = first_error(runtime_, caught);
    // A row that has waited for its turn may be of an earlier block, and is then not found.
    const std::size_t index = runtime_.counters().failed_row.value_or(UINT64_MAX) - rows_fed_;
    outcome.error = std::make_exception_ptr(run_failure(blame_.explain(error, block, index)));
    rows = std::min(rows, index);
  }
  outcome.skipped = note_skips(block, rows);
  block.end_after(rows);
  rows_fed_ += rows;
  return outcome;
}

SkipCounts Feeder::note_skips(RowBlock& block, std::size_t rows) {
  std::ranges::sort(skips_, {}, &Skip::row);
  SkipCounts counts{};
  auto stretch = block.stretches.begin();
  std::size_t passed = 0;
  for (const Skip& skip : skips_) {
    const std::size_t index = skip.row - rows_fed_;
    if (index >= rows) continue;
    for (; index - passed >= stretch->count; ++stretch) passed += stretch->count;
    block.rejected.push_back({block.record_of({stretch->port, stretch->first + index - passed, 1}),
                              reject_of(skip.reason)});
    ++counts[static_cast<std::size_t>(reject_of(skip.reason))];
  }
  skips_.clear();
  return counts;
}

void Feeder::finish() {
  try {
    inlet_.finish();
    runtime_.flush();
  } catch (const Error& error) {
    throw run_failure("at the end of the input: " + explain(error));
  }
}

}  // namespace weir::io
