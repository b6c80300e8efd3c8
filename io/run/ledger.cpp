#include "io/run/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text/names.hpp"

namespace weir::io {

void Ledger::add(const RowBlock& block, const SkipCounts& by_program) {
  rows_ += block.size() + block.rejected.size() - total(by_program);
  for (const Rejected& row : block.rejected) {
    add_skipped(block, row);
    ++withheld_[static_cast<std::size_t>(row.reason)];
  }
  for (std::size_t i = 0; i < kRejectKinds; ++i) withheld_[i] -= by_program[i];
  if (ports_.empty()) return;
  for (const Stretch& stretch : block.stretches) add_gaps(block, stretch);
}

void Ledger::add_skipped(const RowBlock& block, Rejected row) {
  const auto index = static_cast<std::size_t>(row.reason);
  if (skipped_[index]++ > 0) return;
  first_skipped_[index] =
      row.reason == Reject::kMalformed ? block.first_malformed : block.place(row.record);
  // A live feed may not end for days.
  if (row.reason == Reject::kLate && block.is_live) {
    notes_(first_skipped_[index] + ": this row is late, and is skipped; any more will be counted");
  }
}

void Ledger::add_gaps(const RowBlock& block, const Stretch& stretch) {
  const PortRows& rows = block.ports[stretch.port];
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    if (rows.columns[i].present.empty()) continue;
    const ColumnLayout& column = ports_[stretch.port].columns[i];
    const auto present = std::span(rows.columns[i].present).subspan(stretch.first, stretch.count);
    const auto first = std::ranges::find(present, 0);
    if (first == present.end() || column.use.key) continue;

    Gaps& gaps = gaps_[{stretch.port, i}];
    if (gaps.count == 0) {
      gaps.column = shown(column.name);
      if (stretch.port > 0) gaps.column += fmt::format(" of port i{}", stretch.port + 1);
      const auto row = stretch.first + static_cast<std::size_t>(first - present.begin());
      gaps.first = block.place(rows.records[row]);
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
    notes_(fmt::format("skipped {}{} of {}; the first is at {}", counted(skipped_[i], kNouns[i]),
                       kLacks[i], counted(rows_, "row"), first_skipped_[i]));
  }
  if (skipped_[static_cast<std::size_t>(Reject::kLate)] > rows_ / 2) {
    notes_("most rows were late; --sort puts them in order first");
  }
  for (const auto& [column, gaps] : gaps_) {
    notes_(fmt::format("{} in {}; the first is at {}", counted(gaps.count, "missing cell"),
                       gaps.column, gaps.first));
  }
}

RejectsFile::RejectsFile(std::string path, FilesInUse& files, ResumableOutputs& kept, Notes notes)
    : path_(std::move(path)),
      files_(files),
      kept_(kept),
      notes_(std::move(notes)),
      first_(std::make_unique<OutputFile>(path_, files)) {}

void RejectsFile::begin(const Origin& input) { file_for(input); }

OutputFile& RejectsFile::file_for(const Origin& input) {
  const std::string key = input.dialect + input.heading;
  if (const auto found = by_syntax_.find(key); found != by_syntax_.end()) return *found->second;

  const std::string& header = input.heading;
  // Nothing can be put beside standard output or a device.
  const bool numbered = path_ != "-" && !path_.starts_with("/dev/");
  std::string path;
  do {
    path = ++paths_used_ > 1 && numbered ? fmt::format("{}.{}", path_, paths_used_) : path_;
  } while (numbered && !kept_.accepts(path, header));
  auto file = paths_used_ == 1 ? std::move(first_) : std::make_unique<OutputFile>(path, files_);
  if (path != path_)
    notes_(fmt::format("{} has another layout or port, so its rejects go to {}", input.name, path));
  kept_.begin(*file, header);
  return *by_syntax_.emplace(key, std::move(file)).first->second;
}

void RejectsFile::add(const RowBlock& block, std::span<const Rejected> rows) {
  Buffer lines;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    lines.append(block.text_of(rows[i].record));
    lines.append('\n');
    const Origin& input = block.origin_of(rows[i].record);
    if (i + 1 < rows.size() && &block.origin_of(rows[i + 1].record) == &input) continue;
    file_for(input).write(lines.view());
    lines.clear();
  }
}

void RejectsFile::finish() {
  for (const auto& [key, file] : by_syntax_) file->finish();
}

}  // namespace weir::io
