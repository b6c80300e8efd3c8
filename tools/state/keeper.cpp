#include "tools/state/keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "runtime/snapshot/stored_snapshot.hpp"
#include "tools/command/workload.hpp"
#include "tools/io/failure.hpp"

namespace weir::tools {
namespace {

/// All that the user says of which columns are read, and how.
std::string layout_options_of(const Workload& workload) {
  const ReadOptions& read = workload.read;
  std::string text =
      fmt::format("tick {}\ntime {}\n", read.tick.count(), read.time_column.value_or(""));
  for (const std::string& name : read.columns) text += fmt::format("column {}\n", name);
  for (const auto& [name, type] : read.types) {
    text += fmt::format("type {} {}\n", static_cast<int>(type), name);
  }
  for (const auto& [port, width] : read.widths) text += fmt::format("width {} {}\n", port, width);
  for (const auto& [port, path] : workload.merged) text += fmt::format("input {}\n", port);
  for (const auto& [port, name] : workload.time_columns)
    text += fmt::format("time {} {}\n", port, name);
  for (const auto& [port, names] : workload.columns) {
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
Diary seen_from(const std::string& catalog, Diary diary) {
  std::string folder = absolute_path(catalog);
  folder.resize(folder.rfind('/') + 1);
  follow_move(diary.outputs, diary.folder, folder);
  diary.folder = std::move(folder);
  return diary;
}

std::string cause_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    return cause.what();
  }
}

/// Notes this run's options in the diary, and returns whether its layouts fit them.
bool adopt_layouts(Diary& diary, const Workload& workload, const Program& program) {
  const std::string asked = layout_options_of(workload);
  const bool fits = std::exchange(diary.layout_options, asked) == asked && !diary.layouts.empty() &&
                    uses_alike(diary.layouts[0], consumer_of(program, workload));
  if (!fits || !workload.read.types.empty()) return fits;
  for (Layout& layout : diary.layouts)
    layout = with_copies_as_text(layout, program, workload.order);
  return true;
}

bool reads_only_files(const Workload& workload) {
  std::vector<std::string> paths = workload.inputs;
  for (const auto& [port, path] : workload.merged) paths.push_back(path);
  if (paths.empty()) paths.emplace_back("-");
  return total_size(paths).has_value();
}

std::optional<std::uint64_t> version_of(const std::optional<Snapshot>& snapshot) {
  return snapshot ? std::optional(snapshot->version) : std::nullopt;
}

template <class Item>
void keep_latest(std::vector<Item>& items) {
  if (items.size() > Diary::kMostEntries) {
    items.erase(items.begin(), items.end() - Diary::kMostEntries);
  }
}

}  // namespace

/// Shows the Keeper each block on its way to the program.
class Keeper::Followed final : public io::Source {
 public:
  Followed(io::SourcePtr source, Keeper& keeper) : source_(std::move(source)), keeper_(keeper) {}

  Status next(RowBlock& block, io::Patience patience) override {
    const Status status = source_->next(block, patience);
    if (status == Status::kBlock) keeper_.take(block);
    return status;
  }

