#pragma once

// What a job leaves in its output catalog for its next run. docs/catalog-format.md explains it.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/compiler.hpp"

namespace weir::compilation {

inline constexpr std::string_view kJobsLayer = "weir.jobs";

/// Finds a version again, and notices if another has taken its place.
struct Mark {
  VersionNumber number = -1;  ///< Before version 0.
  std::uint64_t stamp = 0;

  static Mark of(const CatalogVersion& version);
  [[nodiscard]] std::optional<CatalogVersion> find_in(const Catalog& catalog) const;

  friend bool operator==(const Mark&, const Mark&) = default;
};

struct RunRecord {
  struct Input {
    std::string name;
    Mark read;
    Mark previous;
  };

  /// A checksum of the pattern and of the layers that it reads.
  std::uint64_t shape = 0;
  std::string fingerprint;
  Mark base;
  std::vector<Input> inputs;

  [[nodiscard]] const Input* input(std::string_view name) const;
};

/// The name of a job's partition in kJobsLayer.
std::string job_name(std::span<const std::string> sorted_output_layers);

std::string encode(const RunRecord& record);
RunRecord decode_record(std::string_view bytes);

/// A list of keys is their encodings, one after another.
std::string encode(const InputKey& key);
std::string encode(const OutputKey& key);
std::vector<InputKey> decode_inputs(std::string_view bytes);
std::vector<OutputKey> decode_outputs(std::string_view bytes);

/// For messages.
std::string describe(const InputKey& key);
std::string describe(const OutputKey& key);

}  // namespace weir::compilation
