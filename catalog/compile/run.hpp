#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/compile/record.hpp"
#include "weir/compiler.hpp"

namespace weir::compilation {

/// The versions that a Job pinned, and the record of the run before it.
class Run {
 public:
  struct Input {
    JobInput given;
    CatalogVersion now;
    std::optional<CatalogVersion> previous;  ///< Nothing if it is gone.
  };

  Run(std::vector<JobInput> job_inputs, JobOutput job_output, JobOptions job_options);

  [[nodiscard]] const Input& input(std::string_view name) const;
  [[nodiscard]] const CatalogVersion& previous(std::string_view name) const;
  /// Null unless the job compiles that layer in that role.
  [[nodiscard]] const CatalogVersion* version_of(const InputKey& key) const;
  [[nodiscard]] std::string read(const InputKey& key) const;

  std::vector<Input> inputs;  ///< By name.
  JobOutput output;
  JobOptions options;
  CatalogVersion base;
  std::string name;
  std::optional<RunRecord> last;
  std::map<std::string, std::string> partitionings;
};

}  // namespace weir::compilation