 private:
  io::SourcePtr source_;
  Keeper& keeper_;
};

std::optional<std::uint64_t> version_before_log(const KeepOptions& options,
                                                const LogPreface& preface) {
  const std::optional<Snapshot> latest = find_snapshot(*options.catalog);
  if (version_of(latest) == preface.latest) return preface.restored;
  if (latest && StoredDiary(*options.catalog, *latest).read().log.id == preface.id) return {};
  throw run_failure(
      fmt::format("{}* hold rows that go on from another version than the last of {}; put that "
                  "catalog back, or remove them to go on without those rows",
                  options.log_prefix(), *options.catalog));
}

Keeper::Keeper(KeepOptions options, const Workload& workload, const Program& program)
    : options_(std::move(options)),
      workload_(workload),
      program_(program),
      restored_(find_snapshot(*options_.catalog, options_.from_version)),
      stored_diary_(restored_ ? StoredDiary(*options_.catalog, *restored_) : StoredDiary()),
      diary_(seen_from(*options_.catalog, stored_diary_.read())),
      outputs_(diary_.outputs, options_.overwrite),
      history_(diary_, version_of(restored_), adopt_layouts(diary_, workload, program),
               reads_only_files(workload), options_.overlap) {
  if (stored_diary_.is_format_1()) {
    diary_.migrated =
        migrate_keys(*StoredSnapshot::find(*options_.catalog, restored_->version), diary_.layouts);
  }
  // Rows that were not hashed, or were with other columns, cannot be known again.
  if (restored_ && (stored_diary_.is_format_1() || history_.layouts().empty())) {
    const Time latest = diary_.deliveries.empty() ? INT64_MAX : diary_.highest();
    diary_.recent = diary_.unmatched = {latest == INT64_MAX ? latest : latest + 1};
  }
}

StateOptions Keeper::state_options() {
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
  state.on_failure = [](const std::exception_ptr& error) {
    tell("a snapshot failed: " + cause_of(error));
  };
  return state;
}

void Keeper::follow(Inputs& inputs) {
  const PlanSummary plan = summarize(program_, inputs.layout.schema(), workload_.order);
  migrate(inputs.layout, plan);
  const std::optional<std::uint64_t> base = history_.delivery().base;
  if (base && options_.overlap != OnOverlap::kAllow && workload_.order != Order::kArrival &&
      inputs.layout.has_time()) {
    overlap_ = std::make_shared<OverlapScreen>(
        OverlapScreen::Options{
            *options_.catalog, *base, restored_->version, options_.overlap == OnOverlap::kSkip,
            history_.resumes(), workload_.on_late(),
            [this](const io::Origin& input) { return history_.may_overlap(input); }, aliases()},
        inputs.layout, plan, diary_.deliveries,
        history_.resumes() ? diary_.unmatched : diary_.recent);
    inputs.rows = io::screened(std::move(inputs.rows), overlap_);
  }
  if (!inputs.total_bytes) {
    std::random_device random;
    logged_ = {std::uint64_t{random()} << 32 | random() | 1};
    const LogPreface preface{logged_->id, version_of(find_snapshot(*options_.catalog)),
                             version_of(restored_), workload_.on_late(),
                             diary_.layouts.empty() ? std::vector{inputs.layout} : diary_.layouts};
    log_.emplace(options_.log_prefix(), preface.encode());
    inputs.rows = log_->record(std::move(inputs.rows));
  }
  start_following(inputs);
}

Inputs Keeper::recover(const io::StoredRowLog& log, const LogPreface& preface) {
  if (preface.layouts.empty() ||
      !uses_alike(preface.layouts[0], consumer_of(program_, workload_))) {
    throw run_failure(fmt::format(
        "{}* hold rows of a run that was cut short, for a program that reads other columns; run "
        "that one again, with no input if you like, or remove them to go on without those rows",
        options_.log_prefix()));
  }
  diary_.layouts = preface.layouts;
  first_logged_ = diary_.log.id == preface.id ? diary_.log.blocks : 0;
  logged_ = {preface.id, first_logged_};
  Inputs inputs{.layout = preface.layouts[0], .rows = log.blocks_after(first_logged_)};
  migrate(inputs.layout, summarize(program_, inputs.layout.schema(), workload_.order));
  start_following(inputs);
  return inputs;
}

void Keeper::migrate(const Layout& layout, const PlanSummary& plan) {
  if (!diary_.migrated.empty()) aliases_.emplace(std::exchange(diary_.migrated, {}), layout, plan);
}

void Keeper::start_following(Inputs& inputs) {
  recent_.emplace(std::exchange(diary_.recent, {}));
  inputs.rows = std::make_unique<Followed>(std::move(inputs.rows), *this);
}

void Keeper::take(RowBlock& block) {
  history_.advance(block, recent_->add(block));
  if (aliases_) aliases_->apply(block);
  if (logged_) diary_.log = {logged_->id, ++logged_->blocks};
  if (!due_) put_off();
}

void Keeper::failed_at(std::uint64_t block, std::size_t rows) {
  if (!logged_) return;
  if (first_logged_ + block + rows == 0) return io::remove_row_log(options_.log_prefix());
  io::cut_row_log(options_.log_prefix(), first_logged_ + block, rows);
}

void Keeper::put_off() { due_ = std::chrono::steady_clock::now() + options_.every; }

void Keeper::prepare(std::string piped_rows, bool inputs_ended) {
  Diary diary = history_.save(inputs_ended);
  diary.outputs = outputs_.flush();
  keep_latest(diary.outputs);
  keep_latest(diary.deliveries);
  diary.recent = recent_->recent();
  if (overlap_ && history_.had_rows()) diary.unmatched = overlap_->unmatched();
  if (diary.finished) diary.unmatched = {};
  if (aliases_) diary.migrated = aliases_->save();
  diary.piped_rows = std::move(piped_rows);
  attachment_ = stored_diary_.next(diary, options_.keep_runs > 0);
  unsynced_ = outputs_.files();
}

void Keeper::snapshot(Runtime& runtime, std::string piped_rows) {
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

void Keeper::wait_for_snapshot() {
  if (!under_way_.valid()) return;
  try {
    std::exchange(under_way_, {}).get();
  } catch (const std::exception&) {
    return put_off();  // The user has been told, and the next will hold what this should have.
  }
  if (log_) log_->trim(logged_at_snapshot_);
}

bool Keeper::finish(Runtime& runtime, std::string piped_rows, bool inputs_ended) {
  const bool is_settled = restored_ || history_.has_entered();
  if (is_settled) {
    wait_for_snapshot();
    prepare(std::move(piped_rows), inputs_ended);
    runtime.stop();
  }
  if (logged_) io::remove_row_log(options_.log_prefix());
  return is_settled;
}

}  // namespace weir::tools
