#include "catalog/store/verify.hpp"

#include <fmt/core.h>

#include <map>

#include "catalog/store/file.hpp"
#include "catalog/store/tables.hpp"
#include "weir/catalog.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

/// Checks one state of the file, going on past each fault.
class Verifier {
 public:
  explicit Verifier(store::Connection& connection) : connection_(connection) {}

  std::vector<std::string> faults() && {
    attempt([&] { check_pages(); });
    attempt([&] { check_schema(); });
    attempt([&] { check_entries(); });
    attempt([&] { check_versions(); });
    attempt([&] { check_writes(); });
    attempt([&] { check_uses(); });
    return std::move(faults_);
  }

 private:
  template <class Check>
  void attempt(Check check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDamaged) throw;
      faults_.emplace_back(error.what());
    }
  }

  void check_pages() {
    for (store::Rows rows = connection_.query("PRAGMA integrity_check"); rows.next();) {
      if (rows.bytes(0) != "ok") attempt([&] { connection_.damaged(rows.bytes(0)); });
    }
  }

  void check_schema() {
    const std::string_view schema = store::kSchema.text;
    std::int64_t missing = 0;
    for (std::size_t at = 0; (at = schema.find("CREATE", at + 1)) != std::string_view::npos;) {
      const std::string_view statement = schema.substr(at, schema.find(';', at) - at);
      missing += connection_.integer(
          "SELECT count(*) = 0 FROM sqlite_master WHERE CAST(sql AS BLOB) = ?", statement);
    }
    if (missing != 0) connection_.damaged("its tables are not declared as weir declares them");
  }

  /// By digest, so that a payload is read once however many entries use it.
  void check_entries() {
    std::optional<store::Digest> intact;
    store::Rows rows = connection_.query("SELECT * FROM partitions ORDER BY digest");
    while (rows.next()) {
      attempt([&] {
        const store::Entry entry = store::read_entry(connection_, rows);
        steps_[entry.since] += entry.checksum();
        steps_[entry.until] -= entry.checksum();
        if (intact == entry.digest) return;
        store::read_payload(connection_, entry);
        intact = entry.digest;
      });
    }
  }

  void check_versions() {
    std::uint64_t contents = 0;
    auto step = steps_.begin();
    store::Rows rows = connection_.query("SELECT * FROM versions ORDER BY number");
    while (rows.next()) {
      attempt([&] {
        const store::StoredVersion version = store::read_version(connection_, rows);
        for (; step != steps_.end() && step->first <= version.info.number; ++step) {
          contents += step->second;
        }
        if (contents == version.contents) return;
        connection_.damaged(fmt::format(
            "version {} does not hold the partitions that were committed", version.info.number));
      });
    }
    if (step != steps_.end() && step->first != store::kForever) {
      connection_.damaged(
          fmt::format("a partition refers to version {}, which was never committed", step->first));
    }
  }

  /// A write that is not listed would be left out of the changes between versions.
  void check_writes() {
    if (connection_.integer(
            "SELECT (SELECT count(*) FROM writes) != (SELECT count(*) FROM partitions) OR EXISTS "
            "(SELECT layer, since, name FROM partitions EXCEPT SELECT * FROM writes)") != 0) {
      connection_.damaged("its list of writes does not match its partitions");
    }
  }

  /// A count that is too low would let remove() take a payload that is still needed.
  void check_uses() {
    const std::int64_t miscounted = connection_.integer(
        "SELECT count(*) FROM (SELECT 1 FROM "
        "(SELECT digest, uses FROM payloads UNION ALL SELECT digest, -1 FROM partitions) "
        "GROUP BY digest HAVING total(uses) != 0)");
    if (miscounted != 0) {
      connection_.damaged(fmt::format("the uses of {} payloads are miscounted", miscounted));
    }
    if (connection_.integer(
            "SELECT (SELECT total(chunks) FROM payloads) != (SELECT count(*) FROM chunks)") != 0) {
      connection_.damaged("its chunks are not those of its payloads");
    }
  }

  store::Connection& connection_;
  std::vector<std::string> faults_;
  /// What each version adds to the sum of its entries' checksums.
  std::map<VersionNumber, std::uint64_t> steps_;
};

}  // namespace

std::vector<std::string> store::find_faults(Connection& connection) {
  return Verifier(connection).faults();
}

std::vector<std::string> Catalog::verify() const {
  const store::Lease read(*file_, store::Access::kRead);
  read->run("PRAGMA shrink_memory");  // What counts is the disk, not pages that were read earlier.
  return store::find_faults(*read);
}

}  // namespace weir
