#include "tools/read/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "tools/io/failure.hpp"
#include "tools/io/signals.hpp"

namespace weir::tools {
namespace {

using namespace std::literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlank = " \t\r\n";

/// What a file is and what to do about it, if it is not text that can be read.
std::string_view foreign_kind(std::string_view start) {
  constexpr std::string_view kWide = "UTF-16 or UTF-32; save it as UTF-8";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kSignatures{{
      {"\xFF\xFE", kWide},
      {"\xFE\xFF", kWide},
      {"\x1F\x8B", "compressed with gzip; pipe it through zcat"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat"},
      {"\xFD\x37zXZ", "compressed with xz; pipe it through xzcat"},
      {"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
      {"PK\x03\x04", "a ZIP archive or a workbook; save the table as CSV"},
      {"\xD0\xCF\x11\xE0", "a workbook; save the table as CSV"},
      {"PAR1\x15", "Parquet; save the table as CSV"},
  }};
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) return kind;
  }
  const bool has_zero = start.substr(0, 8).find('\0') != std::string_view::npos;
  return has_zero ? "binary, or UTF-16; save it as UTF-8 text" : ""sv;
}

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlank), text.size()));
}

}  // namespace

std::string line_too_long(std::size_t line_bytes) {
  return fmt::format(
      "the row is longer than the limit line_bytes ({}); look for a quote that is not closed, or "
      "raise it with --limit line_bytes=N",
      line_bytes);
}

Input::Input(const std::string& path, const ReadOptions& options, Syntax::Kind bare_value)
    : source_(path), line_bytes_(options.line_bytes) {
  Opening opening;
  for (;;) {
    gather(std::max(kBlockBytes, 2 * pending_.size()));
    check_encoding();
    opening = recognise(options, bare_value);
    if (!opening.fault.empty()) {
      line_ +=
          count_line_ends(pending_.view().substr(0, pending_.view().find_first_not_of(kBlank)));
      refuse(opening.fault);
    }
    const bool is_csv = opening.syntax.kind == Syntax::kCsv;
    cutter_ = RecordCutter(is_csv ? std::string(1, opening.syntax.delimiter) : "");
    const std::string_view rows = pending_.view().substr(opening.preamble_bytes);
    const std::size_t whole = ended() ? rows.size() : RecordCutter(cutter_).cut(rows);
    has_rows_ = cursor(opening.syntax, rows.substr(0, whole))->next() != nullptr;
    if (has_rows_ || ended() || interrupted()) break;
    if (rows.size() > std::max(kBlockBytes, line_bytes_ + 2)) {
      line_ += count_line_ends(pending_.view().substr(0, opening.preamble_bytes + whole));
      refuse(line_too_long(line_bytes_));
    }
  }
  syntax_ = std::move(opening.syntax);
  line_ += count_line_ends(pending_.view().substr(0, opening.preamble_bytes));
  pending_.drop_front(opening.preamble_bytes);
  whole_ = cutter_.cut(pending_.view());
  // A last row without a line end belongs to the sample too.
  if (ended()) {
    RecordCutter last = cutter_;
    if (last.cut(pending_.view().substr(whole_)) == 0 && !last.in_quotes())
      whole_ = pending_.size();
  }
}

// A moment's patience lets `cat file |` give the same sample as the file itself.
void Input::gather(std::size_t size) {
  constexpr auto kPatience = 50ms;
  if (!source_.wait()) return;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (auto left = kPatience; left > 0ms && source_.wait(left);) {
    source_.read(pending_, size);
    if (ended() || pending_.size() >= size) return;
    left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  }
}

void Input::check_encoding() {
  if (const std::string_view kind = foreign_kind(pending_.view()); !kind.empty()) {
    throw run_failure(fmt::format("{} is {}", name(), kind));
  }
  if (pending_.view().starts_with(kByteOrderMark)) pending_.drop_front(kByteOrderMark.size());
}

Opening Input::recognise(const ReadOptions& options, Syntax::Kind bare_value) const {
  const std::string_view text = pending_.view();
  const std::string_view start = after_blanks(text);
  if (!options.format && start.starts_with('[') &&
      after_blanks(start.substr(1)).find_first_of("{[]") == 0) {
    return {.fault =
                "this is a JSON array, and JSON Lines have one object on each line; "
                "convert it with jq -c '.[]'"};
  }
  const auto whole = [&](const std::string& delimiters) {
    return ended() ? text : text.substr(0, RecordCutter(delimiters).cut(text));
  };
  if (options.format ? options.format == Format::kJsonLines : start.starts_with('{')) {
    return open_json_lines(whole(""), bare_value);
  }
  const std::string delimiters =
      options.delimiter ? std::string(1, *options.delimiter) : std::string(kDelimiters);
  return open_csv(whole(delimiters), delimiters);
}

bool Input::find_records() {
  while (whole_ == 0) {
    const std::size_t before = pending_.size();
    source_.read(pending_, before < kBlockBytes ? kBlockBytes : before + kBlockBytes);
    const bool grew = pending_.size() > before;
    if (!pending_.empty() && std::exchange(after_cr_, false) && pending_.view()[0] == '\n') {
      pending_.drop_front(1);
    }
    whole_ = cutter_.cut(pending_.view());
    if (whole_ > 0) break;
    if (pending_.size() > line_bytes_) refuse(line_too_long(line_bytes_));
    if (ended()) {
      // Never a row to skip: it would take the rest of the file with it.
      if (cutter_.in_quotes()) refuse("a quote in this row is never closed");
      whole_ = pending_.size();
    }
    if (!grew) break;
  }
  return whole_ > 0;
}

bool Input::wait() {
  while (!find_records()) {
    if (ended() || !source_.wait()) return false;
  }
  return true;
}

std::uint64_t Input::take(Buffer& text) {
  if (!find_records()) return 0;
  std::swap(text, pending_);
  pending_.clear();
  pending_.append(text.view().substr(whole_));
  text.truncate(std::exchange(whole_, 0));
  after_cr_ = text.view().ends_with('\r');
  return std::exchange(line_, line_ + count_line_ends(text.view()));
}

void Input::refuse(std::string_view cause) const {
  throw run_failure(fmt::format("{}, line {}: {}", name(), line_, cause));
}

}  // namespace weir::tools
