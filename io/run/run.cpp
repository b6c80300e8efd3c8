#include "io/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "io/failure.hpp"
#include "io/read/messages.hpp"
#include "io/text/names.hpp"
#include "io/write/choose_formatter.hpp"

namespace weir::io {
namespace {

/// How soon a request to reopen the outputs is noticed while the input is silent.
constexpr Patience kReopenPatience{200};

/// A --state that does not exist yet may be a mistyped one, whose outputs hold its history.
void check_new_state(const RunOptions& options) {
  std::error_code ignored;
  // A run that fails at once leaves an empty file.
  if (std::filesystem::exists(*options.state.catalog, ignored) &&
      !std::filesystem::is_empty(*options.state.catalog, ignored)) {
    return;
  }
  for (const std::string& path : {options.output.path, options.output.rejects.value_or("-")}) {
    if (options.state.overwrite || path == "-" || !std::filesystem::is_regular_file(path) ||
        std::filesystem::is_empty(path)) {
      continue;
    }
    throw usage_failure(
        fmt::format("there is no state {0} yet, but {1} already holds results; check the name of "
                    "--state, or give --overwrite to replace {1}",
                    *options.state.catalog, path));
  }
  const std::filesystem::path folder = std::filesystem::path(*options.state.catalog).parent_path();
  if (std::filesystem::exists(folder / ".")) remove_row_log(options.state.log_prefix());
}

}  // namespace

Run::Run(Program program, RunOptions options, FilesInUse& files)
    : program_(std::move(program)), options_(std::move(options)) {
  if (options_.state.catalog) {
    check_new_state(options_);
    lock_.emplace(*options_.state.catalog);
    files.add_input(*options_.state.catalog, "the catalog");
  }
  other_files_ = files;
  if (lock_) recover();
}

Run::Run(Program program, RunOptions options, FilesInUse files, const StoredRowLog& log,
         const LogPreface& preface)
    : program_(std::move(program)),
      options_(std::move(options)),
      is_recovery_(true),
      other_files_(std::move(files)) {
  options_.state.from_version = version_before_log(options_.state, preface);
  options_.input.late = preface.on_late;
  options_.output.reopen = nullptr;
  inputs_ = checkpointer_.emplace(options_.state, options_.input, program_).recover(log, preface);
  open_outputs(other_files_);
}

void Run::recover() {
  const std::string prefix = options_.state.log_prefix();
  const std::optional<StoredRowLog> log = StoredRowLog::find(prefix);
  if (!log) return remove_row_log(prefix);
  Run recovery(program_, options_, other_files_, *log, LogPreface::decode(log->preface()));
  try {
    recovery.to_end();
  } catch (...) {
    recovery.report(true);
    throw;
  }
  recovery.report(false);
  printed_ = recovery.printed_;
}

void Run::open(FilesInUse& files) {
  if (lock_) checkpointer_.emplace(options_.state, options_.input, program_);
  open_inputs();
  started_ = std::chrono::steady_clock::now();
  open_outputs(files);
}

void Run::open_inputs() {
  InputOptions input = options_.input;
  InputNeeds needs{.parses_ahead = true, .sort = {.keeps_text = input.read.keeps_rejects}};
  if (checkpointer_) {
    input.read.history = &checkpointer_->history();
    needs.will_grow = input.read.growing && !options_.state.is_final;
    needs.sort.resume = checkpointer_->input_log().sorted;
  }
  inputs_ = weir::io::open_inputs(input, &program_, needs);
  if (checkpointer_) checkpointer_->follow(inputs_);
}

void Run::open_outputs(FilesInUse& files) {
  const OutputOptions& output = options_.output;
  const Notes& notes = options_.input.read.notes;
  ledger_ = Ledger(inputs_.layout.ports, notes);
  formatter_ = choose_formatter(output.path, output.format, output.raw_text,
                                shape_of_results(program_, inputs_.layout, options_.input.order));
  output_.emplace(output.path, files);
  start_pump();
  if (output.rejects) rejects_.emplace(*output.rejects, files, outputs(), notes);
}

void Run::start_pump() {
  const Schema schema = inputs_.layout.schema();
  RuntimeOptions options = runtime_options(options_.input, schema);
  options.workers = options_.workers;
  options.sample_keys = options_.sample_keys;
  if (checkpointer_) options.state = checkpointer_->state_options();
  if (const KeyAliases* const aliases = checkpointer_ ? checkpointer_->aliases() : nullptr) {
    respell_ = std::bind_front(&KeyAliases::written, aliases);
  }
  RowBlame blame(
      [this](std::uint64_t behind) {
        std::string cause = explain_late(behind, options_.input, inputs_.layout.time.tick);
        if (!checkpointer_) return cause;
        return cause + ". Rows that the state has saved stay run; --from-version goes back";
      },
      checkpointer_ ? checkpointer_->input_log().highest() : INT64_MIN);
  PumpHost& host = *this;
  if (!options.pipe) {
    pump_.emplace(host, program_, schema, options, options_.batch, std::move(blame));
    return;
  }
  warn_of_absent_columns(options.pipe->config, schema, options_.input.read.notes);
  const auto on_skip = [this](const RowBlock& block, Rejected row) {
    ledger_.add_skipped(block, row);
    if (rejects_) rejects_->add(block, {&row, 1});
  };
  piped_.emplace(host, program_, schema, options, std::move(blame), on_skip,
                 checkpointer_ ? checkpointer_->input_log().piped_rows : "",
                 options_.input.read.notes, options_.input.read.stop);
}

void Run::begin_outputs() {
  const std::string header = formatter_->header();
  if (output_->is_regular() || std::exchange(printed_, header) != header) {
    outputs().begin(*output_, header);
  }
  if (rejects_ && inputs_.first != nullptr) rejects_->begin(*inputs_.first);
}

void Run::pump_all(auto& pump) {
  try {
    pump.run(*inputs_.rows);
  } catch (const Failure&) {
    if (!checkpointer_) run_waiting_rows(pump);
    throw;
  }
  // After Ctrl-C, or where another run will go on, the open bars are incomplete.
  const bool ended = !is_stopped() && !is_recovery_;
  if (ended && (!checkpointer_ || options_.state.is_final)) pump.finish();
  if (!checkpointer_) return pump.stop();
  if (ended) {
    for (OutputFile* const file : outputs().files()) file->set_aside_rest();
  }
  has_saved_ = checkpointer_->finish(runtime(), piped_rows(), ended);
}

/// The rows before a fault in the input have their results, though they waited for --lateness.
void Run::run_waiting_rows(auto& pump) {
  try {
    if (!program_failed_) pump.stop();
  } catch (const Error& error) {
    note(explain(error));
  }
}

void Run::to_end(std::function<void(const RowBlock&)> on_block) {
  on_block_ = std::move(on_block);
  begin_outputs();
  for (const std::string& change : runtime().started_afresh()) note(change);
  piped_ ? pump_all(*piped_) : pump_all(*pump_);
  if (rejects_) rejects_->finish();
  output_->finish();
}

void Run::record(const Results& results, ResultBuffer& buffer) {
  buffer.append(results, runtime().outputs(), respell_);
  rows_out_ += results.size();
}

void Run::account(const RowBlock& block, const SkipCounts& by_program) {
  ledger_.add(block, by_program);
  if (rejects_) rejects_->add(block, block.rejected);
  for (OutputFile* const file : outputs().files()) {
    // What it held before is kept until there are rows, in case reading fails.
    if (block.size() > 0 && file->position() == 0) file->write({});
    if (file->take_emptied()) was_emptied_.store(true, std::memory_order_relaxed);
  }
  if (on_block_) on_block_(block);
}

void Run::failed_at(std::uint64_t block, std::size_t rows) {
  program_failed_ = true;
  if (checkpointer_) checkpointer_->failed_at(block, rows);
}

Patience Run::until_pause() const {
  const std::atomic<bool>* const reopen = options_.output.reopen;
  if (reopen != nullptr && reopen->load(std::memory_order_relaxed)) return kNoWait;
  if (checkpointer_ && was_emptied_.load(std::memory_order_relaxed)) return kNoWait;
  if (!checkpointer_ || !checkpointer_->due())
    return reopen != nullptr ? kReopenPatience : kForever;
  const auto left = *checkpointer_->due() - std::chrono::steady_clock::now();
  return std::clamp(std::chrono::ceil<Patience>(left), kNoWait, kReopenPatience);
}

void Run::pause() {
  if (was_emptied_.exchange(false, std::memory_order_relaxed) && checkpointer_)
    checkpointer_->wait_for_snapshot();
  std::atomic<bool>* const reopen = options_.output.reopen;
  if (reopen != nullptr && reopen->exchange(false, std::memory_order_relaxed)) {
    // The first snapshot covers what the old files hold, and the second knows the new ones.
    if (checkpointer_) checkpointer_->wait_for_snapshot();
    if (checkpointer_) checkpointer_->snapshot(runtime(), piped_rows());
    if (checkpointer_) checkpointer_->wait_for_snapshot();
    FilesInUse files = other_files_;
    for (OutputFile* const file : outputs().files()) file->reopen(files);
  }
  if (checkpointer_) checkpointer_->snapshot(runtime(), piped_rows());
}

void Run::report(bool failed) {
  ledger_.report();
  if (is_recovery_) {
    if (ledger_.rows() == 0) return;
    note(fmt::format("took up {} that the last run had read but not saved",
                     counted(ledger_.rows(), "row")));
  } else if (is_stopped()) {
    note("interrupted after " + counted(ledger_.rows(), "row"));
  } else if (ledger_.rows() == 0 && !failed &&
             !(checkpointer_ && checkpointer_->history().has_entered())) {
    note("the input has no rows");
  }
  if (!has_saved_ || is_recovery_) return;
  if (const std::uint64_t rows = runtime().counters().waiting; rows > 0) {
    note(fmt::format("the state holds {} back for --lateness; --final runs all that wait",
                     counted(rows, "row")));
  }
  if (const std::uint64_t bars = runtime().open_bars(); bars > 0) {
    note(fmt::format("the state keeps {} for the next run; --final closes all bars",
                     counted(bars, "open bar")));
  }
}

}  // namespace weir::io
