#include "io/state/recognise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "io/failure.hpp"

namespace weir::io {
namespace {

/// One pass over the file, which ends as soon as none of `candidates` is left. They are by length.
const InputRead* longest_match(Input& probe, std::span<const InputRead* const> candidates) {
  const InputRead* match = nullptr;
  try {
    for (const InputRead* const candidate : candidates) {
      const Bookmark& end = candidate->end;
      if (end.bytes >= Bookmark::kHeadBytes) {
        if (!probe.skip_to(Bookmark::kHeadBytes)) break;
        if (probe.bookmark().head != end.head) continue;
      }
      if (!probe.skip_to(end.bytes)) break;
      if (probe.bookmark().digest == end.digest) match = candidate;
    }
  } catch (const Failure&) {
    return match;  // The run will meet it too, and report it after the earlier rows' results.
  }
  return match;
}

}  // namespace

std::optional<std::size_t> skip_known_text(std::unique_ptr<Input>& input,
                                           const ReadOptions& options,
                                           std::span<const InputRead> known, bool needs_name) {
  std::vector<const InputRead*> candidates;
  for (const InputRead& read : known) {
    if (read.port == options.port.value_or(0) && (!needs_name || read.name == input->name()))
      candidates.push_back(&read);
  }
  if (candidates.empty() || !regular_size(input->path())) return {};
  std::ranges::sort(candidates, {},
                    [](const InputRead* read) { return std::pair(read->end.bytes, read); });

  ReadOptions again = options;
  again.notes = {};
  again.growing = false;
  auto probe = std::make_unique<Input>(input->path(), again, input->syntax().kind);
  const InputRead* const match = longest_match(*probe, candidates);
  if (match != nullptr && probe->bookmark().bytes == match->end.bytes && !options.growing) {
    input = std::move(probe);
  } else if (match != nullptr) {
    input->skip_to(match->end.bytes);
  }
  if (match == nullptr) return {};

  if (match->end.mid_line && input->continues_line()) {
    throw run_failure(
        fmt::format("{}, line {}: this line was read as a row before it was complete; go back with "
                    "--from-version, and give --growing for a file that is still being written",
                    input->name(), match->end.lines));
  }
  return static_cast<std::size_t>(match - known.data());
}

}  // namespace weir::io
