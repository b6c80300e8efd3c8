#include "tools/command/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "tools/command/options.hpp"
#include "tools/io/buffer.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/output_file.hpp"
#include "tools/read/syntax.hpp"
#include "tools/text/names.hpp"
#include "tools/text/numbers.hpp"

namespace weir::tools {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kMostWorkers = 256;
constexpr std::int64_t kMostKeys = std::int64_t{1} << 53;  // Each is a double of its own.

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

const Choices<Format> kFormats{{"csv", Format::kCsv}, {"jsonl", Format::kJsonLines}};

/// The options of one command. Values are converted here, not by CLI11, which reads 010 as octal
/// and -1 as a large count.
class Command {
 public:
  Command(CLI::App& parent, const std::string& name, const std::string& purpose,
          const std::string& examples, std::function<void()> action)
      : app_(*parent.add_subcommand(name, purpose)) {
    app_.footer("Examples:\n" + examples);
    app_.callback(std::move(action));
  }

  CLI::App& app() { return app_; }

  /// Later options are listed under this heading.
  void section(const std::string& heading) { app_.option_defaults()->group(heading); }

  CLI::Option* option(const std::string& name, const std::string& value, const std::string& help,
                      const std::function<void(const std::string&)>& set) {
    return app_.add_option_function<std::string>(name, set, help)->type_name(value);
  }

  CLI::Option* repeated(const std::string& name, const std::string& value, const std::string& help,
                        const std::function<void(const std::string&)>& set) {
    const auto set_each = [set](const CLI::results_t& values) {
      for (const std::string& text : values) set(text);
      return true;
    };
    return app_.add_option(name, set_each, help)->type_name(value)->take_all();
  }

  template <class Target>
  CLI::Option* text(const std::string& name, const std::string& value, const std::string& help,
                    Target& target) {
    return option(name, value, help, [&target](const std::string& text) { target = text; });
  }

  CLI::Option* count(const std::string& name, const std::string& help, std::uint64_t& target,
                     std::int64_t least, std::int64_t most = INT64_MAX) {
    return option(name, "N", help, [=, &target](const std::string& text) {
      std::int64_t value = 0;
      if (!parse_integer(text, value) || value < least || value > most) {
        const std::string range = most == INT64_MAX ? "up" : fmt::format("to {}", most);
        throw usage_failure(fmt::format("{} takes a whole number from {} {}, not {}", name, least,
                                        range, shown(text)));
      }
      target = static_cast<std::uint64_t>(value);
    });
  }

  template <class T, class Target>
  void choice(const std::string& name, const std::string& help, const Choices<T>& choices,
              Target& target) {
    std::string words;
    for (const auto& [word, value] : choices) words += (words.empty() ? "" : "|") + word;
    option(name, words, help, [=, &target](const std::string& text) {
      for (const auto& [word, value] : choices) {
        if (word == text) return void(target = value);
      }
      throw usage_failure(fmt::format("{} takes {}, not {}", name, words, shown(text)));
    });
  }

