#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "io/failure.hpp"
#include "io/files/input_file.hpp"
#include "io/read/messages.hpp"
#include "io/text/names.hpp"
#include "io/write/line_writer.hpp"
#include "io/write/quoting.hpp"
#include "tools/command/console.hpp"
#include "tools/command/metrics_file.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/workload.hpp"
#include "tools/pipe/command.hpp"
#include "tools/pipe/jobs.hpp"
#include "tools/pipe/live_table.hpp"

namespace weir::tools {
namespace {

/// How soon a signal is noticed.
constexpr std::chrono::milliseconds kSignalPatience{100};

/// A message's payload.
struct Written {
  std::uint64_t line;
  std::string text;
};

const Written& written(const PipeMessage& message) {
  return *std::any_cast<Written>(&message.payload);
}

/// The messages that were read and not seen through. Any thread may add one.
class Rejects {
 public:
  Rejects(const std::optional<std::string>& path, io::FilesInUse& files) {
    if (path) file_.emplace(*path, files);
  }

  [[nodiscard]] bool has_file() const noexcept { return file_.has_value(); }
  void set_heading(const std::string& heading) {
    use([&] { file_->set_heading(heading); });
  }
  void add(std::string_view record) noexcept {
    use([&] { file_->add_line(record); });
  }
  void flush() noexcept {
    use([&] { file_->flush(); });
  }

  void finish() {
    if (trouble_) std::rethrow_exception(trouble_);
    if (file_) file_->finish();
  }

 private:
  /// A failure to write stops the run, and is thrown by finish().
  void use(auto action) noexcept {
    const std::scoped_lock lock(mutex_);
    if (!file_ || trouble_) return;
    try {
      action();
    } catch (...) {
      trouble_ = std::current_exception();
      interrupt();
    }
  }

  std::mutex mutex_;
  std::optional<io::LineWriter> file_;
  std::exception_ptr trouble_;
};

/// One thread reads and offers. This one takes the tickets, and prints each message or starts its
/// job.
class PipeRun {
 public:
  PipeRun(const PipeArguments& arguments, const PipeConfig& config, io::FilesInUse& files)
      : arguments_(arguments),
        first_config_(config),
        output_("-", files),
        rejects_(arguments.rejects, files),
        table_(arguments.exec || !output_.is_terminal()),
        pipe_(config,
              {.time_zone = arguments.time_zone,
               .reclaim_on_timeout = false,
               .on_warning =
                   [this](std::string_view text) { table_.tell(fmt::format("warning: {}", text)); },
               .on_display = [this](std::string_view line) { table_.tell(line); }}) {
    warns_of_nohit_ = !config.paces_nohit();
    times_ = config.paces_by_time() ? io::MessageReader::Times::kUsual
                                    : io::MessageReader::Times::kOptional;
    if (arguments.metrics) metrics_.emplace(*arguments.metrics, files, pipe_);
    if (!arguments.exec) return;
    jobs_.emplace(*arguments.exec, [this](const Ticket& ticket, const std::string& cause) {
      const Written& record = written(ticket.message());
      fail(record.text, fmt::format("{}: {}", reader_->place(record.line), cause));
    });
  }

  void run() {
    std::thread feeder([this] { feed(); });
    std::exception_ptr trouble;
    try {
      serve();
      output_.flush();
    } catch (...) {
      trouble = std::current_exception();
      interrupt();
    }
    const std::vector<PipeMessage> cached = pipe_.stop();
    feeder.join();
    set_aside(cached, rejects_.has_file() || !trouble);
    rejects_.flush();  // A second Ctrl-C may cut the wait short.
    while (jobs_ && !jobs_->wait(kSignalPatience)) table_.refresh(pipe_);
    rejects_.finish();
    if (metrics_) metrics_->finish();
    if (trouble && rejects_.has_file() && !summary().empty()) table_.tell(summary());
    if (trouble) std::rethrow_exception(trouble);
    output_.finish();
    conclude();
  }

 private:
  void feed() noexcept {
    try {
      reader_.emplace(arguments_.messages, arguments_.read, times_);
      io::warn_of_absent_columns(first_config_, reader_->columns(), arguments_.read.notes);
      if (arguments_.exec) warn_of_doubtful_header(*arguments_.exec);
      rejects_.set_heading(reader_->heading());
      while (std::optional<io::FiledMessage> filed = next_message()) {
        filed->message.payload = Written{filed->line, std::string(filed->text)};
        if (pipe_.offer(std::move(filed->message))) continue;
        refused_ = filed->text;
        break;
      }
    } catch (...) {
      bad_input_ = std::current_exception();
    }
    pipe_.close();
  }

  /// A record that is no message ends the input, unless it can be kept.
  std::optional<io::FiledMessage> next_message() {
    for (;;) {
      try {
        return reader_->next();
      } catch (const io::BadMessage& bad) {
        if (!rejects_.has_file()) throw;
        if (metrics_) metrics_->set_skipped("malformed", ++malformed_);
        fail(reader_->last_record(), bad.what());
      }
    }
  }

  /// The first line of a plain list of jobs looks like a header, except that nothing reads it.
  void warn_of_doubtful_header(const std::string& command) {
    const std::string heading = reader_->heading();
    const auto properties = first_config_.properties_read();
    const auto is_read = [&](const std::string& name) {
      return io::same_name(name, "time") || io::same_name(name, "body") ||
             std::ranges::count(properties, name) > 0 ||
             (!name.empty() && command.find(variable_name(name)) != std::string::npos);
    };
    if (heading.empty() || std::ranges::any_of(reader_->columns(), is_read)) return;
    table_.tell(
        fmt::format("warning: {} is taken as the header, and is not run; if it is a job, give "
                    "--input-format lines, and each line is in $WEIR_body",
                    io::shown(std::string_view(heading).substr(0, heading.size() - 1))));
  }

