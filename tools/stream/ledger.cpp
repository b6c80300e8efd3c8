#include "tools/stream/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

/// Equal for inputs whose records can share a file.
std::string signature(const Binding& input) {
  const Syntax& syntax = input.syntax;
  return fmt::format("{} {}{}{}", input.options.port.value_or(0), static_cast<int>(syntax.kind),
                     syntax.delimiter, syntax.header);
}

}  // namespace

void Ledger::add(const Block& block, std::size_t rows) {
  rows_ += rows;
  add_rejected(block);
  for (std::size_t port = 0; port < block.ports.size(); ++port) add_gaps(block, port, rows);
}

void Ledger::add_rejected(const Block& block) {
  for (const auto& [record, reason] : block.rejected) {
    const bool malformed = reason == Reject::kMalformed;
    if (reason != Reject::kLate && reason != Reject::kMissingKey) ++rows_;  // It was never offered.
    const auto index = static_cast<std::size_t>(reason);
    if (skipped_[index]++ == 0) {
      first_skipped_[index] = malformed ? block.first_malformed : block.place(record);
    }
  }
}

void Ledger::add_gaps(const Block& block, std::size_t port, std::size_t most_rows) {
  const PortRows& rows = block.ports[port];
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    const ColumnLayout& column = block.binding->layout.ports[port].columns[i];
    const std::span<const std::uint8_t> all = rows.columns[i].present;
    const auto present = all.first(std::min(all.size(), most_rows));
    const auto first = std::ranges::find(present, 0);
    if (first == present.end() || column.use.key) continue;

    Gaps& gaps = gaps_[{port, i}];
    if (gaps.count == 0) {
      gaps.column = shown(column.name) + (port > 0 ? fmt::format(" of port i{}", port + 1) : "");
      gaps.first = block.place(rows.records[static_cast<std::size_t>(first - present.begin())]);
    }
    gaps.count += static_cast<std::uint64_t>(std::count(first, present.end(), 0));
  }
}

std::uint64_t Ledger::missing_cells() const noexcept {
  std::uint64_t count = 0;
  for (const auto& [column, gaps] : gaps_) count += gaps.count;
  return count;
}

void Ledger::report() const {
  constexpr std::array<std::string_view, kRejectKinds> kNouns{"late row", "row", "row", "bad row",
                                                              "row"};
  constexpr std::array<std::string_view, kRejectKinds> kLacks{
      "", " without a key", " without a time", "", " that the state already covers"};
  for (std::size_t i = 0; i < kRejectKinds; ++i) {
    if (skipped_[i] == 0) continue;
    tell(fmt::format("skipped {}{} of {}; the first is at {}", counted(skipped_[i], kNouns[i]),
                     kLacks[i], counted(rows_, "row"), first_skipped_[i]));
  }
  if (skipped_[static_cast<std::size_t>(Reject::kLate)] > rows_ / 2) {
    tell("most rows were late: sort the input by time, oldest first, or see --order");
  }
  for (const auto& [column, gaps] : gaps_) {
    tell(fmt::format("{} in {}; the first is at {}", counted(gaps.count, "missing cell"),
                     gaps.column, gaps.first));
  }
}

RejectsFile::RejectsFile(std::string path, FilesInUse& files, KeptOutputs& kept)
    : path_(std::move(path)),
      files_(files),
      kept_(kept),
      first_(std::make_unique<OutputFile>(path_, files)) {}

void RejectsFile::begin(const Binding& input) { file_for(input); }

OutputFile& RejectsFile::file_for(const Binding& input) {
  const std::string key = signature(input);
  if (const auto found = by_syntax_.find(key); found != by_syntax_.end()) return *found->second;

  const std::string header = input.syntax.header.empty() ? "" : input.syntax.header + '\n';
  // Nothing can be put beside standard output or a device.
  const bool numbered = path_ != "-" && !path_.starts_with("/dev/");
  std::string path;
  do {
    path = ++paths_used_ > 1 && numbered ? fmt::format("{}.{}", path_, paths_used_) : path_;
  } while (numbered && !kept_.accepts(path, header));
  auto file = paths_used_ == 1 ? std::move(first_) : std::make_unique<OutputFile>(path, files_);
  if (path != path_)
    tell(fmt::format("{} has another layout or port, so its rejects go to {}", input.name, path));
  kept_.begin(*file, header);
  return *by_syntax_.emplace(key, std::move(file)).first->second;
}

void RejectsFile::add(const Block& block) {
  if (block.rejected.empty()) return;
  Buffer lines;
  for (const auto& [record, reason] : block.rejected) {
    lines.append(block.text.view().substr(record.offset, record.size));
    lines.append('\n');
  }
  file_for(*block.binding).write(lines.view());
}

void RejectsFile::finish() {
  for (const auto& [key, file] : by_syntax_) file->finish();
}

}  // namespace weir::tools
