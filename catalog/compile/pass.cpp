#include "catalog/compile/pass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catalog/store/format.hpp"
#include "weir/error.hpp"

namespace weir::compilation {
namespace {

std::vector<Dependency> dependencies_of(const Run& run) {
  std::vector<Dependency> direct;
  std::set<Dependency> inherited;
  for (const Run::Input& input : run.inputs) {
    if (!input.now.number()) continue;
    const VersionInfo& version = input.now.info();
    direct.push_back({input.given.name, version.number, version.stamp, true});
    for (const Dependency& earlier : version.dependencies) {
      inherited.insert({earlier.catalog, earlier.version, earlier.stamp, false});
    }
  }
  std::erase_if(inherited, [&](const Dependency& candidate) {
    return std::ranges::any_of(
        direct, [&](const Dependency& input) { return input.stamp == candidate.stamp; });
  });
  direct.insert(direct.end(), inherited.begin(), inherited.end());
  return direct;
}

InputKey key_in(InputKey layer, std::string partition) {
  layer.partition = std::move(partition);
  return layer;
}

}  // namespace

Pass::Pass(Run& run, Pattern pattern)
    : run_(run),
      commit_(run.output.catalog.begin(run.base)),
      record_{.fingerprint = run.options.fingerprint, .base = Mark::of(run.base)} {
  for (const Run::Input& input : run.inputs) add_feeds(input);

  // MapGroup must read its own writes, to learn which outputs they go into.
  const bool converges = run.options.converges && pattern != Pattern::kMapGroup;
  const std::optional<CatalogVersion> written = last_output();
  const std::optional<CatalogVersion> fed_back =
      converges || !written ? written : run.last->base.find_in(run.output.catalog);
  for (const std::string& layer : run.output.feedback_layers) {
    feeds_.push_back({{InputRole::kFeedback, "", layer}, run.base, fed_back});
  }
  std::ranges::sort(feeds_, [](const Feed& a, const Feed& b) { return a.key < b.key; });

  store::Fields shape;
  shape.add(static_cast<std::uint64_t>(pattern)).add(converges ? 1U : 0U);
  for (const Feed& feed : feeds_) shape.add(encode(feed.key));
  record_.shape = shape.checksum();

  result_.full = run.options.full || !written || run.last->shape != record_.shape ||
                 run.last->fingerprint != record_.fingerprint ||
                 std::ranges::any_of(feeds_, [](const Feed& feed) { return !feed.then; });
}

/// The version that the previous run made, unless it is gone or another writer has since changed
/// the job's layers.
std::optional<CatalogVersion> Pass::last_output() const {
  if (!run_.last) return std::nullopt;
  std::optional<CatalogVersion> written = run_.output.catalog.find(run_.last->base.number + 1);
  if (!written) return std::nullopt;
  for (const std::string& layer : run_.output.layers) {
    if (!run_.base.changes_from(*written, layer).empty()) return std::nullopt;
  }
  return written;
}

void Pass::add_feeds(const Run::Input& input) {
  const JobInput& given = input.given;
  for (const std::string& layer : given.layers) {
    feeds_.push_back({{InputRole::kInput, given.name, layer}, input.now, input.previous});
  }
  const RunRecord::Input* const last = run_.last ? run_.last->input(given.name) : nullptr;
  for (const std::string& layer : given.previous_layers) {
    feeds_.push_back({{InputRole::kPrevious, given.name, layer},
                      run_.previous(given.name),
                      last ? last->previous.find_in(given.catalog) : std::nullopt});
  }
  record_.inputs.push_back(
      {given.name, Mark::of(input.now), Mark::of(input.previous.value_or(CatalogVersion()))});
}

std::vector<InputChange> Pass::changes() const {
  std::vector<InputChange> found;
  for (const Feed& feed : feeds_) {
    const CatalogVersion then = full() ? CatalogVersion() : *feed.then;
    for (PartitionChange& change : feed.now.changes_from(then, feed.key.layer)) {
      found.push_back(
          {key_in(feed.key, std::move(change.name)), change.kind == ChangeKind::kDeleted});
    }
  }
  return found;
}

std::vector<InputKey> Pass::all_inputs() const {
  std::vector<InputKey> found;
  for (const Feed& feed : feeds_) {
    for (PartitionInfo& partition : feed.now.partitions(feed.key.layer)) {
      found.push_back(key_in(feed.key, std::move(partition.name)));
    }
  }
  return found;
}

std::vector<OutputKey> Pass::stale_outputs() const {
  std::vector<OutputKey> found;
  if (!full()) return found;
  for (const std::string& layer : run_.output.layers) {
    for (PartitionInfo& partition : run_.base.partitions(layer)) {
      found.push_back({layer, std::move(partition.name)});
    }
  }
  return found;
}

void Pass::check_output(const OutputKey& key, const InputKey& from) const {
  const std::vector<std::string>& layers = run_.output.layers;
  if (std::ranges::binary_search(layers, key.layer)) return;
  throw Error(ErrorCode::kUsage,
              fmt::format("{} goes into the layer {}, which is not among the job's outputs",
                          describe(from), store::in_quotes(key.layer)));
}

void Pass::for_each(std::size_t count, const std::function<Sequel(std::size_t)>& work) const {
  std::size_t done = 0;
  work_in_order(count, run_.options.threads, work, [&] {
    if (run_.options.on_progress) run_.options.on_progress(++done, count);
  });
}

void Pass::write(const OutputKey& key, const Payload& payload) {
  if (payload) {
    commit_.put(key.layer, key.partition, *payload);
  } else {
    commit_.erase(key.layer, key.partition);
  }
  ++result_.outputs_compiled;
}

/// Whether the next run needs a new record, even though the output is the same.
bool Pass::moved() const {
  const std::vector<RunRecord::Input>& inputs = record_.inputs;
  if (!run_.last) {
    return std::ranges::any_of(inputs,
                               [](const RunRecord::Input& input) { return input.read != Mark(); });
  }
  const RunRecord& last = *run_.last;
  return last.shape != record_.shape || last.fingerprint != record_.fingerprint ||
         !std::ranges::equal(inputs, last.inputs,
                             [](const RunRecord::Input& a, const RunRecord::Input& b) {
                               return a.name == b.name && a.read == b.read;
                             });
}

JobResult Pass::finish(const std::function<void(Commit&)>& keep_books) {
  for (const auto& [layer, description] : run_.partitionings) {
    commit_.set_partitioning(layer, description);
  }
  result_.version = run_.base;
  if (!commit_.changed() && !moved()) return result_;

  if (full()) {
    for (const std::string& layer : {outputs_layer(), inputs_layer()}) {
      for (const PartitionInfo& old : run_.base.partitions(layer)) commit_.erase(layer, old.name);
    }
  }
  if (run_.options.before_commit) run_.options.before_commit(commit_);
  if (keep_books) keep_books(commit_);
  commit_.put(kJobsLayer, run_.name, encode(record_));
  result_.version = commit_.finish(run_.options.note, dependencies_of(run_));
  result_.committed = true;
  return result_;
}

}  // namespace weir::compilation
