// The members of Lowering that say whose state a part is, and what has fed it.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "operators/lowering/lowering.hpp"
#include "operators/program/lineage.hpp"
#include "operators/stored/state_matcher.hpp"
#include "support/hash.hpp"

namespace weir {

namespace {

/// So that no name reads as a number, a formula or a list of names.
std::string quoted_unless_plain(const std::string& name) {
  const auto in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c >= 0x80;
  };
  if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
      std::ranges::all_of(name, in_word))
    return name;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

}  // namespace

void add_sources(Sources& to, const Sources& more) {
  constexpr std::size_t kMostSources = 64;  // Bounds the cost of very wide programs.
  for (const std::uint32_t column : more) {
    if (to.size() < kMostSources && std::ranges::find(to, column) == to.end()) to.push_back(column);
  }
}

std::vector<std::string> stored_names(std::span<const StreamColumn> columns) {
  std::vector<std::string> names;
  std::map<std::string, std::string_view> spellings;
  std::set<std::string> in_two_cases;
  for (const StreamColumn& column : columns) {
    std::string& name = names.emplace_back();
    for (const unsigned char c : column.name) name += static_cast<char>(std::tolower(c));
    if (spellings.emplace(name, column.name).first->second != column.name)
      in_two_cases.insert(name);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = quoted_unless_plain(in_two_cases.contains(names[i]) ? columns[i].name : names[i]);
  }
  return names;
}

std::string Lowering::stored_id() const {
  std::string id = context.stored_path;
  for (const char c : context.op->id) {
    if (c == '/' || c == '\\') id += '\\';
    id += c;
  }
  return id;
}

void Lowering::enter_composite() {
  context.stored_path = stored_id() + '/';
  context.path += context.op->id + '/';
  context.lineage = hash_pair(context.lineage, lineage_of(*context.op));
}

Sources Lowering::note_inputs(Inputs inputs) {
  Sources scalars;
  for (std::size_t port = 0; port < std::min(inputs.size(), context.op->inputs.size()); ++port) {
    if (inputs[port].silent() || is_vector(context.op->inputs[port])) continue;
    add_sources(scalars, inputs[port].columns.front().sources);
  }
  add_sources(context.sources, scalars);
  return scalars;
}

void Lowering::note_outputs(Streams& outputs, const Sources& scalar_inputs) {
  for (Stream& output : outputs) {
    for (StreamColumn& column : output.columns) {
      add_sources(column.sources, column.sources.empty() ? context.sources : scalar_inputs);
      charge(column.sources.size() * sizeof(std::uint32_t));
    }
  }
}

void Lowering::claim(Part& part, Owner owner, const Sources& sources) {
  for (const std::uint32_t column : sources) {
    owner.columns += (owner.columns.empty() ? "" : ", ") + compilation.column_names[column];
  }
  charge(512 + 64 * part.fields.size() + owner.operator_id.size() + owner.item.size() +
         owner.parameters.size() + owner.columns.size());
  part.owners = {std::move(owner)};
  if (compilation.matcher != nullptr) part.source = compilation.matcher->source_of(part);
}

void Lowering::own(Part& part, const Sources& sources) {
  const Operator& op = *context.op;
  Owner owner{stored_id(), "", op.parameters, "", hash_pair(context.lineage, op.feed)};
  if (context.formula.empty()) {
    owner.item = fmt::format("{} {}", part.kind, ++context.parts_of_kind[part.kind]);
  } else {
    // It outlives the operator's other formulas.
    owner.item = context.formula + ' ' + part.kind;
    owner.parameters = op.type;
  }
  claim(part, std::move(owner), sources);
}

void Lowering::own_incidental(Part& part, std::string id) {
  part.role = Part::Role::kIncidental;
  claim(part, {std::move(id), part.kind, "", "", context.lineage}, {});
}

}  // namespace weir
