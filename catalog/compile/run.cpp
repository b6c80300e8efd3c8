#include "catalog/compile/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catalog/store/format.hpp"
#include "weir/error.hpp"

namespace weir {
namespace compilation {
namespace {

void sort_layers(std::vector<std::string>& layers) {
  std::ranges::sort(layers);
  layers.erase(std::ranges::unique(layers).begin(), layers.end());
}

bool has_layer(const std::vector<std::string>& sorted, const std::string& layer) {
  return std::ranges::binary_search(sorted, layer);
}

/// An input with a new name is still known by the version that the previous run read.
void follow_renaming(RunRecord& last, const JobInput& given, const std::set<std::string>& names) {
  if (last.input(given.name) != nullptr) return;
  for (RunRecord::Input& old : last.inputs) {
    if (!names.contains(old.name) && old.read != Mark() && old.read.find_in(given.catalog)) {
      old.name = given.name;
      return;
    }
  }
}

}  // namespace

Run::Run(std::vector<JobInput> job_inputs, JobOutput job_output, JobOptions job_options)
    : output(std::move(job_output)),
      options(std::move(job_options)),
      base(output.catalog.latest()) {
  if (output.layers.empty()) throw Error(ErrorCode::kUsage, "a job needs an output layer");
  sort_layers(output.layers);
  sort_layers(output.feedback_layers);
  name = job_name(output.layers);
  if (const Payload record = base.get(kJobsLayer, name)) last = decode_record(*record);

  std::ranges::sort(job_inputs,
                    [](const JobInput& a, const JobInput& b) { return a.name < b.name; });
  std::set<std::string> names;
  for (const JobInput& given : job_inputs) {
    if (names.insert(given.name).second) continue;
    throw Error(ErrorCode::kUsage, "two inputs are named " + store::in_quotes(given.name));
  }
  for (JobInput& given : job_inputs) {
    sort_layers(given.layers);
    sort_layers(given.previous_layers);
    if (last) follow_renaming(*last, given, names);
    const RunRecord::Input* const read = last ? last->input(given.name) : nullptr;
    std::optional<CatalogVersion> before = (read ? read->read : Mark()).find_in(given.catalog);
    if (!before && options.full) before.emplace();
    CatalogVersion now = given.version ? given.catalog.at(*given.version) : given.catalog.latest();
    inputs.push_back({std::move(given), std::move(now), std::move(before)});
  }
}

const Run::Input& Run::input(std::string_view input_name) const {
  for (const Input& candidate : inputs) {
    if (candidate.given.name == input_name) return candidate;
  }
  throw Error(ErrorCode::kUsage, "the job has no input named " + store::in_quotes(input_name));
}

const CatalogVersion& Run::previous(std::string_view input_name) const {
  const Input& found = input(input_name);
  if (found.previous) return *found.previous;
  throw Error(ErrorCode::kUsage,
              fmt::format("{} no longer has the version {} that the previous run read; ask for a "
                          "full run to do without it",
                          found.given.catalog.path(), last->input(input_name)->read.number));
}

const CatalogVersion* Run::version_of(const InputKey& key) const {
  if (key.role == InputRole::kFeedback) {
    return key.catalog.empty() && has_layer(output.feedback_layers, key.layer) ? &base : nullptr;
  }
  const Input& found = input(key.catalog);
  if (key.role == InputRole::kInput) {
    return has_layer(found.given.layers, key.layer) ? &found.now : nullptr;
  }
  return has_layer(found.given.previous_layers, key.layer) ? &previous(key.catalog) : nullptr;
}

std::string Run::read(const InputKey& key) const {
  const CatalogVersion* const version = version_of(key);
  Payload payload = version ? version->get(key.layer, key.partition) : std::nullopt;
  if (!payload) throw Error(ErrorCode::kDamaged, describe(key) + " is listed, but is not there");
  return std::move(*payload);
}

}  // namespace compilation

Job::Job(std::vector<JobInput> inputs, JobOutput output, JobOptions options)
    : run_(std::make_unique<compilation::Run>(std::move(inputs), std::move(output),
                                              std::move(options))) {}
Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

const CatalogVersion& Job::input(std::string_view name) const { return run_->input(name).now; }
const CatalogVersion& Job::feedback() const noexcept { return run_->base; }
const CatalogVersion& Job::previous(std::string_view name) const { return run_->previous(name); }

std::optional<Dependency> Job::previous_dependency(std::string_view name) const {
  const compilation::RunRecord::Input* const input = run_->last ? run_->last->input(name) : nullptr;
  if (input == nullptr || input->read.number < 0) return std::nullopt;
  return Dependency{input->name, input->read.number, input->read.stamp};
}

std::optional<std::string> Job::previous_fingerprint() const {
  if (!run_->last) return std::nullopt;
  return run_->last->fingerprint;
}

void Job::set_partitioning(std::string layer, std::string description) {
  run_->partitionings[std::move(layer)] = std::move(description);
}

std::string Job::payload_of(const InputKey& key) const { return run_->read(key); }

}  // namespace weir
