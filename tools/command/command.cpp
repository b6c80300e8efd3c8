#include "tools/command/command.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <span>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "tools/command/console.hpp"
#include "weir/duration.hpp"

namespace weir::tools {
namespace {

/// Leaves out what each option needs and excludes: an error says so when it matters.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(34); }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional() || option->get_type_size() == 0) return "";
    return ' ' + option->get_type_name() + (option->get_required() ? " (required)" : "");
  }
};

/// Takes a k, M or G off the end, and returns what it stands for.
std::int64_t take_multiple(std::string_view& text) {
  for (std::int64_t multiple = 1; const char suffix : {'k', 'M', 'G'}) {
    multiple *= 1000;
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(1);
    return multiple;
  }
  return 1;
}

/// The last command that the arguments name.
const CLI::App& innermost(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost(*app.get_subcommands()[0]);
}

/// Names the first argument that nothing took, and what it may have meant.
void refuse_unknown(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return;
  const CLI::App& scope = innermost(app);
  std::vector<std::string> known;
  for (const CLI::App* command : scope.get_subcommands({})) known.push_back(command->get_name());
  const bool wants_command = !known.empty();
  for (const CLI::Option* option : scope.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string& word = unknown[0];
  const char* const what = word.starts_with('-') ? "unknown option"
                           : wants_command       ? "unknown command"
                                                 : "unexpected argument";
  throw io::usage_failure(
      fmt::format("{} {}{}", what, io::shown(word), io::suggestion(word, known)));
}

io::Failure no_value(std::string_view name) {
  return io::usage_failure(fmt::format("{} is given an empty value; is a variable not set?", name));
}

/// CLI11 would take the next argument for the value of `--output=`.
void refuse_bare_equals(std::span<const char* const> arguments) {
  for (const std::string_view word : arguments) {
    if (word == "--") return;
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      throw no_value(word.substr(0, word.size() - 1));
    }
  }
}

/// Where a variable without quotes was not set, the next option stands in the value's place.
void require_value(const CLI::App& app, const std::string& name, const std::string& text) {
  const bool is_option = name.starts_with("--") && text.starts_with("--") &&
                         app.get_option_no_throw(text.substr(0, text.find('='))) != nullptr;
  if (text.empty() || is_option) throw no_value(name);
}

/// The words of a value that --help shows as a|b|c.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string value = option.get_type_name();
  const bool is_choice =
      value.find('|') != std::string::npos && value.find(':') == std::string::npos;
  return is_choice ? CLI::detail::split(value, '|') : std::vector<std::string>();
}

/// For the scripts in tools/completion: what the last of `words` may become, a line each, with any
/// help after a tab. Nothing leaves it to the shell, which offers files.
std::string completions(const CLI::App& root, std::span<const char* const> words) {
  const CLI::App* scope = &root;
  const CLI::Option* wants_value = nullptr;
  const auto option_with_value = [&](const std::string& name) {
    const CLI::Option* option = name.starts_with("--") ? scope->get_option_no_throw(name) : nullptr;
    return option != nullptr && option->get_items_expected_max() > 0 ? option : nullptr;
  };
  for (const std::string word : words.first(words.size() - 1)) {
    if (std::exchange(wants_value, nullptr) != nullptr) continue;
    if (word == "--") return "";
    wants_value = option_with_value(word);
    for (const CLI::App* command : scope->get_subcommands({})) {
      if (command->get_name() == word) scope = command;
    }
  }

  const std::string last = words.back();
  std::string lines;
  const auto offer = [&](const std::string& word, const std::string& help) {
    if (!word.starts_with(last)) return;
    lines += help.empty() ? word : word + '\t' + help.substr(0, help.find('\n'));
    lines += '\n';
  };
  if (wants_value != nullptr) {
    for (const std::string& word : choices_of(*wants_value)) offer(word, "");
  } else if (const std::size_t equals = last.find('='); equals != std::string::npos) {
    if (const CLI::Option* option = option_with_value(last.substr(0, equals))) {
      for (const std::string& word : choices_of(*option))
        offer(last.substr(0, equals + 1) + word, "");
    }
  } else if (last.starts_with('-')) {
    for (const CLI::Option* option : scope->get_options()) {
      for (const std::string& name : option->get_lnames())
        offer("--" + name, option->get_description());
    }
  } else {
    for (const CLI::App* command : scope->get_subcommands({}))
      offer(command->get_name(), command->get_description());
  }
  return lines;
}

}  // namespace

Option Option::required() const { return Option(option_->required()); }
Option Option::needs(Option other) const { return Option(option_->needs(other.option_)); }
Option Option::excludes(Option other) const { return Option(option_->excludes(other.option_)); }

