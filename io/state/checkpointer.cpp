#include "io/state/checkpointer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "io/failure.hpp"

namespace weir::io {
namespace {

/// All that the user says of which columns are read, and how.
std::string layout_options_of(const InputOptions& input) {
  const ReadOptions& read = input.read;
  std::string text =
      fmt::format("tick {}\ntime {}\n", read.tick.count(), read.time_column.value_or(""));
  for (const std::string& name : read.columns) text += fmt::format("column {}\n", name);
  for (const auto& [name, type] : read.types) {
    text += fmt::format("type {} {}\n", static_cast<int>(type), name);
  }
  for (const auto& [port, width] : read.widths) text += fmt::format("width {} {}\n", port, width);
  for (const auto& [port, path] : input.merged) text += fmt::format("input {}\n", port);
  for (const auto& [port, name] : input.time_columns)
    text += fmt::format("time {} {}\n", port, name);
  for (const auto& [port, names] : input.columns) {
    for (const std::string& name : names) text += fmt::format("column {} {}\n", port, name);
  }
  return text;
}

/// Whether the program does with these columns just what the one that they were settled for did.
bool uses_alike(const Layout& layout, const Consumer& consumer) {
  if (!std::ranges::equal(layout.ports, consumer.ports, {}, &PortLayout::type,
                          &Consumer::InputPort::type)) {
    return false;
  }
  try {
    const auto alike = [](const std::vector<Use>& uses, const PortLayout& port) {
      return std::ranges::equal(uses, port.columns, {}, {}, &ColumnLayout::use);
    };
    return std::ranges::equal(consumer.uses(layout.schema()), layout.ports, alike);
  } catch (const Error&) {
    return false;
  }
}

/// The catalog's folder may have been moved or copied, with outputs in it.
InputLog seen_from(const std::string& catalog, InputLog input_log) {
  std::string folder = absolute_path(catalog);
  folder.resize(folder.rfind('/') + 1);
  follow_move(input_log.outputs, input_log.folder, folder);
  input_log.folder = std::move(folder);
  return input_log;
}

std::string cause_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    return cause.what();
  }
}

/// Notes this run's options in the input log, and returns whether its layouts fit them.
bool adopt_layouts(InputLog& input_log, const InputOptions& input, const Program& program) {
  const std::string asked = layout_options_of(input);
  const bool fits = std::exchange(input_log.layout_options, asked) == asked &&
                    !input_log.layouts.empty() &&
                    uses_alike(input_log.layouts[0], consumer_of(program, input));
  if (!fits || !input.read.types.empty()) return fits;
  for (Layout& layout : input_log.layouts)
    layout = with_copies_as_text(layout, program, input.order);
  return true;
}

std::optional<std::uint64_t> version_of(const std::optional<Snapshot>& snapshot) {
  return snapshot ? std::optional(snapshot->version) : std::nullopt;
}

template <class Item>
void keep_latest(std::vector<Item>& items) {
  if (items.size() > InputLog::kMostEntries) {
    items.erase(items.begin(), items.end() - InputLog::kMostEntries);
  }
}

}  // namespace

/// Shows the Checkpointer each block on its way to the program.
class Checkpointer::Followed final : public Source {
 public:
  Followed(SourcePtr source, Checkpointer& checkpointer)
      : source_(std::move(source)), checkpointer_(checkpointer) {}

  Status next(RowBlock& block, Patience patience) override {
    const Status status = source_->next(block, patience);
    if (status == Status::kBlock) checkpointer_.take(block);
    return status;
  }

 private:
  SourcePtr source_;
  Checkpointer& checkpointer_;
};

std::optional<std::uint64_t> version_before_log(const CheckpointOptions& options,
                                                const LogPreface& preface) {
  const std::optional<Snapshot> latest = find_snapshot(*options.catalog);
  if (version_of(latest) == preface.latest) return preface.restored;
  if (latest && StoredInputLog(*options.catalog, *latest).read().log.id == preface.id) return {};
  throw run_failure(
      fmt::format("{}* hold rows that go on from another version than the last of {}; put that "
                  "catalog back, or remove them to go on without those rows",
                  options.log_prefix(), *options.catalog));
}

