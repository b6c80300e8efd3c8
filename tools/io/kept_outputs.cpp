#include "tools/io/kept_outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/hash.hpp"
#include "tools/io/failure.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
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

void check_unchanged(const OutputFile& file, const OutputWritten& record,
                     const std::string& header) {
  const auto refusal = [&](const std::string& cause) {
    return run_failure(fmt::format("cannot continue {}: {}", file.name(), cause));
  };
  constexpr std::string_view kRemedy = "put it back, or write to another file";
  if (file.size() < record.bytes) {
    throw refusal(fmt::format("it is shorter than the snapshot recorded, with {} of {}; {}",
                              file.size(), counted(record.bytes, "byte"), kRemedy));
  }
  if (record.tail_hash != 0 && hash_of_tail(record.path, record.bytes) != record.tail_hash) {
    throw refusal(fmt::format("it has changed since the snapshot; {}", kRemedy));
  }
  if (header != record.header) {
    throw refusal("it has other columns or another format than this run's; write to another file");
  }
}

}  // namespace

bool KeptOutputs::accepts(const std::string& path, const std::string& header) const {
  const auto record = std::ranges::find(written_, absolute_path(path), &OutputWritten::path);
  return record == written_.end() || record->header == header;
}

void KeptOutputs::begin(OutputFile& file, const std::string& header) {
  if (!file.is_regular()) return file.write(header);
  const std::string path = absolute_path(file.name());
  const auto record = std::ranges::find(written_, path, &OutputWritten::path);
  if (record == written_.end()) {
    file.write(header);
  } else {
    check_unchanged(file, *record, header);
    file.continue_at(record->bytes);
    written_.erase(record);
  }
  open_.emplace_back(&file, OutputWritten{path, header});
}

std::vector<OutputWritten> KeptOutputs::written() const {
  std::vector<OutputWritten> all = written_;
  for (const auto& [file, record] : open_) {
    const std::uint64_t bytes = file->size();
    all.push_back({record.path, record.header, bytes, hash_of_tail(record.path, bytes)});
  }
  return all;
}

std::vector<const OutputFile*> KeptOutputs::files() const {
  std::vector<const OutputFile*> all;
  all.reserve(open_.size());
  for (const auto& [file, record] : open_) all.push_back(file);
  return all;
}

}  // namespace weir::tools
