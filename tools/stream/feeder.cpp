#include "tools/stream/feeder.hpp"

#include <algorithm>
#include <utility>

#include "tools/io/failure.hpp"

namespace weir::tools {
namespace {

/// The records of a block's rows, in order.
std::vector<Extent> records_of(const Block& block) {
  std::vector<Extent> records;
  for (const Stretch& stretch : block.stretches) {
    const Extent* const first = &block.ports[stretch.port].records[stretch.first];
    records.insert(records.end(), first, first + stretch.count);
  }
  return records;
}

}  // namespace

Feeder::Feeder(const Program& program, const Schema& schema, RuntimeOptions options,
               std::size_t batch, Sink sink)
    : batch_(batch),
      runtime_(program, schema, std::move(options),
               [this, sink = std::move(sink)](const Results& results) {
                 skips_.insert(skips_.end(), results.skipped().begin(), results.skipped().end());
                 sink(results);
               }),
      inlet_(runtime_.inlet()) {}

Feeder::Outcome Feeder::feed(Block& block) {
  Outcome outcome;
  try {
    for (const Stretch& stretch : block.stretches) {
      const Batch rows = block.batch(stretch);
      for (std::size_t first = 0; first < rows.size(); first += batch_) {
        inlet_.push(rows.slice(first, batch_));
      }
      outcome.rows += rows.size();
    }
    runtime_.flush();
    if (!block.fault.empty()) outcome.error = std::make_exception_ptr(run_failure(block.fault));
  } catch (const Error& error) {
    const std::vector<Extent> records = records_of(block);
    outcome.rows = std::min(rows_before_error(), records.size());
    const bool found = outcome.rows < records.size();
    const std::string place = found ? block.place(records[outcome.rows]) : block.binding->name;
    outcome.error = std::make_exception_ptr(run_failure(place + ": " + explain(error)));
    if (found) {
      std::erase_if(block.rejected, [&](const Rejected& rejected) {
        return rejected.record.offset > records[outcome.rows].offset;
      });
    }
  }
  note_skips(block, outcome.rows);
  rows_before_block_ += outcome.rows;
  return outcome;
}

std::size_t Feeder::rows_before_error() const {
  const Counters counters = runtime_.counters();
  return counters.processed + counters.late + counters.missing_key + counters.malformed -
         rows_before_block_;
}

void Feeder::note_skips(Block& block, std::size_t rows) {
  if (skips_.empty()) return;
  const std::vector<Extent> records = records_of(block);
  // Rows are parsed to fit the schema, so the program has only these two reasons left.
  for (const Skip& skip : skips_) {
    const std::size_t row = skip.row - rows_before_block_;
    const Reject reason = skip.reason == SkipReason::kLate ? Reject::kLate : Reject::kMissingKey;
    if (row < rows) block.rejected.push_back({records[row], reason});
  }
  skips_.clear();
  std::ranges::sort(block.rejected, {}, [](const Rejected& row) { return row.record.offset; });
}

void Feeder::finish() {
  try {
    inlet_.finish();
    runtime_.flush();
  } catch (const Error& error) {
    throw run_failure("at the end of the input: " + explain(error));
  }
}

}  // namespace weir::tools
