#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/engine.hpp"
#include "weir/pipe.hpp"
#include "weir/runtime.hpp"

namespace weir {

/// Counters in Prometheus's text format, for the user's own endpoint or a file; docs/metrics.md
/// lists them. Make a new one for each scrape:
///
///     weir::Metrics metrics;
///     metrics.add(runtime.counters(), {{"job", "bands"}});
///     metrics.add(runtime.hot_keys());
///     respond(metrics.text());
///
/// Labels tell several Runtimes or Pipes apart; figures that have the same labels are summed.
/// A label's value may be any bytes. Its name must be letters, digits and _, and none that weir
/// gives the same metric, or add() throws an Error (kUsage).
///
/// Thread safety: one thread at a time.
class Metrics {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;

  void add(const Counters& engine, const Labels& labels = {});
  void add(const RuntimeCounters& runtime, const Labels& labels = {});
  void add(std::span<const HotKey> keys, const Labels& labels = {});
  void add(std::span<const RulesetCounters> pipe, const Labels& labels = {});
  /// Rows that the caller turned away before a push, such as those it could not parse. If a
  /// program's counters have been added, they count as offered too.
  void add_skipped(std::string_view reason, std::uint64_t rows, const Labels& labels = {});

  /// Its content type is "text/plain; version=0.0.4".
  [[nodiscard]] std::string text() const;

 private:
  class Source;

  struct Family {
    std::string_view help;
    std::map<std::string, double> samples;  // By their labels, as written.
  };

  std::map<std::string_view, Family> families_;
};

}  // namespace weir
