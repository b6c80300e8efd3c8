#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// CLI11 is slow to compile, so only command.cpp includes it.
namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace weir::tools {

/// Refers to an option or a positional argument, to say when it may be given.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required() const;
  Option needs(Option other) const;
  Option excludes(Option other) const;

 private:
  CLI::Option* option_;
};

/// Refers to one command, to declare its arguments. A name that begins with -- is an option; any
/// other is positional. `value` is what --help calls an option's value. Targets must outlive the
/// parse, as the result of runs() does; one that is not given keeps its default.
///
/// Values are converted here, not by CLI11, which reads 010 as octal and -1 as a large count.
/// Counts and numbers may end in k, M or G.
class Command {
 public:
  using Setter = std::function<void(const std::string&)>;
  template <class T>
  using Choices = std::vector<std::pair<std::string, T>>;

  /// Lets `declare` add the subcommands, then parses the command line and carries it out.
  static void execute(const std::string& purpose, const std::string& footer,
                      void (*declare)(Command&), int argc, const char* const* argv);

  /// A command that has subcommands requires one of them.
  [[nodiscard]] Command subcommand(const std::string& name, const std::string& purpose,
                                   const std::string& examples);

  /// Returns the options that `action` will be called with, once all arguments are parsed.
  template <class Options>
  [[nodiscard]] auto& runs(void (*action)(Options&)) {
    auto options = std::make_shared<std::remove_const_t<Options>>();
    set_action([options, action] { action(*options); });
    return *options;
  }

  /// Adds a step before the action, for what can be settled only when all arguments are known.
  void prepare(std::function<void()> step);

  /// Later options are listed under this heading.
  void section(const std::string& heading);
  /// Adds a paragraph to --help, ahead of the examples.
  void note(const std::string& text);

  Option option(const std::string& name, const std::string& value, const std::string& help,
                const Setter& set);
  /// An option that may be repeated, with one value each time.
  Option repeated(const std::string& name, const std::string& value, const std::string& help,
                  const Setter& set);
  /// All the remaining positional arguments.
  Option rest(const std::string& name, const std::string& help, std::vector<std::string>& target);
  Option flag(const std::string& name, const std::string& help, bool& target);

  template <class Target>
  Option text(const std::string& name, const std::string& value, const std::string& help,
              Target& target) {
    return option(name, value, help, [&target](const std::string& text) { target = text; });
  }

  template <class Target>
  Option count(const std::string& name, const std::string& help, Target& target, std::int64_t least,
               std::int64_t most = INT64_MAX) {
    return option(name, "N", help, [=, &target](const std::string& text) {
      target = parse_count(name, text, least, most);
    });
  }

  /// A catalog's version.
  template <class Target>
  Option version(const std::string& name, const std::string& help, Target& target) {
    return option(name, "V", help,
                  [=, &target](const std::string& text) { target = parse_count(name, text, 0); });
  }

  template <class Target>
  Option number(const std::string& name, const std::string& value, const std::string& help,
                Target& target, double least, double most) {
    return option(name, value, help, [=, &target](const std::string& text) {
      target = parse_real(name, text, least, most);
    });
  }

  /// A positive time on the wall clock, such as 500ms. The target takes std::chrono::nanoseconds.
  template <class Target>
  Option duration(const std::string& name, const std::string& help, Target& target) {
    return option(name, "DURATION", help,
                  [=, &target](const std::string& text) { target = parse_wall_time(name, text); });
  }

  template <class T, class Target>
  Option choice(const std::string& name, const std::string& help, const Choices<T>& choices,
                Target& target) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& [word, value] : choices) words.push_back(word);
    return one_of(name, help, words, [=, &target](std::size_t i) { target = choices[i].second; });
  }

  /// The conversions above, for values within a larger one. Their errors blame the option `name`.
  static std::uint64_t parse_count(const std::string& name, const std::string& text,
                                   std::int64_t least, std::int64_t most = INT64_MAX);
  static double parse_real(const std::string& name, const std::string& text, double least,
                           double most);
  static std::chrono::nanoseconds parse_wall_time(const std::string& name, const std::string& text);

 private:
  struct Steps;

  explicit Command(CLI::App& app);
  void set_action(std::function<void()> action);
  Option one_of(const std::string& name, const std::string& help,
                const std::vector<std::string>& words, const std::function<void(std::size_t)>& set);

  CLI::App* app_;
  std::shared_ptr<Steps> steps_;
};

}  // namespace weir::tools
