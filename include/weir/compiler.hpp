#pragma once

// A compiler derives layers of one catalog from layers of others, and from its own last output:
// the feedback. A run compiles only what changed inputs affect, and commits just what a full run
// would, as one version or not at all.
//
// A compiler's functions are called on several threads at once, and perhaps more than once for the
// same partition. They must depend on nothing but their arguments and what the fingerprint covers.
// If one throws, the run commits nothing and passes the exception on.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/catalog.hpp"

namespace weir {

namespace compilation {
class Run;
}

enum class InputRole : std::uint8_t {
  kInput,     ///< An input catalog, at this run's version.
  kPrevious,  ///< The same, at the version that the previous run read.
  kFeedback,  ///< The output catalog, as this run found it.
};

struct InputKey {
  InputRole role = InputRole::kInput;
  std::string catalog;  ///< JobInput::name; empty for feedback.
  std::string layer;
  std::string partition;

  friend auto operator<=>(const InputKey&, const InputKey&) = default;
};

struct OutputKey {
  std::string layer;
  std::string partition;

  friend auto operator<=>(const OutputKey&, const OutputKey&) = default;
};

/// What an output holds; nothing deletes it. So does having no input left.
using Payload = std::optional<std::string>;

/// Which outputs an input goes into, told from its key alone.
struct KeyMapping {
  std::function<std::vector<OutputKey>(const InputKey&)> outputs_of;
  /// Optional: every key that maps to an output, whether or not it exists. Without it, each run
  /// lists the names of all inputs.
  std::function<std::vector<InputKey>(const OutputKey&)> inputs_of{};
};

/// Direct 1:N. Each output comes from one input; two that map to the same are an error.
template <class Value>
struct DirectOneToMany {
  KeyMapping mapping;
  std::function<Value(const InputKey&, std::string payload)> compile_in;
  std::function<Payload(const OutputKey&, const Value&)> compile_out;
};

/// Direct M:N. An output gets all inputs that map to it, changed or not, in the order of their
/// keys.
template <class Value>
struct DirectManyToMany {
  using Inputs = std::span<const std::pair<InputKey, Value>>;

  KeyMapping mapping;
  std::function<Value(const InputKey&, std::string payload)> compile_in;
  std::function<Payload(const OutputKey&, Inputs)> compile_out;
};

/// An input chooses its outputs by its content. An output gets all values emitted for it, in the
/// order of their inputs' keys and then as emitted. They are bytes, since they wait on the disk.
struct MapGroup {
  using Emitted = std::vector<std::pair<OutputKey, std::string>>;

  std::function<Emitted(const InputKey&, std::string payload)> compile_in;
  std::function<Payload(const OutputKey&, std::span<const std::string> values)> compile_out;
};

struct JobInput {
  std::string name;  ///< In keys and dependencies.
  Catalog catalog;
  std::vector<std::string> layers{};           ///< Compiled, as kInput.
  std::vector<std::string> previous_layers{};  ///< Compiled, as kPrevious.
  std::optional<VersionNumber> version{};      ///< By default, the latest.
};

struct JobOutput {
  Catalog catalog;
  /// The job owns these: it deletes from them whatever it would not write. They also identify it,
  /// so jobs with different layers can share a catalog.
  std::vector<std::string> layers{};
  std::vector<std::string> feedback_layers{};  ///< Compiled, as kFeedback.
};

struct JobOptions {
  /// Stands for the code, settings and shared data. If it is not the previous run's, the run is
  /// full.
  std::string fingerprint{};
  /// A promise that a second run on the same input would change nothing, so the job's own last
  /// writes need not count as changes. MapGroup does not use it.
  bool converges = false;
  bool full = false;
  /// At most so many threads; 0 is one for each core.
  std::size_t threads = 0;
  std::string note{};  ///< For the version.
  /// Called on one thread at a time. It may throw to give up the run.
  std::function<void(std::size_t done, std::size_t total)> on_progress{};
  /// Called once all is compiled, if there is to be a version. It may throw to give up the run, or
  /// write to layers other than the job's.
  std::function<void(Commit&)> before_commit{};
};

struct JobResult {
  /// The new version. If neither a partition, an input's version nor the fingerprint changed, none
  /// was made, and this is the base.
  CatalogVersion version;
  bool committed = false;
  bool full = false;
  std::size_t inputs_read = 0;
  std::size_t outputs_compiled = 0;
};

/// One run. Making it pins the inputs, and the output's latest version as the base.
///
/// Thread safety: the const methods may be called from any thread, a compiler's functions included.
/// What they read there is not tracked: a change in it recompiles nothing.
/// Memory: the names of the partitions involved, and the payloads of a few outputs and their inputs
/// for each thread.
class Job {
 public:
  Job(std::vector<JobInput> inputs, JobOutput output, JobOptions options = {});
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  [[nodiscard]] const CatalogVersion& input(std::string_view name) const;
  [[nodiscard]] const CatalogVersion& feedback() const noexcept;
  /// An input as the previous run read it; empty if there was no such run. If that version is gone
  /// it throws kUsage, or with JobOptions::full reads as empty.
  [[nodiscard]] const CatalogVersion& previous(std::string_view name) const;
  /// Which version that was, gone or not.
  [[nodiscard]] std::optional<Dependency> previous_dependency(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> previous_fingerprint() const;

  /// As in Commit.
  void set_partitioning(std::string layer, std::string description);

  /// These throw kConflict if the base is no longer the latest.
  template <class Value>
  JobResult run(const DirectOneToMany<Value>& compiler) {
    return run_direct(compiler.mapping, Sharing::kRefused, [&](auto inputs, auto outputs) {
      const Value value = compiler.compile_in(inputs[0], payload_of(inputs[0]));
      return compile_each(outputs, compiler.compile_out, value);
    });
  }

  template <class Value>
  JobResult run(const DirectManyToMany<Value>& compiler) {
    return run_direct(compiler.mapping, Sharing::kAllowed, [&](auto inputs, auto outputs) {
      std::vector<std::pair<InputKey, Value>> values;
      values.reserve(inputs.size());
      for (const InputKey& key : inputs) {
        values.emplace_back(key, compiler.compile_in(key, payload_of(key)));
      }
      return compile_each(outputs, compiler.compile_out, values);
    });
  }

  JobResult run(const MapGroup& compiler);

 private:
  enum class Sharing : std::uint8_t { kRefused, kAllowed };
  /// Compiles outputs that have the same inputs.
  using Step =
      std::function<std::vector<Payload>(std::span<const InputKey>, std::span<const OutputKey>)>;

  JobResult run_direct(const KeyMapping& mapping, Sharing sharing, const Step& step);
  [[nodiscard]] std::string payload_of(const InputKey& key) const;

  static std::vector<Payload> compile_each(std::span<const OutputKey> outputs,
                                           const auto& compile_out, const auto& values) {
    std::vector<Payload> payloads;
    payloads.reserve(outputs.size());
    for (const OutputKey& key : outputs) payloads.push_back(compile_out(key, values));
    return payloads;
  }

  std::unique_ptr<compilation::Run> run_;
};

}  // namespace weir
