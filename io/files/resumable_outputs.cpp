#include "io/files/resumable_outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "support/hash.hpp"

namespace weir::io {
namespace {

/// Zero if the file cannot be read so far.
std::uint64_t hash_of_tail(const std::string& path, std::uint64_t end) {
  std::array<char, 4096> tail{};
  const std::size_t size = std::min<std::uint64_t>(end, tail.size());
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  const ssize_t count = pread(descriptor, tail.data(), size, static_cast<off_t>(end - size));
  close(descriptor);
  return std::cmp_equal(count, size) ? hash_bytes({tail.data(), size}) : 0;
}

std::uint64_t regular_size_or_zero(const std::string& path) {
  struct stat status{};
  const bool is_regular = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  return is_regular ? static_cast<std::uint64_t>(status.st_size) : 0;
}

/// Why the file cannot go on from the record; empty if it can.
std::string find_change(const OutputFile& file, const OutputWritten& record,
                        const std::string& header) {
  if (file.size() < record.bytes) {
    return fmt::format("it is shorter than the snapshot recorded, with {} of {}", file.size(),
                       counted(record.bytes, "byte"));
  }
  if (record.tail_hash != 0 && hash_of_tail(file.name(), record.bytes) != record.tail_hash) {
    return "it has changed since the snapshot";
  }
  return header == record.header ? "" : "it has other columns or another format than this run's";
}

}  // namespace

void follow_move(std::vector<OutputWritten>& outputs, const std::string& from,
                 const std::string& to) {
  if (from == to) return;
  for (OutputWritten& output : outputs) {
    if (!output.path.starts_with(from)) continue;
    std::string moved = to + output.path.substr(from.size());
    if (regular_size_or_zero(moved) > 0) output.path = std::move(moved);
  }
}

const OutputWritten* ResumableOutputs::find(const std::string& path) const {
  const std::uint64_t size = regular_size_or_zero(path);
  const OutputWritten* by_text = nullptr;
  const OutputWritten* by_path = nullptr;
  for (const OutputWritten& record : written_) {
    // A header alone would be taken for the start of every file that has it.
    const std::uint64_t to_beat = by_text != nullptr ? by_text->bytes : record.header.size();
    if (record.bytes > to_beat && record.bytes <= size && record.tail_hash != 0 &&
        hash_of_tail(path, record.bytes) == record.tail_hash) {
      by_text = &record;
    }
    if (record.path == path) by_path = &record;
  }
  const bool has_more =
      by_text != nullptr && (by_path == nullptr || by_text->bytes > by_path->bytes);
  return has_more ? by_text : by_path;
}

bool ResumableOutputs::accepts(const std::string& path, const std::string& header) const {
  const OutputWritten* const record = find(absolute_path(path));
  return record == nullptr || record->header == header || regular_size_or_zero(path) == 0;
}

void ResumableOutputs::begin(OutputFile& file, const std::string& header) {
  if (!file.is_regular()) return file.begin(header);
  const std::string path = absolute_path(file.name());
  const OutputWritten* const record = find(path);
  const std::string change = record != nullptr ? find_change(file, *record, header) : "";
  if (record != nullptr && change.empty()) {
    file.go_on_after(record->bytes, header, notes_);
  } else if (overwrites_ || file.size() == 0) {
    file.begin(header);
  } else if (record == nullptr || file.size() <= header.size()) {  // It was rotated.
    file.go_on_after(0, header, notes_);
  } else {
    throw run_failure(fmt::format(
        "cannot continue {}: {}; put it back, go further back with --from-version, or move it away "
        "to begin another",
        file.name(), change));
  }
  // The original of a copy stays known.
  const std::string old_path =
      record != nullptr && regular_size_or_zero(record->path) == 0 ? record->path : path;
  std::erase_if(written_, [&](const OutputWritten& other) {
    return other.path == path || other.path == old_path;
  });
  open_.emplace_back(&file, OutputWritten{path, header});
}

std::vector<OutputWritten> ResumableOutputs::flush() {
  std::vector<OutputWritten> all = written_;
  for (const auto& [file, record] : open_) {
    file->write({});
    const std::uint64_t bytes = file->position();
    all.push_back({record.path, record.header, bytes, hash_of_tail(record.path, bytes)});
  }
  return all;
}

std::vector<OutputFile*> ResumableOutputs::files() const {
  std::vector<OutputFile*> all;
  all.reserve(open_.size());
  for (const auto& [file, record] : open_) all.push_back(file);
  return all;
}

}  // namespace weir::io