Checkpointer::Checkpointer(CheckpointOptions options, const InputOptions& input,
                           const Program& program)
    : options_(std::move(options)),
      input_(input),
      program_(program),
      restored_(find_snapshot(*options_.catalog, options_.from_version)),
      stored_input_log_(restored_ ? StoredInputLog(*options_.catalog, *restored_)
                                  : StoredInputLog()),
      input_log_(seen_from(*options_.catalog, stored_input_log_.read())),
      outputs_(input_log_.outputs, options_.overwrite, input.read.notes),
      history_(input_log_, version_of(restored_), adopt_layouts(input_log_, input, program),
               total_size(input.paths()).has_value(), options_.overlap) {
  if (stored_input_log_.is_format_1()) {
    input_log_.migrated = migrate_keys(
        *StoredState::find(Catalog(*options_.catalog), restored_->version), input_log_.layouts);
  }
  // Rows that were not hashed, or were with other columns, cannot be known again.
  if (restored_ && (stored_input_log_.is_format_1() || history_.layouts().empty())) {
    const Time latest = input_log_.deliveries.empty() ? INT64_MAX : input_log_.highest();
    input_log_.recent = input_log_.unmatched = {latest == INT64_MAX ? latest : latest + 1};
  }
}

StateOptions Checkpointer::state_options() {
  StateOptions state{
      .catalog = *options_.catalog,
      .from_version = options_.from_version,
      .on_change = options_.allow_changes ? OnChange::kStartAfresh : OnChange::kRefuse,
      .keep = options_.keep,
      .keep_runs = options_.keep_runs};
  state.on_barrier = [this](const Snapshot&) {
    const std::scoped_lock lock(mutex_);
    may_go_on_ = true;
    released_.notify_one();
  };
  state.on_prepare = [this](const Snapshot&) {
    for (const OutputFile* file : unsynced_) file->sync();
    return attachment_;
  };
  state.on_failure = [this](const std::exception_ptr& error) {
    input_.read.notes("a snapshot failed: " + cause_of(error));
  };
  return state;
}

void Checkpointer::follow(Inputs& inputs) {
  const PlanSummary plan = summarize(program_, inputs.layout.schema(), input_.order);
  migrate(inputs.layout, plan);
  const std::optional<std::uint64_t> base = history_.delivery().base;
  if (base && options_.overlap != OnOverlap::kAllow && input_.order != Order::kArrival &&
      inputs.layout.has_time()) {
    overlap_ = std::make_shared<OverlapScreen>(
        OverlapScreen::Options{
            *options_.catalog, *base, restored_->version, options_.overlap == OnOverlap::kSkip,
            history_.resumes(), input_.on_late(),
            [this](const Origin& origin) { return history_.may_overlap(origin); }, aliases()},
        inputs.layout, plan, input_log_.deliveries,
        history_.resumes() ? input_log_.unmatched : input_log_.recent);
    inputs.rows = screened(std::move(inputs.rows), overlap_);
  }
  if (!inputs.total_bytes) {
    std::random_device random;
    logged_ = {std::uint64_t{random()} << 32 | random() | 1};
    const LogPreface preface{
        logged_->id, version_of(find_snapshot(*options_.catalog)), version_of(restored_),
        input_.on_late(),
        input_log_.layouts.empty() ? std::vector{inputs.layout} : input_log_.layouts};
    log_.emplace(options_.log_prefix(), preface.encode());
    inputs.rows = log_->record(std::move(inputs.rows));
  }
  start_following(inputs);
}

