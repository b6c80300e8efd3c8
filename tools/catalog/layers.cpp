#include "tools/catalog/layers.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "io/files/output_file.hpp"
#include "io/text/names.hpp"
#include "tools/command/console.hpp"

namespace weir::tools {

void ChangeCounts::add(const CatalogVersion& before, const CatalogVersion& after,
                       const std::string& layer) {
  for (const PartitionChange& change : after.changes_from(before, layer)) {
    added += change.kind == ChangeKind::kAdded ? 1 : 0;
    changed += change.kind == ChangeKind::kChanged ? 1 : 0;
    deleted += change.kind == ChangeKind::kDeleted ? 1 : 0;
  }
}

std::string ChangeCounts::describe() const {
  return fmt::format("{} added, {} changed, {} deleted", added, changed, deleted);
}

bool has_layer(const CatalogVersion& version, const std::string& layer) {
  return version.partitioning(layer) || !version.partitions(layer).empty();
}

io::Failure no_such_layer(io::ExitStatus status, const Catalog& catalog,
                          const CatalogVersion& version, const std::string& layer) {
  const std::vector<std::string> layers = version.layers();
  return {status,
          fmt::format("{} has no layer {}{}{} (it has {})", catalog.path(), io::shown(layer),
                      version.number() ? fmt::format(" at version {}", *version.number()) : "",
                      io::suggestion(layer, layers), layers.empty() ? "none" : io::listed(layers))};
}

void require_writable(const std::string& layer) {
  if (layer.empty()) throw io::usage_failure("the name of the layer is empty");
  if (layer.starts_with("weir.")) {
    throw io::usage_failure("layers whose names begin with 'weir.' are weir's own");
  }
}

bool same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void tell_outcome(const Catalog& catalog, const CatalogVersion& before, const CatalogVersion& after,
                  const std::string& layer, const std::string& remark) {
  if (after.number() == before.number()) {
    tell(fmt::format("{}: nothing changed, so there is no new version", catalog.path()));
    return;
  }
  ChangeCounts counts;
  counts.add(before, after, layer);
  tell(fmt::format("{}, version {}: partitions {}{}", catalog.path(), *after.number(),
                   counts.describe(), remark));
}

}  // namespace weir::tools
