#include "tools/state/keeper.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "tools/command/workload.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"
#include "tools/state/recognise.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// All that the user says of which columns are read, and how.
std::string layout_options_of(const Workload& workload) {
  const ReadOptions& read = workload.read;
  std::string text =
      fmt::format("tick {}\ntime {}\n", read.tick.count(), read.time_column.value_or(""));
  for (const std::string& name : read.columns) text += fmt::format("column {}\n", name);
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

}  // namespace

void add_keeping(Command& command, KeepOptions& options, ReadOptions& read) {
  command.section("Keeping state");
  const Option state = command.text(
      "--state", "CATALOG", "Go on from its last snapshot, and add this run's", options.catalog);
  command
      .duration("--snapshot-every", "By the wall clock, besides one at the end (default: 5s)",
                options.every)
      .needs(state);
  command
      .count("--keep-snapshots", fmt::format("Besides each run's last (default: {})", options.keep),
             options.keep, 1)
      .needs(state);
  command.version("--from-version", "Go on from this version, not the last", options.from_version)
      .needs(state);
  command
      .choice<OnOverlap>(
          "--overlap", "For a new input's rows that the state covers (default: stop)",
          {{"stop", OnOverlap::kStop}, {"skip", OnOverlap::kSkip}, {"allow", OnOverlap::kAllow}},
          options.overlap)
      .needs(state);
  command
      .flag("--allow-changes", "Let operators that have changed start afresh",
            options.allow_changes)
      .needs(state);
  command.flag("--final", "No input will follow this: close all bars", options.is_final)
      .needs(state);
  command.flag("--growing", "A last line without its end is still being written", read.growing);
}

