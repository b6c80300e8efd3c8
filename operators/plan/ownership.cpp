// The members of Lowering that say whose state a part is, and what has fed it.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "operators/plan/lowering.hpp"
#include "operators/program/lineage.hpp"
#include "operators/stored/heritage.hpp"
#include "support/hash.hpp"

namespace weir {

void add_sources(Sources& to, const Sources& more) {
  constexpr std::size_t kMostSources = 64;  // Bounds the cost of very wide programs.
  for (const std::uint32_t column : more) {
    if (to.size() < kMostSources && std::ranges::find(to, column) == to.end()) to.push_back(column);
  }
}

std::string stored_name(std::string_view column) {
  std::string name;
  for (const unsigned char c : column) name += static_cast<char>(std::tolower(c));
  return name;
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
    owner.columns +=
        (owner.columns.empty() ? "" : ", ") + stored_name(compilation.column_names[column]);
  }
  charge(512 + 64 * part.fields.size() + owner.operator_id.size() + owner.item.size() +
         owner.parameters.size() + owner.columns.size());
  part.owners = {std::move(owner)};
  if (compilation.heritage != nullptr) part.source = compilation.heritage->source_of(part);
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
