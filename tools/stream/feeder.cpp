#include "tools/stream/feeder.hpp"

#include <algorithm>
#include <utility>

#include "tools/io/failure.hpp"

namespace weir::tools {
namespace {

/// Finds rows by their numbers among some pieces. The numbers must not fall.
class RowFinder {
 public:
  explicit RowFinder(std::span<const Piece> pieces) : pieces_(pieces) {}

  /// The row's block and record; the block is null if there is no such row.
  std::pair<Block*, Extent> find(std::size_t row) {
    for (; !pieces_.empty(); pieces_ = pieces_.subspan(1)) {
      const auto& [block, rows] = pieces_.front();
      if (row - passed_ < rows.count) {
        return {block, block->ports[rows.port].records[rows.first + row - passed_]};
      }
      passed_ += rows.count;
    }
    return {};
  }

 private:
  std::span<const Piece> pieces_;
  std::size_t passed_ = 0;
};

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
  pieces_.clear();
  for (const Stretch& stretch : block.stretches) pieces_.push_back({&block, stretch});
  Outcome outcome = feed(pieces_);
  block.end_after(outcome.rows);
  if (!outcome.error && !block.fault.empty()) {
    outcome.error = std::make_exception_ptr(run_failure(block.fault));
  }
  return outcome;
}

Feeder::Outcome Feeder::feed(std::span<const Piece> pieces) {
  Outcome outcome;
  for (const Piece& piece : pieces) outcome.rows += piece.rows.count;
  try {
    for (const Piece& piece : pieces) {
      const Batch rows = piece.block->batch(piece.rows);
      for (std::size_t first = 0; first < rows.size(); first += batch_) {
        inlet_.push(rows.slice(first, batch_));
      }
    }
    runtime_.flush();
  } catch (const Error& error) {
    outcome.rows = std::min(rows_before_error(), outcome.rows);
    const auto [block, record] = RowFinder(pieces).find(outcome.rows);
    const std::string place = block != nullptr ? block->place(record) + ": " : "";
    outcome.error = std::make_exception_ptr(run_failure(place + explain(error)));
  }
  note_skips(pieces, outcome.rows);
  rows_fed_ += outcome.rows;
  return outcome;
}

std::size_t Feeder::rows_before_error() const {
  const Counters counters = runtime_.counters();
  return counters.processed + counters.late + counters.missing_key + counters.malformed - rows_fed_;
}

void Feeder::note_skips(std::span<const Piece> pieces, std::size_t rows) {
  std::ranges::sort(skips_, {}, &Skip::row);
  RowFinder finder(pieces);
  // Rows are parsed to fit the schema, so the program has only these two reasons left.
  for (const Skip& skip : skips_) {
    const std::size_t row = skip.row - rows_fed_;
    const auto [block, record] = finder.find(row);
    if (row >= rows || block == nullptr) break;
    const Reject reason = skip.reason == SkipReason::kLate ? Reject::kLate : Reject::kMissingKey;
    block->rejected.push_back({record, reason});
  }
  skips_.clear();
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