 private:
  CLI::App& app_;
};

/// The list is a row of CSV, so a name with a comma can be quoted.
std::vector<std::string> parse_columns(const std::string& option, const std::string& list) {
  Buffer text;
  text.append(list);
  const auto rows = csv_cursor(',', text.view());
  const Record* const row = rows->next();
  const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
  if (row == nullptr || !row->fault.empty() || std::ranges::any_of(row->cells, is_empty)) {
    throw usage_failure(option + " takes names between commas, not " + shown(list));
  }
  std::vector<std::string> names;
  for (const Cell& cell : row->cells) names.emplace_back(cell.text);
  return names;
}

/// "i2=rest" or "2=rest" as the port and the rest; anything else as no port and the whole.
std::pair<std::optional<std::size_t>, std::string> split_port(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {std::nullopt, text};
  const std::optional<std::size_t> port =
      parse_port((is_digit(text[0]) ? "i" : "") + text.substr(0, equals));
  return {port, port ? text.substr(equals + 1) : text};
}

/// Ticks, or a number and a unit.
Duration duration_of(const std::string& option, const std::string& text, bool may_be_zero) {
  std::int64_t ticks = 0;
  if (parse_integer(text, ticks) && ticks >= (may_be_zero ? 0 : 1)) return {ticks, false, text};
  if (const std::optional<Duration> duration = parse_duration(text)) return *duration;
  const bool zero_with_unit = text.size() > 1 && text[0] == '0' && !is_digit(text[1]) &&
                              text[1] != '.' && parse_duration('1' + text.substr(1));
  if (may_be_zero && zero_with_unit) return {0, true, text};
  throw usage_failure(fmt::format("{} takes {}ticks or a duration such as 500ms or 5m, not {}",
                                  option, may_be_zero ? "" : "a positive number of ", shown(text)));
}

void set_width(Workload& workload, const std::string& assignment) {
  const auto [port, value] = split_port(assignment);
  std::int64_t width = 0;
  if (!port || !parse_integer(value, width) || width < 1 ||
      static_cast<std::size_t>(width) > workload.limits.width) {
    throw usage_failure(
        fmt::format("--width takes a port and a width up to {}, such as i2=3, not {}",
                    workload.limits.width, shown(assignment)));
  }
  workload.read.widths[*port] = static_cast<std::size_t>(width);
}

void add_formulas(Command& command, Formulas& formulas) {
  command.section("Formulas, in place of PROGRAM");
  CLI::Option* const select =
      command.repeated("--select", "'NAME = FORMULA'", "An output; may be repeated",
                       [&](const std::string& text) { formulas.select.push_back(text); });
  CLI::Option* const key =
      command.option("--key", "A,B,...", "Keep state for each value of these columns",
                     [&](const std::string& list) { formulas.key = parse_columns("--key", list); });
  key->needs(select);
  command.text("--where", "FORMULA", "Print only the rows where it is true", formulas.where)
      ->needs(select);
  command
      .option("--ttl", "DURATION", "A key starts afresh after so long without a row",
              [&](const std::string& text) { formulas.ttl = duration_of("--ttl", text, false); })
      ->needs(key);
}

void add_merged_inputs(Command& command, Workload& workload) {
  command.repeated(
      "--input", "PORT=FILE", "In place of INPUT: merge files by time; may be repeated",
      [&](const std::string& text) {
        const auto [port, path] = split_port(text);
        if (!port || path.empty()) {
          throw usage_failure("--input takes a port and a file, such as i2=quotes.csv, not " +
                              shown(text));
        }
        workload.merged.emplace_back(*port, path);
      });
}

/// What can be settled only once all arguments are known.
void complete(Workload& workload) {
  if (workload.formulas.given() && workload.program) {
    workload.inputs.insert(workload.inputs.begin(), *std::exchange(workload.program, std::nullopt));
  }
  if (!workload.formulas.given() && !workload.program) {
    throw usage_failure("PROGRAM or --select is required (see --help)");
  }
  if (!workload.merged.empty() && !workload.inputs.empty()) {
    throw usage_failure("with --input every file needs a port, and " + shown(workload.inputs[0]) +
                        " has none");
  }
  const auto require_input = [&](const char* option, std::size_t port) {
    if (std::ranges::any_of(workload.merged,
                            [&](const auto& input) { return input.first == port; }))
      return;
    throw usage_failure(fmt::format("{0} i{1}=... needs --input i{1}=FILE", option, port + 1));
  };
  for (const auto& [port, name] : workload.time_columns) require_input("--time", port);
  for (const auto& [port, names] : workload.columns) require_input("--columns", port);
}

/// Returns the INPUT argument.
CLI::Option* add_workload(Command& command, Workload& workload, const std::string& input_help) {
  command.text("PROGRAM", "", "The program, as JSON; left out with --select", workload.program);
  CLI::Option* const inputs = command.app().add_option("INPUT", workload.inputs, input_help);
  inputs->type_name("");
  command.repeated("--limit", "NAME=VALUE", "Change one of the limits below; may be repeated",
                   [&](const std::string& text) { set_limit(workload.limits, text); });
  command.app().footer("Limits:\n" + describe_limits() + '\n' + command.app().get_footer());
  add_formulas(command, workload.formulas);

  ReadOptions& read = workload.read;
  command.section("Reading");
  command.repeated("--columns", "[PORT=]A,B,...", "The row's values (default: all but the time)",
                   [&](const std::string& text) {
                     const auto [port, list] = split_port(text);
                     std::vector<std::string>& columns =
                         port ? workload.columns[*port] : read.columns;
                     if (!columns.empty())
                       throw usage_failure("--columns is given twice; list the names as A,B");
                     columns = parse_columns("--columns", list);
                   });
  command.repeated("--time", "[PORT=]COLUMN", "The time (default: a usual name, or else the first)",
                   [&](const std::string& text) {
                     const auto [port, name] = split_port(text);
                     const bool is_new = port ? workload.time_columns.emplace(*port, name).second
                                              : !std::exchange(read.time_column, name);
                     if (!is_new) throw usage_failure("--time is given twice");
                   });
  command.choice<std::chrono::nanoseconds>(
      "--time-unit", "A tick's length (default: ns for dates and decimals)",
      {{"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}}, read.tick);
  command.option("--timezone", "ZONE", "For dates that name none (default: UTC)",
                 [&](const std::string& name) { read.zone = Zone(name); });
  command.choice<Order>(
      "--order", "Which rows are late (default: per-key)",
      {{"per-key", Order::kPerKey}, {"strict", Order::kStrict}, {"arrival", Order::kArrival}},
      workload.order);
  command.option(
      "--lateness", "DURATION", "Close bars, and skip rows, this far behind the highest time",
      [&](const std::string& text) { workload.lateness = duration_of("--lateness", text, true); });
  command.choice("--input-format", "(default: as the input begins)", kFormats, read.format);
  command.choice<char>("--delimiter", "(default: as the input begins)",
                       {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}},
                       read.delimiter);
  command.repeated("--width", "PORT=N", "A port's values a message (default: as its first has)",
                   [&](const std::string& text) { set_width(workload, text); });
  command.app().add_flag("--skip-bad-rows", read.skip_bad_rows,
                         "Go on past rows that cannot be read");
  return inputs;
}

void add_execution(Command& command, Execution& execution) {
  command.section("Running");
  command.count("--workers",
                fmt::format("Threads that share the keys (default: {})", execution.workers),
                execution.workers, 0, kMostWorkers);
  command.count("--batch", fmt::format("Rows in one push (default: {})", execution.batch),
                execution.batch, 1);
  command.text("--stats", "FILE", "Write counts and speed as JSON", execution.stats);
}

void add_run(CLI::App& app, RunOptions& options) {
  Command command(app, "run", "Run a program on CSV or JSON Lines",
                  "  weir run --key symbol --select 'average = mean(price, 20)' trades.csv\n"
                  "  weir run bands.json trades.csv --columns symbol,price\n"
                  "  weir run join.json --input i1=trades.csv --input i2=quotes.csv\n"
                  "  tail -f feed.jsonl | weir run bands.json --output-format jsonl",
                  [&] {
                    complete(options.workload);
                    run(options);
                  });
  add_workload(command, options.workload, "Files, read in turn; none, or -, is standard input");
  add_merged_inputs(command, options.workload);
  command.section("Writing");
  command.text("--output", "FILE", "Where results go (default: standard output)", options.output);
  command.choice("--output-format", "(default: as --output ends, or else csv)", kFormats,
                 options.output_format);
  command.app().add_flag("--raw-text", options.raw_text,
                         "Put no ' before text that looks like a formula");
  command.text("--rejects", "FILE", "Keep skipped rows, as they were written", options.rejects);
  add_execution(command, options.execution);
}

void add_check(CLI::App& app, CheckOptions& options) {
  Command command(app, "check", "Validate a program, and show its plan and the bytes a key",
                  "  weir check bands.json trades.csv --columns symbol,price\n"
                  "  weir check --key symbol --select 'average = mean(price, 20)' > average.json\n"
                  "  weir check bands.json --dot | dot -Tsvg > bands.svg",
                  [&] {
                    complete(options.workload);
                    check(options);
                  });
  command.app().add_flag("--dot", options.dot, "Print the graph for Graphviz instead");
  add_workload(command, options.workload, "Files whose columns to check it against");
  add_merged_inputs(command, options.workload);
}

void add_operators(CLI::App& app, OperatorsOptions& options) {
  Command command(app, "operators", "List the operator types, or describe one",
                  "  weir operators\n  weir operators MovingAverage", [&] { operators(options); });
  command.text("TYPE", "", "The type to describe", options.type);
  command.app().add_flag("--markdown", options.markdown, "Print the full reference as Markdown");
}

void add_generate(CLI::App& app, GenerateOptions& options) {
  Command command(app, "generate", "Print random rows as CSV: time,key,value",
                  "  weir generate --rows 1000000 --keys 1000 --zipf 1.1 | weir run bands.json",
                  [&] { generate(options); });
  command.count("--rows", "How many rows; their times count from 1", options.rows, 0)->required();
  command.count("--keys", "How many keys; they count from 0", options.keys, 1, kMostKeys)
      ->required();
  command.option("--zipf", "S", "Key k comes in proportion to 1/(k+1)^S (default: 0)",
                 [&](const std::string& text) {
                   const bool valid =
                       parse_number(text, options.zipf) && options.zipf >= 0 && options.zipf <= 100;
                   if (!valid)
                     throw usage_failure("--zipf takes a number from 0 to 100, not " + shown(text));
                 });
  command.count("--seed", "The same seed gives the same rows (default: 1)", options.seed, 0);
}

void add_bench(CLI::App& app, BenchOptions& options) {
  Command command(app, "bench", "Measure a program on rows held in memory",
                  "  weir bench bands.json --keys 100000 --stats bands-stats.json\n"
                  "  weir bench bands.json trades.csv --columns symbol,price --workers 2",
                  [&] {
                    complete(options.workload);
                    bench(options);
                  });
  CLI::Option* const inputs =
      add_workload(command, options.workload, "Files of rows (default: generated [key, value])");
  add_execution(command, options.execution);
  command
      .count("--keys", fmt::format("Keys of the generated rows (default: {})", options.keys),
             options.keys, 1, kMostKeys)
      ->excludes(inputs);
  command
      .count("--rows", fmt::format("Generated rows in a pass (default: {})", options.rows),
             options.rows, 1, std::int64_t{1} << 32)
      ->excludes(inputs);
}

/// Names the first argument that nothing took, and what it may have meant.
void refuse_unknown(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return;
  const bool in_command = !app.get_subcommands().empty();
  const CLI::App& scope = in_command ? *app.get_subcommands()[0] : app;
  std::vector<std::string> known;
  for (const CLI::App* command : scope.get_subcommands({})) known.push_back(command->get_name());
  for (const CLI::Option* option : scope.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string& word = unknown[0];
  const char* const what = word.starts_with('-') ? "unknown option"
                           : in_command          ? "unexpected argument"
                                                 : "unknown command";
  throw usage_failure(fmt::format("{} {}{}", what, shown(word), suggestion(word, known)));
}

}  // namespace

void dispatch(int argc, const char* const* argv) {
  CLI::App app("Runs a graph of stateful operators once per key, over streams of rows.", "weir");
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.get_formatter()->column_width(34);
  app.require_subcommand(1);

  RunOptions run_options;
  CheckOptions check_options;
  OperatorsOptions operators_options;
  GenerateOptions generate_options;
  BenchOptions bench_options;
  add_run(app, run_options);
  add_check(app, check_options);
  add_operators(app, operators_options);
  add_generate(app, generate_options);
  add_bench(app, bench_options);
  app.footer(
      "Example:\n  weir run bands.json trades.csv --columns symbol,price\n\n"
      "`weir SUBCOMMAND --help` lists its options.");

  if (argc <= 1) throw usage_failure("a subcommand is required\n\n" + app.help());
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    print(version.what() + std::string("\n"));
  } catch (const CLI::Success&) {
    print(app.help());
  } catch (const CLI::ParseError& error) {
    refuse_unknown(app);
    throw usage_failure(error.what() + std::string(" (see --help)"));
  }
}

}  // namespace weir::tools