struct Command::Steps {
  std::vector<std::function<void()>> preparations;
  std::function<void()> action;
};

Command::Command(CLI::App& app) : app_(&app), steps_(std::make_shared<Steps>()) {
  app.callback([steps = steps_] {
    for (const auto& step : steps->preparations) step();
    if (steps->action) steps->action();
  });
}

void Command::execute(const std::string& purpose, const std::string& footer,
                      void (*declare)(Command&), int argc, const char* const* argv) {
  CLI::App app(purpose, "weir");
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.formatter(std::make_shared<HelpFormatter>());
  app.footer(footer);
  Command root(app);
  declare(root);
  if (argc > 2 && std::string_view(argv[1]) == "--complete")
    return print(completions(app, {argv + 2, argv + argc}));

  refuse_bare_equals({argv + 1, argv + argc});
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    print(version.what() + std::string("\n"));
  } catch (const CLI::Success&) {
    print(app.help());
  } catch (const CLI::ParseError& error) {
    refuse_unknown(app);
    if (innermost(app).get_require_subcommand_min() > 0) {
      throw io::usage_failure("a subcommand is required\n\n" + app.help());
    }
    throw io::usage_failure(error.what() + std::string(" (see --help)"));
  }
}

Command Command::subcommand(const std::string& name, const std::string& purpose,
                            const std::string& examples) {
  app_->require_subcommand(1);
  return Command(*app_->add_subcommand(name, purpose)->footer("Examples:\n" + examples));
}

void Command::set_action(std::function<void()> action) { steps_->action = std::move(action); }

void Command::prepare(std::function<void()> step) {
  steps_->preparations.push_back(std::move(step));
}

void Command::section(const std::string& heading) { app_->option_defaults()->group(heading); }

void Command::note(const std::string& text) { app_->footer(text + "\n\n" + app_->get_footer()); }

Option Command::option(const std::string& name, const std::string& value, const std::string& help,
                       const Setter& set) {
  const auto set_one = [app = app_, name, set](const std::string& text) {
    require_value(*app, name, text);
    set(text);
  };
  return Option(app_->add_option_function<std::string>(name, set_one, help)->type_name(value));
}

Option Command::repeated(const std::string& name, const std::string& value, const std::string& help,
                         const Setter& set) {
  const auto set_each = [app = app_, name, set](const CLI::results_t& values) {
    for (const std::string& text : values) {
      require_value(*app, name, text);
      set(text);
    }
    return true;
  };
  return Option(app_->add_option(name, set_each, help)->type_name(value)->take_all());
}

Option Command::rest(const std::string& name, const std::string& help,
                     std::vector<std::string>& target) {
  return Option(app_->add_option(name, target, help)->type_name(""));
}

Option Command::flag(const std::string& name, const std::string& help, bool& target) {
  return Option(app_->add_flag(name, target, help));
}

Option Command::one_of(const std::string& name, const std::string& help,
                       const std::vector<std::string>& words,
                       const std::function<void(std::size_t)>& set) {
  std::string all;
  for (const std::string& word : words) all += (all.empty() ? "" : "|") + word;
  return option(name, all, help, [=](const std::string& text) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] == text) return set(i);
    }
    throw io::usage_failure(fmt::format("{} takes {}, not {}", name, all, io::shown(text)));
  });
}

std::uint64_t Command::parse_count(const std::string& name, const std::string& text,
                                   std::int64_t least, std::int64_t most) {
  std::int64_t value = 0;
  std::string_view digits = text;
  const std::int64_t multiple = take_multiple(digits);
  if (!io::parse_integer(digits, value) || __builtin_mul_overflow(value, multiple, &value) ||
      value < least || value > most) {
    const std::string range = most == INT64_MAX ? "up" : fmt::format("to {}", most);
    throw io::usage_failure(fmt::format("{} takes a whole number from {} {}, not {}", name, least,
                                        range, io::shown(text)));
  }
  return static_cast<std::uint64_t>(value);
}

double Command::parse_real(const std::string& name, const std::string& text, double least,
                           double most) {
  double value = 0;
  std::string_view digits = text;
  const auto multiple = static_cast<double>(take_multiple(digits));
  if (io::parse_number(digits, value) && value * multiple >= least && value * multiple <= most) {
    return value * multiple;
  }
  throw io::usage_failure(
      fmt::format("{} takes a number from {} to {}, not {}", name, least, most, io::shown(text)));
}

std::chrono::nanoseconds Command::parse_wall_time(const std::string& name,
                                                  const std::string& text) {
  if (const auto duration = parse_duration(text)) return std::chrono::nanoseconds(duration->count);
  throw io::usage_failure(
      fmt::format("{} takes a duration such as 500ms or 5m, not {}", name, io::shown(text)));
}

}  // namespace weir::tools