  /// Any thread.
  void fail(std::string_view record, std::string_view why) {
    table_.tell(why);
    rejects_.add(record);
    rejects_.flush();
    failed_.fetch_add(1, std::memory_order_relaxed);
  }

  void serve() {
    while (!interrupted()) {
      if (take_hangup()) reload();
      table_.refresh(pipe_);
      std::optional<Ticket> ticket = pipe_.poll();
      if (!ticket) {
        output_.flush();
        if (pipe_.drained()) return;
        ticket = pipe_.wait(kSignalPatience);
      }
      if (ticket) start(std::move(*ticket));
    }
  }

  void reload() {
    try {
      pipe_.update(load_node(arguments_.node, arguments_.limits));
      table_.tell("reloaded " + arguments_.node);
    } catch (const std::exception& error) {
      table_.tell(fmt::format("not reloaded, so the old rules hold: {}", error.what()));
    }
  }

  void start(Ticket ticket) {
    const Written& record = written(ticket.message());
    if (ticket.ruleset() == "nohit" && std::exchange(warns_of_nohit_, false)) {
      table_.tell(
          fmt::format("warning: {} matches no ruleset; such messages (nohit) go first, and no "
                      "threshold limits them",
                      reader_->place(record.line)));
    }
    if (jobs_) {
      std::string input = (reader_->is_json() ? record.text : as_object(ticket.message())) + '\n';
      return jobs_->start(std::move(ticket), std::move(input));
    }
    if (!std::exchange(has_printed_, true)) output_.set_heading(reader_->heading());
    output_.add_line(record.text);
    ticket.done();
  }

  static std::string as_object(const PipeMessage& message) {
    std::string text = "{";
    for (const auto& [name, value] : message.properties) {
      text += fmt::format("{}{}:{}", text.size() > 1 ? "," : "", io::json_text(name),
                          io::json_text(value));
    }
    return text + '}';
  }

  /// After a stop: what could not be printed, what was cached, what has been taken from the input,
  /// and the rest of a file.
  void set_aside(const std::vector<PipeMessage>& cached, bool reads_to_end) {
    const auto add = [&](std::string_view record) {
      ++undispatched_;
      rejects_.add(record);
    };
    for (const std::string_view line : output_.unwritten()) add(line);
    for (const PipeMessage& message : cached) add(written(message).text);
    if (refused_) add(*refused_);
    if (!reader_ || bad_input_) return;
    try {
      if (reads_to_end && io::regular_size(arguments_.messages)) forget_interrupt();
      while (const std::optional<std::string_view> record = reader_->skip()) add(*record);
    } catch (const io::Failure&) {
      bad_input_ = std::current_exception();
    }
  }

  /// Empty if every message was seen through.
  [[nodiscard]] std::string summary() const {
    const std::uint64_t failed = failed_.load(std::memory_order_relaxed);
    std::string text = failed > 0 ? io::counted(failed, "message") + " failed" : "";
    if (undispatched_ > 0) {
      text += fmt::format("{}stopped with {} not dispatched", failed > 0 ? ", and " : "",
                          io::counted(undispatched_, "message"));
    }
    if (text.empty()) return text;
    return text + (rejects_.has_file() ? "; see " + *arguments_.rejects
                                       : "; --rejects FILE would keep them");
  }

  void conclude() {
    std::uint64_t dropped = 0;
    for (const RulesetCounters& ruleset : pipe_.counters()) dropped += ruleset.dropped;
    if (dropped > 0) table_.tell("dropped " + io::counted(dropped, "duplicate"));
    if (const std::string text = summary(); !text.empty()) {
      if (!bad_input_) throw io::run_failure(text);
      table_.tell(text);
    }
    if (!bad_input_) return;
    if (reader_ && rejects_.has_file()) {
      table_.tell("the input breaks off, and what follows is not in " + *arguments_.rejects);
    }
    std::rethrow_exception(bad_input_);
  }

  const PipeArguments& arguments_;
  const PipeConfig first_config_;
  io::LineWriter output_;
  Rejects rejects_;
  LiveTable table_;
  Pipe pipe_;
  std::optional<MetricsFile> metrics_;
  io::MessageReader::Times times_;

  // The feeder's until it is joined. What the others read of `reader_` is set before its first
  // offer.
  std::optional<io::MessageReader> reader_;
  std::optional<std::string> refused_;
  std::exception_ptr bad_input_;
  std::uint64_t malformed_ = 0;

  bool warns_of_nohit_;
  bool has_printed_ = false;
  std::uint64_t undispatched_ = 0;
  std::atomic<std::uint64_t> failed_{0};  // Relaxed: it is read once the other threads have ended.
  std::optional<Jobs> jobs_;
};

}  // namespace

void run_pipe(const PipeArguments& arguments) {
  const PipeConfig config = load_node(arguments.node, arguments.limits);
  io::regular_size(
      arguments.messages);  // A missing input must not cost the rejects of an earlier run.
  io::FilesInUse files;
  files.add_input(arguments.node, "the configuration");
  files.add_input(arguments.messages, "the input");
  drain_on_interrupt();
  note_hangups();
  PipeRun(arguments, config, files).run();
}

}  // namespace weir::tools
