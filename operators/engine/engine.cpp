#include "weir/engine.hpp"

#include <algorithm>
#include <utility>

#include "operators/engine/key_allowance.hpp"
#include "operators/engine/key_groups.hpp"
#include "operators/engine/local_run.hpp"
#include "weir/error.hpp"

namespace weir {

class Engine::Impl {
 public:
  Impl(const Program& program, const Schema& schema, EngineOptions options,
       const Layout* stored = nullptr)
      : options_(std::move(options)),
        program_(compile(program, schema, {.order = options_.order, .stored = stored})),
        budget_{program_->limits(), options_.on_new_key, options_.on_late},
        allowance_(program_->plan.parts, budget_),
        run_(*program_, budget_, options_.reserve_keys, options_.lateness),
        table_(make_result_table(program_->plan)) {
    run_.emitter().write_to(*table_);
  }

  const Results& push(Batch rows) {
    Ingress::check(rows);
    begin(rows.size());
    run_rows(rows.size(), [&](std::size_t first, std::size_t most) {
      return run_.ingress().load(rows.slice(first, most), chunk_);
    });
    return results();
  }

  [[gnu::always_inline]] const Results& push(Port port, Time time, std::span<const Value> row) {
    if (chunk_.has_faults || !run_.ingress().load_plainly({port, time, row}, chunk_)) [[unlikely]] {
      return push_any(port, time, row);
    }
    table_->clear();
    ++offered_;
    run_chunk(0);
    return results();
  }

  /// Without a time, to the end.
  const Results& advance(std::optional<Time> time) {
    begin(0);
    run_due(0);
    time ? sequencer().advance(*time) : sequencer().finish();
    run_due(0);
    return results();
  }

  [[nodiscard]] std::string collect() { return encode(capture(), sequencer().times()); }

  [[nodiscard]] std::vector<std::string> collect(std::size_t groups, const GroupOf& group_of) {
    require_split_by_key(*program_);
    std::vector<Capture> split = split_by_group(capture(), program_->plan.parts, groups, group_of);
    InputTimes times = sequencer().times();
    std::vector<std::string> waiting =
        split_waiting_rows(*program_, times.waiting, groups, group_of);
    std::vector<std::string> encoded;
    encoded.reserve(groups);
    for (std::size_t group = 0; group < groups; ++group) {
      times.waiting = std::move(waiting[group]);
      encoded.push_back(encode(std::exchange(split[group], {}), times));
    }
    return encoded;
  }

  /// Another, with the keys of all these.
  [[nodiscard]] std::unique_ptr<Impl> restored(std::span<const std::string_view> groups,
                                               OnChange on_change,
                                               std::vector<std::string>& changes) const {
    if (groups.empty())
      return std::make_unique<Impl>(program_->program, program_->schema, options_);
    if (groups.size() > 1) require_split_by_key(*program_);
    RecordReader head(groups.front());
    const Manifest first = Manifest::read(head);
    auto next =
        std::make_unique<Impl>(program_->program, program_->schema, options_, &first.layout);
    changes = next->program_->matcher->changes(next->program_->layout(), on_change);
    next->run_.state().load_values(first);

    std::optional<InputTimes> times;
    for (const std::string_view group : groups) {
      RecordReader in(group);
      const Manifest manifest = Manifest::read(in);
      if (!same_layout(manifest.layout, first.layout)) {
        throw Error(ErrorCode::kChanged, "the groups of keys are not all of one program");
      }
      if (!manifest.inlets.empty()) {
        const InputTimes& own = manifest.inlets.front().times;
        const StoredRows rows = StoredRows::read(own.waiting);
        for (std::string& line : WaitingRows::changes(*next->program_, rows, on_change)) {
          if (std::ranges::count(changes, line) == 0) changes.push_back(std::move(line));
        }
        next->sequencer().restore_rows(rows);
        times = times ? joined(std::move(*times), own) : own;
      }
      next->load_keys(manifest, in);
    }
    if (times) next->sequencer().restore(*times);
    return next;
  }

  /// Keeps what outputs() has given valid.
  void adopt_outputs(const Impl& earlier) { first_program_ = earlier.first_program_; }

  [[nodiscard]] const Results& results() const noexcept { return table_->results(); }
  [[nodiscard]] const CompiledProgram& program() const noexcept { return *first_program_; }
  [[nodiscard]] Counters counters() const noexcept {
    Counters counters{.offered = offered_};
    run_.add_to(counters);
    run_.ingress().sequencer().add_to(counters, chunk_.failed());
    counters.failed_row = chunk_.failed_row();
    return counters;
  }
  [[nodiscard]] std::uint64_t open_bars() noexcept { return run_.state().open_bars(); }

 private:
  [[nodiscard]] Sequencer& sequencer() noexcept { return run_.ingress().sequencer(); }

  [[gnu::noinline]] const Results& push_any(Port port, Time time, std::span<const Value> row) {
    begin(1);
    run_rows(1, [&](std::size_t, std::size_t) {
      return run_.ingress().load({port, time, row}, chunk_);
    });
    return results();
  }

  [[nodiscard]] Capture capture() {
    if (chunk_.failed()) std::rethrow_exception(chunk_.faults.error);
    return run_.state().collect();
  }

