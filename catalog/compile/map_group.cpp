// MapGroup. The catalog keeps which input went into which output, both ways round, but not the
// values: an affected output gets them by compiling its unchanged inputs again.

#include <map>
#include <set>

#include "catalog/compile/pass.hpp"
#include "catalog/store/format.hpp"
#include "support/spill.hpp"

namespace weir {
namespace compilation {
namespace {

/// A key may be longer than a partition's name can be.
template <class Key>
store::Digest book_name(const Key& key) {
  return store::digest_of(encode(key));
}

void keep_list(Commit& commit, const std::string& layer, const store::Digest& name,
               const std::string& keys) {
  if (keys.empty()) {
    commit.erase(layer, name);
  } else {
    commit.put(layer, name, keys);
  }
}

class Grouping {
 public:
  Grouping(Run& run, const MapGroup& compiler)
      : pass_(run, Pattern::kMapGroup), compiler_(compiler), spill_(run.output.catalog.path()) {}

  JobResult run() {
    for (OutputKey& output : pass_.stale_outputs()) groups_.try_emplace(std::move(output));
    std::vector<const InputKey*> present;
    for (InputChange& change : pass_.changes()) {
      for (OutputKey& output : decode_outputs(booked(pass_.outputs_layer(), change.key))) {
        groups_.try_emplace(std::move(output));
      }
      const InputKey& key = changed_.try_emplace(std::move(change.key)).first->first;
      if (!change.deleted) present.push_back(&key);
    }
    map(present);
    map(unchanged_sharers());
    reduce();
    return pass_.finish([this](Commit& commit) { keep_books(commit); });
  }

 private:
  struct ByKey {
    bool operator()(const InputKey* a, const InputKey* b) const { return *a < *b; }
  };
  /// Where the values that each input emitted for one output are.
  using Group = std::map<const InputKey*, Spill::Place, ByKey>;

  template <class Key>
  std::string booked(const std::string& layer, const Key& key) const {
    return pass_.full() ? "" : pass_.run().base.get(layer, book_name(key)).value_or("");
  }

  std::vector<const InputKey*> unchanged_sharers() {
    for (const auto& [output, group] : groups_) {
      for (InputKey& input : decode_inputs(booked(pass_.inputs_layer(), output))) {
        if (!changed_.contains(input)) unchanged_.insert(std::move(input));
      }
    }
    std::vector<const InputKey*> keys;
    keys.reserve(unchanged_.size());
    for (const InputKey& key : unchanged_) keys.push_back(&key);
    return keys;
  }

  void map(const std::vector<const InputKey*>& inputs) {
    pass_.for_each(inputs.size(), [&](std::size_t index) -> Sequel {
      const InputKey& input = *inputs[index];
      std::map<OutputKey, store::Fields> emitted;
      for (auto& [output, value] : compiler_.compile_in(input, pass_.run().read(input))) {
        pass_.check_output(output, input);
        emitted[std::move(output)].add(value);
      }
      return [this, &input, emitted = std::move(emitted)] { gather(input, emitted); };
    });
  }

  /// Only a changed input makes an output affected.
  void gather(const InputKey& input, const std::map<OutputKey, store::Fields>& emitted) {
    pass_.count_read(1);
    const auto changed = changed_.find(input);
    for (const auto& [output, values] : emitted) {
      if (changed != changed_.end()) {
        changed->second += encode(output);
      } else if (!groups_.contains(output)) {
        continue;
      }
      groups_[output][&input] = spill_.append(values.bytes());
    }
  }

  void reduce() {
    std::vector<const std::pair<const OutputKey, Group>*> groups;
    groups.reserve(groups_.size());
    for (const auto& entry : groups_) groups.push_back(&entry);
    pass_.for_each(groups.size(), [&](std::size_t index) -> Sequel {
      const OutputKey& output = groups[index]->first;
      std::vector<std::string> values;
      for (const auto& [input, place] : groups[index]->second) {
        const std::string bytes = spill_.read(place);
        for (store::FieldReader fields(bytes); !fields.at_end();) values.push_back(fields.bytes());
      }
      Payload payload = values.empty() ? std::nullopt : compiler_.compile_out(output, values);
      return [this, &output, payload = std::move(payload)] { pass_.write(output, payload); };
    });
  }

  void keep_books(Commit& commit) const {
    for (const auto& [input, outputs] : changed_) {
      keep_list(commit, pass_.outputs_layer(), book_name(input), outputs);
    }
    for (const auto& [output, group] : groups_) {
      std::string inputs;
      for (const auto& [input, place] : group) inputs += encode(*input);
      keep_list(commit, pass_.inputs_layer(), book_name(output), inputs);
    }
  }

  Pass pass_;
  const MapGroup& compiler_;
  Spill spill_;
  std::map<InputKey, std::string> changed_;  ///< Each with the list of its outputs now.
  std::set<InputKey> unchanged_;
  std::map<OutputKey, Group> groups_;  ///< The affected outputs.
};

}  // namespace
}  // namespace compilation

JobResult Job::run(const MapGroup& compiler) {
  return compilation::Grouping(*run_, compiler).run();
}

}  // namespace weir
