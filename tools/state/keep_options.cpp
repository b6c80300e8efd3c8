#include "tools/state/keep_options.hpp"

#include <fmt/core.h>

namespace weir::tools {

void add_keeping(Command& command, KeepOptions& options, ReadOptions& read) {
  command.section("Keeping state");
  const Option state = command.text(
      "--state", "CATALOG", "Go on from its last snapshot, and add this run's", options.catalog);
  command
      .duration("--snapshot-every", "By the wall clock, besides one at the end (default: 5s)",
                options.every)
      .needs(state);
  command
      .count("--keep-snapshots", fmt::format("Besides each run's last (default: {})", options.keep),
             options.keep, 1)
      .needs(state);
  command
      .count("--keep-runs", "Keep the last versions of only so many runs (default: all)",
             options.keep_runs, 1)
      .needs(state);
  command.version("--from-version", "Go on from this version, not the last", options.from_version)
      .needs(state);
  command
      .choice<OnOverlap>(
          "--overlap", "For a new input's rows that the state covers (default: stop)",
          {{"stop", OnOverlap::kStop}, {"skip", OnOverlap::kSkip}, {"allow", OnOverlap::kAllow}},
          options.overlap)
      .needs(state);
  command
      .flag("--allow-changes", "Let operators that have changed start afresh",
            options.allow_changes)
      .needs(state);
  command.flag("--overwrite", "Replace outputs that the state cannot go on with", options.overwrite)
      .needs(state);
  command.flag("--final", "No input will follow this: close all bars", options.is_final)
      .needs(state);
  command.flag("--growing", "The files are still being written, and a later run will go on",
               read.growing);
}

}  // namespace weir::tools
