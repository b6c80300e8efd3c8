#pragma once

#include <string>

namespace weir::store {

/// SQLite applies a -wal file to whatever database has its name, so a copy that is restored beside
/// the log of a killed process would be undone or ruined. Call this before connecting. It throws
/// kDamaged, and changes nothing, if the file is sound alone and the log does not follow from it.
///
/// `path` is absolute, `uri` opens it, and `name` is for messages.
void check_leftover_log(const std::string& path, const std::string& uri, const std::string& name);

}  // namespace weir::store
