// `weir compile`.

#include <fmt/core.h>

#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "tools/catalog/change_counter.hpp"
#include "tools/catalog/exec_compiler.hpp"
#include "tools/catalog/layers.hpp"
#include "tools/command/console.hpp"
#include "tools/command/options.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/subcommands.hpp"

namespace weir::tools {
namespace {

struct CompileOptions {
  std::string input;
  std::string output;
  std::string layer;
  std::optional<VersionNumber> version;
  bool each_version = false;
  JobOptions job;

  WatchedFields fields;
  ExecSettings exec;
  CommandLimits limits;
};

/// The input's versions after the one that the last run read, short of `last`.
std::vector<VersionNumber> skipped_versions(const JobInput& input, const JobOutput& output,
                                            VersionNumber last) {
  VersionNumber first = 0;
  if (const auto read = Job({input}, output).previous_dependency(input.name)) {
    const std::optional<CatalogVersion> there = input.catalog.find(read->version);
    const bool same_catalog = there ? there->info().stamp == read->stamp
                                    : read->version < input.catalog.latest().number();
    if (same_catalog) first = read->version + 1;
  }
  std::vector<VersionNumber> numbers;
  for (const VersionInfo& version : input.catalog.versions(first)) {
    if (version.number < last) numbers.push_back(version.number);
  }
  return numbers;
}

using RunOnce = std::function<JobResult(const JobInput&, const Catalog&, const JobOptions&)>;

void compile_versions(const CompileOptions& options, const std::vector<std::string>& output_layers,
                      const RunOnce& run_once) {
  require_writable(options.layer);
  if (same_file(options.input, options.output)) {
    throw io::usage_failure("OUTPUT must be another catalog than INPUT: the layer keeps its name");
  }
  const Catalog source(options.input, {.create = false});
  const CatalogVersion last = options.version ? source.at(*options.version) : source.latest();
  if (!has_layer(last, options.layer)) {
    throw no_such_layer(io::ExitStatus::kUsage, source, last, options.layer);
  }
  const Catalog output(options.output);
  JobInput input{options.input.substr(options.input.rfind('/') + 1), source, {options.layer}};
  std::vector<VersionNumber> numbers;
  if (options.each_version)
    numbers = skipped_versions(input, {output, output_layers}, *last.number());
  numbers.push_back(*last.number());

  drain_on_interrupt();
  for (const VersionNumber number : numbers) {
    if (!has_layer(source.at(number), options.layer)) continue;
    input.version = number;
    std::optional<Progress> progress;
    JobOptions job = options.job;
    job.on_progress = [&](std::size_t done, std::size_t total) {
      if (interrupted()) throw io::run_failure("interrupted; this run committed nothing");
      if (!progress) progress.emplace(total, false);
      progress->show(done, done);
      if (done == total) progress.reset();
    };
    const JobResult result = run_once(input, output, job);

    const CatalogVersion before =
        result.committed ? output.find(*result.version.number() - 1).value_or(CatalogVersion())
                         : result.version;
    tell_outcome(output, before, result.version, options.layer,
                 fmt::format(" ({} run on version {} of {})",
                             result.full ? "a full" : "an incremental", number, input.name));
  }
}

void compile_changes(CompileOptions& options) {
  options.job.note = "compile changes " + io::shown(options.layer);
  std::vector<std::string> never_seen;
  compile_versions(
      options, counter_layers(options.layer),
      [&](const JobInput& input, const Catalog& output, const JobOptions& job) {
        const CounterResult result = count_changes(input, output, options.fields, job);
        if (result.full) never_seen = result.never_seen;
        for (const std::string& name : result.vanished) {
          tell(fmt::format("no record has {} any longer, which counts as a change; was it renamed?",
                           io::shown(name)));
        }
        return JobResult(result);
      });
  if (!never_seen.empty())
    tell("no record had " + io::listed(never_seen) + "; is --watch misspelt?");
}

void compile_exec(CompileOptions& options) {
  options.job.note = "compile exec " + io::shown(options.layer);
  options.exec.partition_bytes = options.limits.partition_bytes;
  if (io::trimmed(options.exec.command).empty()) throw io::usage_failure("--exec is empty");
  compile_versions(options, {options.layer},
                   [&](const JobInput& input, const Catalog& output, const JobOptions& job) {
                     return compile_by_command(input, output, options.exec, job);
                   });
}

void add_job_options(Command& command, CompileOptions& options) {
  command.text("INPUT", "", "The catalog to read", options.input).required();
  command.text("OUTPUT", "", "The catalog to write; it is made if it is not there", options.output)
      .required();
  command.text("--layer", "LAYER", "The layer to read, and to write", options.layer).required();
  command.version("--version", "The input's version (default: the latest)", options.version);
  command.flag("--each-version", "Also run on each version since the last run's",
               options.each_version);
  command.flag("--full", "Compile every partition, changed or not", options.job.full);
  command.count("--workers", "The most partitions at once (default: one a core)",
                options.job.threads, 0, kMostWorkers);
}

void add_changes(Command& parent) {
  Command command = parent.subcommand(
      "changes", "Count how often some fields of each record have changed",
      "  weir compile changes map.weir counts.weir --layer pois --id id --watch name,phone");
  CompileOptions& options = command.runs(compile_changes);
  add_job_options(command, options);
  command.text("--id", "FIELD", "The field that tells records apart", options.fields.id).required();
  command
      .repeated("--watch", "FIELD,...", "The fields whose changes count",
                [&](const std::string& list) {
                  for (std::string& name : parse_columns("--watch", list)) {
                    options.fields.watched.push_back(std::move(name));
                  }
                })
      .required();
  command.flag("--allow-absent", "Go on though a watched field is in no record",
               options.fields.allow_absent);
}

void add_exec(Command& parent) {
  Command command =
      parent.subcommand("exec", "Make each partition with a shell command",
                        "  weir compile exec map.weir seen.weir --layer pois --converges \\\n"
                        "      --exec 'sort -u \"$WEIR_INPUT\" \"$WEIR_FEEDBACK\"'");
  CompileOptions& options = command.runs(compile_exec);
  add_job_options(command, options);
  command
      .text("--exec", "COMMAND", "Prints a partition; if nothing, it is deleted",
            options.exec.command)
      .required();
  command.repeated(
      "--fingerprint", "FILE", "A change in it forces a full run; may be repeated",
      [&](const std::string& path) { options.exec.fingerprint_files.push_back(path); });
  command.flag("--converges", "A second run on the same input would change nothing",
               options.job.converges);
  command.flag("--no-feedback", "The output depends on the input alone", options.exec.no_feedback);
  command.note(
      "The command's environment:\n"
      "  WEIR_INPUT, WEIR_FEEDBACK          files: the partition, and its last output\n"
      "  WEIR_HAS_INPUT, WEIR_HAS_FEEDBACK  1, or 0 if there is none and the file is empty\n"
      "  WEIR_LAYER, WEIR_PARTITION         their names\n"
      "Its standard input is the partition too.");
  command.option("--limit", "NAME=VALUE", "Change partition_bytes",
                 [&](const std::string& text) { set_limit(options.limits, text); });
}

}  // namespace

void add_compile(Command& parent) {
  Command compile = parent.subcommand(
      "compile", "Derive a catalog from another, and from its own last version",
      "  weir compile changes map.weir counts.weir --layer pois --id id --watch name,phone");
  add_changes(compile);
  add_exec(compile);
}

}  // namespace weir::tools
