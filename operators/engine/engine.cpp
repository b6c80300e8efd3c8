#include "weir/engine.hpp"

#include <utility>

#include "operators/engine/local_run.hpp"

namespace weir {

class Engine::Impl {
 public:
  Impl(const Program& program, const Schema& schema, EngineOptions options)
      : program_(compile(program, schema, options.order)),
        budget_{program_->limits(), std::move(options.on_new_key)},
        run_(*program_, budget_, options.reserve_keys, options.lateness),
        table_(make_result_table(program_->plan)) {
    run_.emitter().write_to(*table_);
  }

  const Results& push(Batch rows) {
    Entrance::check(rows);
    begin(rows.size());
    while (rows.size() != 0) {
      run_.entrance().load(rows, chunk_);
      rows = rows.slice(chunk_.rows);
      run_chunk(rows.size());
      run_advances(rows.size());
    }
    return results();
  }

  const Results& push(const SingleRow& row) {
    begin(1);
    run_.entrance().load(row, chunk_);
    run_chunk(0);
    run_advances(0);
    return results();
  }

  /// Without a time, to the end.
  const Results& advance(std::optional<Time> time) {
    begin(0);
    time ? run_.entrance().advance(*time) : run_.entrance().finish();
    run_advances(0);
    return results();
  }

  [[nodiscard]] const Results& results() const noexcept { return table_->results(); }
  [[nodiscard]] std::span<const Output> outputs() const noexcept { return program_->outputs; }
  [[nodiscard]] Counters counters() const noexcept {
    Counters counters{.offered = offered_};
    run_.add_to(counters);
    return counters;
  }

 private:
  void begin(std::size_t rows) {
    table_->clear();
    offered_ += rows;
    if (chunk_.failed()) [[unlikely]] {
      fail(rows);
    }
  }

  void run_chunk(std::size_t rows_left) {
    run_.run(chunk_);
    if (chunk_.failed()) [[unlikely]] {
      fail(rows_left);
    }
  }

  void run_advances(std::size_t rows_left) {
    while (run_.entrance().advance_is_due()) {
      run_.entrance().load_advance(chunk_);
      run_chunk(rows_left);
    }
  }

  [[noreturn]] void fail(std::size_t rows_left) {
    run_.emitter().abandon(rows_left);
    std::rethrow_exception(chunk_.trouble.error);
  }

  std::shared_ptr<const CompiledProgram> program_;
  StoreBudget budget_;
  LocalRun run_;
  std::unique_ptr<ResultTable> table_;
  Chunk chunk_;  // The last one; it keeps the error that ended the run.
  std::uint64_t offered_ = 0;
};

Engine::Engine(const Program& program, const Schema& schema, EngineOptions options)
    : impl_(std::make_unique<Impl>(program, schema, std::move(options))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

const Results& Engine::push(const Batch& rows) { return impl_->push(rows); }
const Results& Engine::push(Port port, Time time, std::span<const Value> row) {
  return impl_->push(SingleRow{port, time, row});
}
const Results& Engine::advance(Time time) { return impl_->advance(time); }
const Results& Engine::finish() { return impl_->advance(std::nullopt); }
const Results& Engine::results() const noexcept { return impl_->results(); }
std::span<const Output> Engine::outputs() const noexcept { return impl_->outputs(); }
Counters Engine::counters() const noexcept { return impl_->counters(); }

}  // namespace weir