  /// A manifest, and then its chunks.
  [[nodiscard]] std::string encode(const Capture& capture, const InputTimes& times) {
    Manifest manifest = Manifest::of(program_->layout());
    capture.add_to(manifest);
    manifest.inlets = {{.times = times}};
    for (const KeyChunk& chunk : capture.chunks)
      manifest.chunks.push_back(ChunkInfo::of(chunk, manifest.chunks.size(), 0));
    RecordWriter head;
    manifest.write(head);
    std::string bytes;
    bytes.reserve(head.size() + manifest.chunk_bytes());
    bytes = head.view();
    for (const KeyChunk& chunk : capture.chunks) bytes += chunk.records;
    return bytes;
  }

  void load_keys(const Manifest& manifest, RecordReader& in) {
    for (const ChunkInfo& chunk : manifest.chunks) {
      const std::string_view records = in.bytes(chunk.bytes);
      chunk.check(records);
      run_.state().load_keys({chunk.part, records}, {}, false);
    }
    in.finish();
  }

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

  /// `load(first, most)` takes up to `most` of the rows from `first` on, and returns how many.
  template <class Load>
  void run_rows(std::size_t rows, Load load) {
    run_due(rows);
    for (std::size_t taken = 0; taken < rows;) {
      const std::size_t allowed = allowance_.rows();
      taken += load(taken, std::max<std::size_t>(allowed, 1));
      if (chunk_.rows != 0) run_allowed(allowed, rows - taken);
      run_due(rows - taken);
    }
  }

  void run_due(std::size_t rows_left) {
    while (sequencer().work_is_due()) {
      const std::size_t allowed = allowance_.rows();
      sequencer().load_due(chunk_, std::max<std::size_t>(allowed, 1));
      run_allowed(allowed, rows_left);
    }
  }

  void run_allowed(std::size_t allowed, std::size_t rows_left) {
    if (allowed == 0) [[unlikely]] {
      run_.state().sweep(sequencer().expiry());
    }
    run_chunk(rows_left);
  }

  [[noreturn, gnu::noinline]] void fail(std::size_t rows_left) {
    run_.emitter().abandon(rows_left);
    std::rethrow_exception(chunk_.faults.error);
  }

  EngineOptions options_;
  std::shared_ptr<const CompiledProgram> program_;
  std::shared_ptr<const CompiledProgram> first_program_ = program_;
  StoreBudget budget_;
  KeyAllowance allowance_;
  LocalRun run_;
  std::unique_ptr<ResultTable> table_;
  InputChunk chunk_;  // The last one; it keeps the error that ended the run.
  std::uint64_t offered_ = 0;
};

Engine::Engine(const Program& program, const Schema& schema, EngineOptions options)
    : impl_(std::make_unique<Impl>(program, schema, std::move(options))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

const Results& Engine::push(const Batch& rows) { return impl_->push(rows); }
const Results& Engine::push(Port port, Time time, std::span<const Value> row) {
  return impl_->push(port, time, row);
}
const Results& Engine::advance(Time time) { return impl_->advance(time); }
const Results& Engine::finish() { return impl_->advance(std::nullopt); }
std::string Engine::collect() const { return impl_->collect(); }

std::vector<std::string> Engine::collect(std::size_t groups, const GroupOf& group_of) const {
  return impl_->collect(groups, group_of);
}

std::span<const std::size_t> Engine::key_columns(Port port) const {
  const CompiledProgram& program = impl_->program();
  require_split_by_key(program);
  const auto index = static_cast<std::size_t>(port);
  if (index >= program.ports.size()) {
    throw Error(ErrorCode::kUsage, "the program has no input i" + std::to_string(index + 1));
  }
  return program.ports[index].key_columns;
}

bool Engine::reads(std::size_t column, Port port) const noexcept {
  const auto& ports = impl_->program().ports;
  const auto index = static_cast<std::size_t>(port);
  return index < ports.size() && column < ports[index].uses.size() &&
         ports[index].uses[column].read;
}

bool Engine::is_key(std::size_t column, Port port) const noexcept {
  return reads(column, port) &&
         impl_->program().ports[static_cast<std::size_t>(port)].uses[column].key;
}

bool Engine::keeps_state() const noexcept { return impl_->program().keeps_state; }

std::size_t Engine::rank(Port port) const noexcept {
  const auto& ports = impl_->program().ports;
  const auto index = static_cast<std::size_t>(port);
  return index < ports.size() ? ports[index].rank : index;
}

std::vector<std::string> Engine::restore(std::string_view bytes, OnChange on_change) {
  return restore(std::span(&bytes, 1), on_change);
}

std::vector<std::string> Engine::restore(std::span<const std::string_view> groups,
                                         OnChange on_change) {
  std::vector<std::string> changes;
  std::unique_ptr<Impl> next = impl_->restored(groups, on_change, changes);
  next->adopt_outputs(*impl_);
  impl_ = std::move(next);
  return changes;
}

const Results& Engine::results() const noexcept { return impl_->results(); }
std::span<const Output> Engine::outputs() const noexcept { return impl_->program().outputs; }
Counters Engine::counters() const noexcept { return impl_->counters(); }
std::uint64_t Engine::open_bars() const noexcept { return impl_->open_bars(); }

}  // namespace weir
