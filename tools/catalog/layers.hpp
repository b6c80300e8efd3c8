#pragma once

// What the catalog commands share.

#include <cstddef>
#include <string>

#include "io/failure.hpp"
#include "tools/command/command.hpp"
#include "weir/catalog.hpp"

namespace weir::tools {

void add_publish(Command& catalog);

struct ChangeCounts {
  std::size_t added = 0;
  std::size_t changed = 0;
  std::size_t deleted = 0;

  void add(const CatalogVersion& before, const CatalogVersion& after, const std::string& layer);
  /// "2 added, 1 changed, 0 deleted".
  [[nodiscard]] std::string describe() const;
};

[[nodiscard]] bool has_layer(const CatalogVersion& version, const std::string& layer);
[[nodiscard]] io::Failure no_such_layer(io::ExitStatus status, const Catalog& catalog,
                                        const CatalogVersion& version, const std::string& layer);

/// Throws if a command may not write a layer of that name.
void require_writable(const std::string& layer);

/// Whether both paths lead to one file that exists.
[[nodiscard]] bool same_file(const std::string& a, const std::string& b);

/// Says on standard error what became of a layer. `after` is `before` if no version was made.
void tell_outcome(const Catalog& catalog, const CatalogVersion& before, const CatalogVersion& after,
                  const std::string& layer, const std::string& remark = "");

}  // namespace weir::tools