Inputs Checkpointer::recover(const StoredRowLog& log, const LogPreface& preface) {
  if (preface.layouts.empty() || !uses_alike(preface.layouts[0], consumer_of(program_, input_))) {
    throw run_failure(fmt::format(
        "{}* hold rows of a run that was cut short, for a program that reads other columns; run "
        "that one again, with no input if you like, or remove them to go on without those rows",
        options_.log_prefix()));
  }
  input_log_.layouts = preface.layouts;
  first_logged_ = input_log_.log.id == preface.id ? input_log_.log.blocks : 0;
  logged_ = {preface.id, first_logged_};
  Inputs inputs{.layout = preface.layouts[0], .rows = log.blocks_after(first_logged_)};
  migrate(inputs.layout, summarize(program_, inputs.layout.schema(), input_.order));
  start_following(inputs);
  return inputs;
}

void Checkpointer::migrate(const Layout& layout, const PlanSummary& plan) {
  if (!input_log_.migrated.empty())
    aliases_.emplace(std::exchange(input_log_.migrated, {}), layout, plan, input_.read.notes);
}

void Checkpointer::start_following(Inputs& inputs) {
  recent_.emplace(std::exchange(input_log_.recent, {}));
  inputs.rows = std::make_unique<Followed>(std::move(inputs.rows), *this);
}

void Checkpointer::take(RowBlock& block) {
  history_.advance(block, recent_->add(block));
  if (aliases_) aliases_->apply(block);
  if (logged_) input_log_.log = {logged_->id, ++logged_->blocks};
  if (!due_) put_off();
}

void Checkpointer::failed_at(std::uint64_t block, std::size_t rows) {
  if (!logged_) return;
  if (first_logged_ + block + rows == 0) return remove_row_log(options_.log_prefix());
  cut_row_log(options_.log_prefix(), first_logged_ + block, rows);
}

void Checkpointer::put_off() { due_ = std::chrono::steady_clock::now() + options_.every; }

void Checkpointer::prepare(std::string piped_rows, bool inputs_ended) {
  InputLog input_log = history_.save(inputs_ended);
  input_log.outputs = outputs_.flush();
  keep_latest(input_log.outputs);
  keep_latest(input_log.deliveries);
  input_log.recent = recent_->recent();
  if (overlap_ && history_.had_rows()) input_log.unmatched = overlap_->unmatched();
  if (input_log.finished) input_log.unmatched = {};
  if (aliases_) input_log.migrated = aliases_->save();
  input_log.piped_rows = std::move(piped_rows);
  attachment_ = stored_input_log_.next(input_log, options_.keep_runs > 0);
  unsynced_ = outputs_.files();
}

void Checkpointer::snapshot(Runtime& runtime, std::string piped_rows) {
  using namespace std::chrono_literals;
  const auto is_over = [this] { return under_way_.wait_for(0s) == std::future_status::ready; };
  if (under_way_.valid() && !is_over()) return put_off();
  wait_for_snapshot();
  if (!restored_ && !history_.has_entered()) return;
  // Rows in a pipe move on though no more are read.
  piped_rows.empty() ? due_.reset() : put_off();
  if (log_) log_->roll();
  logged_at_snapshot_ = logged_ ? logged_->blocks : 0;
  prepare(std::move(piped_rows), false);
  std::unique_lock lock(mutex_);
  may_go_on_ = false;
  lock.unlock();
  under_way_ = runtime.snapshot();
  lock.lock();
  // A snapshot that fails before its barrier tells only its future.
  while (!may_go_on_ && !is_over()) released_.wait_for(lock, 100ms);
}

void Checkpointer::wait_for_snapshot() {
  if (!under_way_.valid()) return;
  try {
    std::exchange(under_way_, {}).get();
  } catch (const std::exception&) {
    return put_off();  // The user has been told, and the next will hold what this should have.
  }
  if (log_) log_->trim(logged_at_snapshot_);
}

bool Checkpointer::finish(Runtime& runtime, std::string piped_rows, bool inputs_ended) {
  const bool is_settled = restored_ || history_.has_entered();
  if (is_settled) {
    wait_for_snapshot();
    prepare(std::move(piped_rows), inputs_ended);
    runtime.stop();
  }
  if (logged_) remove_row_log(options_.log_prefix());
  return is_settled;
}

}  // namespace weir::io