// The Runtime has a lock too, but is not made until a row has come, by when the diary has been
// used. Closing this descriptor would drop SQLite's locks, so it outlives every Catalog.
Keeper::Lock::Lock(const std::string& catalog)
    : descriptor_(open(catalog.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw run_failure("cannot open " + catalog + ": " + describe_errno(errno));
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw run_failure(catalog + " is in use by another run; wait for it, or use another catalog");
}

Keeper::Lock::~Lock() { close(descriptor_); }

Keeper::Keeper(const KeepOptions& options, const Workload& workload, const Program& program)
    : options_(options),
      lock_(*options.catalog),
      restored_(find_snapshot(*options.catalog, options.from_version)),
      stored_diary_(restored_ ? StoredDiary(*options.catalog, *restored_) : StoredDiary()),
      diary_(seen_from(*options.catalog, stored_diary_.read())),
      outputs_(diary_.outputs) {
  const std::string asked = layout_options_of(workload);
  if (std::exchange(diary_.layout_options, asked) == asked && !diary_.layouts.empty() &&
      uses_alike(diary_.layouts[0], consumer_of(program, workload))) {
    inherited_layouts_ = diary_.layouts;
  }
}

StateOptions Keeper::state_options() {
  StateOptions state{
      .catalog = *options_.catalog,
      .from_version = options_.from_version,
      .on_change = options_.allow_changes ? OnChange::kStartAfresh : OnChange::kRefuse,
      .keep = options_.keep};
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

void Keeper::enter(std::unique_ptr<Input>& input, Binding& binding) {
  const std::uint64_t first_row_line = input->first_row_line();
  const std::optional<std::size_t> known = skip_known_text(input, binding.options, diary_.inputs);
  // A search that Ctrl-C cut short proves nothing, so no row may be read on the strength of it.
  if (interrupted()) return input->abandon();
  if (!std::exchange(entered_, true)) begin_delivery(*input, known.has_value());
  if (known && !input->has_more()) {
    return tell(input->name() + " has been read before, and has no new rows");
  }
  if (known) {
    tell(fmt::format("{}: going on after line {}", input->name(), diary_.inputs[*known].end.lines));
  }
  had_rows_ = true;
  open_.push_back({input.get(), entry_for(known), first_row_line});
  InputRead& read = diary_.inputs[open_.back().entry];
  read.name = input->name();
  read.port = binding.options.port.value_or(0);
  read.delivery = delivery_.base;

  const InputRead* original = nullptr;
  bool goes_on = false;
  if (read.end.bytes == 0) {
    const FirstTimes times = first_times(*input, binding);
    read.first_time = times.first;
    original = find_original(read, diary_);
    goes_on = goes_on_from_latest(times, diary_);
  }

  if (!read.may_overlap || binding.options.any_order || !delivery_.base) return;
  if (options_.overlap == OnOverlap::kAllow) return;
  if (!times_) {
    times_ = find_times(*options_.catalog, *delivery_.base, restored_->version, binding.layout);
  }
  if (!times_) return;
  if (original != nullptr && goes_on && options_.overlap == OnOverlap::kStop) {
    tell(
        fmt::format("warning: {} begins at the time that {} did, and is taken to go on from it; if "
                    "it repeats those rows, run it again with --from-version {} --overlap skip",
                    read.name, original->name, *delivery_.base));
    original = nullptr;
  }
  binding.overlap = make_overlap(times_, diary_, options_.overlap == OnOverlap::kSkip, original);
}

std::size_t Keeper::entry_for(std::optional<std::size_t> known) {
  // Merged files may begin alike.
  if (known && std::ranges::count(open_, *known, &OpenInput::entry) == 0) {
    InputRead& read = diary_.inputs[*known];
    if (read.delivery == delivery_.base) return *known;
    // What the last run's file has gained is judged as if it had been there from the start. If
    // other runs came between, it may be their rows: Monday's and Tuesday's in one file, say.
    if (!diary_.deliveries.empty() && read.delivery == diary_.deliveries.back().base) {
      read.may_overlap = read.may_overlap && !read.was_finished;
      return *known;
    }
  }
  diary_.inputs.emplace_back();
  return diary_.inputs.size() - 1;
}

// A run that was stopped and is started again must judge its rows as it would have.
void Keeper::begin_delivery(const Input& first, bool is_known) {
  if (is_known && !diary_.finished && !diary_.deliveries.empty()) {
    delivery_ = diary_.deliveries.back();
    diary_.deliveries.pop_back();
    had_rows_ = true;
    return;
  }
  delivery_.first_input = first.name();
  if (restored_) delivery_.base = restored_->version;
}

void Keeper::leave(const Input& input) {
  const auto open = std::ranges::find(open_, &input, &OpenInput::input);
  if (open == open_.end()) return;
  note_place(*open);
  open_.erase(open);
}

void Keeper::note_place(const OpenInput& open) {
  InputRead& read = diary_.inputs[open.entry];
  // A header alone would be taken for the start of every file that has it.
  const Bookmark end = open.input->bookmark();
  if (end.lines >= open.first_row_line) read.end = end;
  read.was_finished = open.input->exhausted();
}

void Keeper::observe(const Block& block) {
  for (const PortRows& rows : block.ports) {
    for (const Time time : rows.times) delivery_.highest = std::max(delivery_.highest, time);
  }
}

void Keeper::prepare() {
  for (const OpenInput& open : open_) note_place(open);
  Diary diary = diary_;
  std::erase_if(diary.inputs, [](const InputRead& read) { return read.end.bytes == 0; });
  diary.outputs = outputs_.flush();
  if (had_rows_) diary.deliveries.push_back(delivery_);
  attachment_ = stored_diary_.next(diary);
  unsynced_ = outputs_.files();
}

bool Keeper::snapshot(Runtime& runtime) {
  using namespace std::chrono_literals;
  const auto is_over = [this] { return under_way_.wait_for(0s) == std::future_status::ready; };
  if (under_way_.valid() && !is_over()) return false;
  if (had_rows_) diary_.finished = false;
  prepare();
  std::unique_lock lock(mutex_);
  may_go_on_ = false;
  lock.unlock();
  under_way_ = runtime.snapshot();
  lock.lock();
  // A snapshot that fails before its barrier tells only its future.
  while (!may_go_on_ && !is_over()) released_.wait_for(lock, 100ms);
  return true;
}

void Keeper::finish(Runtime& runtime, bool inputs_ended) {
  if (!restored_ && !entered_) return;
  if (under_way_.valid()) under_way_.wait();
  if (had_rows_) diary_.finished = inputs_ended;
  prepare();
  runtime.stop();
}

}  // namespace weir::tools
