#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "tools/command/console.hpp"
#include "tools/command/subcommands.hpp"
#include "weir/inspect.hpp"

namespace weir::tools {
namespace {

struct OperatorsOptions {
  std::optional<std::string> type;
  bool markdown = false;
};

constexpr std::size_t kLineWidth = 100;

/// `text` broken at spaces, for a place `indent` columns into a line. It ends the line.
std::string wrapped(std::string_view text, std::size_t indent) {
  std::string lines;
  for (std::size_t column = indent; !text.empty();) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= kLineWidth;
      lines += fits ? " " : '\n' + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

std::string_view first_sentence(std::string_view text) {
  const std::size_t stop = text.find(". ");
  return stop == std::string_view::npos ? text : text.substr(0, stop + 1);
}

std::string overview(std::span<const OperatorHelp> reference) {
  std::size_t width = 0;
  for (const OperatorHelp& entry : reference) width = std::max(width, entry.type.size());
  std::string text;
  std::string_view group;
  for (const OperatorHelp& entry : reference) {
    if (entry.group != group) text += (text.empty() ? "" : "\n") + entry.group + '\n';
    group = entry.group;
    text += fmt::format("  {:<{}}  {}", entry.type, width,
                        wrapped(first_sentence(entry.help), width + 4));
  }
  return text + "\n`weir operators TYPE` gives one type's ports and fields.\n";
}

std::string details(const OperatorHelp& entry) {
  std::string text = fmt::format("{}: {}\n\n{}", entry.type, entry.ports, wrapped(entry.help, 0));
  if (!entry.fields.empty()) text += "\nFields:\n";
  for (const OperatorHelp::Field& field : entry.fields) {
    text += fmt::format("  {}: {}; {}\n", field.name, field.accepts,
                        field.fallback.empty() ? "required" : "default " + field.fallback);
    if (!field.help.empty()) text += "      " + wrapped(field.help, 6);
  }
  return text;
}

/// Text that Markdown shows as it is, but for what it has in backticks.
std::string escaped(std::string_view text, bool in_table) {
  std::string result;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if ((in_table && c == '|') || (!in_code && (c == '*' || c == '<'))) result += '\\';
    result += c;
  }
  return result;
}

std::string markdown_entry(const OperatorHelp& entry) {
  std::string text = fmt::format("\n### {}\n\n*{}*\n\n{}\n", entry.type,
                                 escaped(entry.ports, false), escaped(entry.help, false));
  if (!entry.fields.empty())
    text += "\n| Field | Accepts | Default | Meaning |\n|---|---|---|---|\n";
  for (const OperatorHelp::Field& field : entry.fields) {
    text +=
        fmt::format("| `{}` | {} | {} | {} |\n", field.name, escaped(field.accepts, true),
                    field.fallback.empty() ? "required" : escaped('`' + field.fallback + '`', true),
                    escaped(field.help, true));
  }
  return text;
}

std::string markdown(std::span<const OperatorHelp> reference) {
  std::string contents;
  std::string entries;
  std::string_view group;
  for (const OperatorHelp& entry : reference) {
    const bool opens_group = entry.group != group;
    group = entry.group;
    contents += opens_group ? fmt::format("\n- **{}:** ", group) : ", ";
    contents += fmt::format("[{}](#{})", entry.type, io::folded(entry.type));
    if (opens_group) entries += fmt::format("\n## {}\n", group);
    entries += markdown_entry(entry);
  }
  return "# Operators\n\nThis page is the output of `weir operators --markdown`.\n" + contents +
         '\n' + entries;
}

void operators(const OperatorsOptions& options) {
  const std::vector<OperatorHelp> reference = operator_reference();
  if (!options.type) return print(options.markdown ? markdown(reference) : overview(reference));

  std::vector<std::string> types;
  for (const OperatorHelp& entry : reference) {
    if (io::same_name(entry.type, *options.type)) {
      return print(options.markdown ? markdown_entry(entry) : details(entry));
    }
    types.push_back(entry.type);
  }
  throw io::usage_failure(
      fmt::format("there is no operator type {}{} (`weir operators` lists them)",
                  io::shown(*options.type), io::suggestion(*options.type, types)));
}

}  // namespace

void add_operators(Command& parent) {
  Command command = parent.subcommand("operators", "List the operator types, or describe one",
                                      "  weir operators\n  weir operators MovingAverage");
  OperatorsOptions& options = command.runs(operators);
  command.text("TYPE", "", "The type to describe", options.type);
  command.flag("--markdown", "Print the full reference as Markdown", options.markdown);
}

}  // namespace weir::tools
