// Direct 1:N and M:N. The mapping is the user's function, so nothing of it is stored.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "catalog/compile/pass.hpp"
#include "weir/error.hpp"

namespace weir {
namespace compilation {
namespace {

using InputsByOutput = std::map<OutputKey, std::set<InputKey>>;

template <class Key>
bool is_among(const Key& key, const std::vector<Key>& keys) {
  return std::ranges::find(keys, key) != keys.end();
}

/// The outputs that changed inputs map to, each with those of them that still exist.
InputsByOutput affected_outputs(const Pass& pass, const KeyMapping& mapping) {
  InputsByOutput affected;
  for (OutputKey& output : pass.stale_outputs()) affected.try_emplace(std::move(output));
  for (const InputChange& change : pass.changes()) {
    for (OutputKey& output : mapping.outputs_of(change.key)) {
      pass.check_output(output, change.key);
      std::set<InputKey>& inputs = affected[std::move(output)];
      if (!change.deleted) inputs.insert(change.key);
    }
  }
  return affected;
}

void add_inputs_by_listing(const Pass& pass, const KeyMapping& mapping, InputsByOutput& affected) {
  if (pass.full() || affected.empty()) return;
  for (const InputKey& input : pass.all_inputs()) {
    for (const OutputKey& output : mapping.outputs_of(input)) {
      if (const auto found = affected.find(output); found != affected.end()) {
        found->second.insert(input);
      }
    }
  }
}

void add_inputs_by_inverse(const Pass& pass, const KeyMapping& mapping, InputsByOutput& affected) {
  for (auto& [output, inputs] : affected) {
    std::vector<InputKey> candidates = mapping.inputs_of(output);
    std::ranges::sort(candidates);
    // Left unsaid, this would make a later run differ from a full one.
    for (const InputKey& input : inputs) {
      if (std::ranges::binary_search(candidates, input)) continue;
      throw Error(ErrorCode::kUsage, fmt::format("{} maps to {}, but inputs_of leaves it out",
                                                 describe(input), describe(output)));
    }
    if (pass.full()) continue;
    for (InputKey& input : candidates) {
      const CatalogVersion* const version = pass.run().version_of(input);
      if (version != nullptr && !inputs.contains(input) &&
          version->contains(input.layer, input.partition) &&
          is_among(output, mapping.outputs_of(input))) {
        inputs.insert(std::move(input));
      }
    }
  }
}

void refuse_shared_outputs(const InputsByOutput& affected) {
  for (const auto& [output, inputs] : affected) {
    if (inputs.size() < 2) continue;
    throw Error(
        ErrorCode::kData,
        fmt::format("{} and {} both map to {}, which Direct 1:N does not allow",
                    describe(*inputs.begin()), describe(*inputs.rbegin()), describe(output)));
  }
}

/// Outputs with the same inputs are compiled together, so that those are read once.
using Task = std::pair<std::vector<InputKey>, std::vector<OutputKey>>;

std::vector<Task> tasks_of(InputsByOutput affected) {
  std::map<std::set<InputKey>, std::vector<OutputKey>> grouped;
  while (!affected.empty()) {
    auto entry = affected.extract(affected.begin());
    grouped[std::move(entry.mapped())].push_back(std::move(entry.key()));
  }
  std::vector<Task> tasks;
  tasks.reserve(grouped.size());
  for (auto& [inputs, outputs] : grouped) {
    tasks.emplace_back(std::vector(inputs.begin(), inputs.end()), std::move(outputs));
  }
  return tasks;
}

}  // namespace
}  // namespace compilation

JobResult Job::run_direct(const KeyMapping& mapping, Sharing sharing, const Step& step) {
  using namespace compilation;
  Pass pass(*run_, sharing == Sharing::kAllowed ? Pattern::kManyToMany : Pattern::kOneToMany);
  InputsByOutput affected = affected_outputs(pass, mapping);
  (mapping.inputs_of ? add_inputs_by_inverse : add_inputs_by_listing)(pass, mapping, affected);
  if (sharing == Sharing::kRefused) refuse_shared_outputs(affected);

  const std::vector<Task> tasks = tasks_of(std::move(affected));
  pass.for_each(tasks.size(), [&](std::size_t index) -> Sequel {
    const std::vector<InputKey>& inputs = tasks[index].first;
    const std::vector<OutputKey>& outputs = tasks[index].second;
    return [&, payloads =
                   inputs.empty() ? std::vector<Payload>(outputs.size()) : step(inputs, outputs)] {
      pass.count_read(inputs.size());
      for (std::size_t i = 0; i < outputs.size(); ++i) pass.write(outputs[i], payloads[i]);
    };
  });
  return pass.finish();
}

}  // namespace weir
