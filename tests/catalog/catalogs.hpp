#pragma once

// What the tests of catalogs share.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "tests/scratch.hpp"
#include "weir/catalog.hpp"
#include "weir/error.hpp"

namespace weir::test {

/// Payloads by partition name.
using Layer = std::map<std::string, std::string>;

inline Layer read_layer(const CatalogVersion& version, const std::string& layer) {
  Layer found;
  for (const PartitionInfo& partition : version.partitions(layer)) {
    found[partition.name] = version.get(layer, partition.name).value();
  }
  return found;
}

/// Commits a version in which `layer` holds just `wanted`.
inline CatalogVersion publish(Catalog& catalog, const std::string& layer, const Layer& wanted) {
  const CatalogVersion base = catalog.latest();
  Commit commit = catalog.begin(base);
  for (const PartitionInfo& old : base.partitions(layer)) {
    if (!wanted.contains(old.name)) commit.erase(layer, old.name);
  }
  for (const auto& [name, payload] : wanted) commit.put(layer, name, payload);
  return commit.finish();
}

/// The message of the Error with that code that `call` throws, or what it did instead.
inline std::string refusal(ErrorCode code, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code() == code ? error.what() : "an error with another code";
  }
  return "no error";
}

/// Bytes that differ for each seed.
inline std::string noise(std::size_t size, std::uint64_t seed) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<char>(seed >> 56);
  }
  return bytes;
}

}  // namespace weir::test
