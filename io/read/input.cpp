#include "io/read/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "io/read/marks.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

using namespace std::literals;

constexpr std::string_view kBlank = " \t\r\n";

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlank), text.size()));
}

/// Without the comments or the Markdown fence at its start.
std::string_view after_comments(std::string_view text) {
  text = after_blanks(text);
  while (text.starts_with("//") || text.starts_with('#') || text.starts_with("```")) {
    text = after_blanks(text.substr(std::min(text.find_first_of("\r\n"), text.size())));
  }
  return text;
}

const char* lines_hint(const ReadOptions& options) {
  return options.depth == Depth::kRecords ? " (--input-format lines sends every line as it is)"
                                          : "";
}

}  // namespace

std::string line_too_long(std::size_t line_bytes) {
  return fmt::format(
      "the row is longer than the limit line_bytes ({}); look for a quote that is not closed, or "
      "raise it with --limit line_bytes=N",
      line_bytes);
}

Input::Input(const std::string& path, const ReadOptions& options, Syntax::Kind bare_value)
    : path_(path),
      source_(path, options.encoding, options.stop),
      line_bytes_(options.line_bytes),
      growing_(options.growing),
      notes_(options.notes),
      stop_(options.stop),
      is_live_(!regular_size(path)) {
  if (options.format == Format::kLines && options.depth != Depth::kRecords) {
    throw usage_failure(
        "--input-format lines gives no times or columns; it is for `weir replay --rate` without a "
        "program or --retime");
  }
  Opening opening;
  for (;;) {
    gather(std::max(options.sample_bytes, 2 * pending_.size()));
    opening = recognise(options, bare_value);
    // What comes before the damage may be only titles, and would give a misleading error.
    if (damaged() && (!opening.fault.empty() || opening.may_be_all_heading)) {
      line_ += count_line_ends(pending_.view());
      refuse(source_.fault());
    }
    if (!opening.fault.empty()) {
      line_ +=
          count_line_ends(pending_.view().substr(0, pending_.view().find_first_not_of(kBlank)));
      refuse(opening.fault + lines_hint(options));
    }
    const bool is_csv = opening.syntax.kind == Syntax::kCsv;
    cutter_ = RecordCutter(is_csv ? std::string(1, opening.syntax.delimiter) : "");
    const std::string_view rows = pending_.view().substr(opening.preamble_bytes);
    const std::size_t whole = ends_whole() ? rows.size() : RecordCutter(cutter_).cut(rows);
    has_rows_ = cursor(opening.syntax, rows.substr(0, whole))->next() != nullptr;
    if (!has_rows_ && damaged()) {
      line_ += count_line_ends(pending_.view());
      refuse(source_.fault());
    }
    const bool awaits_values = options.awaits_values && options.depth != Depth::kRecords &&
                               !options.has_no_time() && opening.may_be_all_heading &&
                               sample_may_grow();
    if ((has_rows_ && !awaits_values) || ended() || stop_.requested()) break;
    if (rows.size() > std::max(kBlockBytes, line_bytes_ + 2)) {
      line_ += count_line_ends(pending_.view().substr(0, opening.preamble_bytes + whole));
      refuse(line_too_long(line_bytes_));
    }
  }
  syntax_ = std::move(opening.syntax);
  if (options.has_no_time() && syntax_.kind == Syntax::kCsv && syntax_.header.empty()) {
    for (std::size_t i = 0; i < syntax_.names.size(); ++i) syntax_.names[i] = fmt::format("x{}", i);
  }
  remark_on(opening, options);
  if (options.history != nullptr) hasher_.emplace();
  pass(pending_.view().substr(0, opening.preamble_bytes));
  pending_.drop_front(opening.preamble_bytes);
  cut_sample();
  learn_marks(syntax_, sample(), options);
}

void Input::cut_sample() {
  cutter_ = RecordCutter(syntax_.kind == Syntax::kCsv ? std::string(1, syntax_.delimiter) : "");
  whole_ = cutter_.cut(pending_.view());
  // A last row without a line end belongs to the sample too.
  if (ends_whole()) {
    RecordCutter last = cutter_;
    if (last.cut(pending_.view().substr(whole_)) == 0 && !last.in_quotes())
      whole_ = pending_.size();
  }
}

bool Input::sample_may_grow() const noexcept {
  return is_live_ && !ended() && !stop_.requested() && pending_.size() < kSampleBytes;
}

void Input::extend_sample(const std::string& doubt, std::string_view option) {
  if (!source_.wait(1s) && !std::exchange(has_told_of_wait_, true)) {
    notes_(fmt::format("{}: waiting for a row that shows {}; {} would settle it", name(), doubt,
                       option));
  }
  gather(kSampleBytes);
  cut_sample();
}

void Input::remark_on(const Opening& opening, const ReadOptions& options) const {
  const std::string_view text = pending_.view();
  const auto line_at = [&](std::size_t at) { return 1 + count_line_ends(text.substr(0, at)); };
  if (opening.title_bytes > 0) {
    notes_(fmt::format("{}: the table begins at line {}; what is above it is passed by{}", name(),
                       line_at(opening.title_bytes), lines_hint(options)));
  }
  if (options.header_remark && !syntax_.header.empty()) {
    notes_(fmt::format("{}: line {}, {}, is taken as the header, and only --header sends it{}",
                       name(), line_at(opening.preamble_bytes - syntax_.header.size()),
                       shown(syntax_.header), lines_hint(options)));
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

Opening Input::recognise(const ReadOptions& options, Syntax::Kind bare_value) const {
  if (options.format == Format::kLines) return {.syntax = {.kind = Syntax::kLines}};
  const std::string_view text = pending_.view();
  const std::string_view start = after_comments(text);
  if (!options.format && start.starts_with('[') &&
      after_blanks(start.substr(1)).find_first_of("{[]") == 0) {
    return {.fault =
                "this is a JSON array, and JSON Lines have one object on each line; "
                "convert it with jq -c '.[]'"};
  }
  const auto whole = [&](const std::string& delimiters) {
    return ends_whole() ? text : text.substr(0, RecordCutter(delimiters).cut(text));
  };
  if (options.format ? options.format == Format::kJsonLines : start.starts_with('{')) {
    const std::string_view lines = whole("");
    const std::size_t above = std::min(text.size() - start.size(), lines.size());
    const std::size_t comments = start.size() < after_blanks(text).size() ? above : 0;
    Opening opening = open_json_lines(lines.substr(comments), bare_value);
    opening.preamble_bytes = opening.title_bytes = comments;
    return opening;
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
      if (hasher_) hasher_->add("\n");
      pending_.drop_front(1);
    }
    whole_ = cutter_.cut(pending_.view());
    if (whole_ > 0) break;
    if (pending_.size() > line_bytes_) refuse(line_too_long(line_bytes_));
    if (damaged()) refuse(source_.fault());
    if (ends_whole()) {
      // Never a row to skip: it would take the rest of the file with it.
      if (cutter_.in_quotes()) refuse("a quote in this row is never closed");
      whole_ = pending_.size();
    }
    if (!grew) break;
  }
  return whole_ > 0;
}

std::uint64_t Input::first_row_line() const noexcept {
  return line_ + count_line_ends(sample().substr(0, sample().find_first_not_of(kBlank)));
}

bool Input::wait(std::chrono::milliseconds patience) {
  while (!find_records()) {
    if (ended() && !pending_.empty()) {
      std::exchange(notes_,
                    {})(fmt::format("{}, line {} has no end yet, and is not read", name(), line_));
    }
    if (ended()) return false;
    if (!source_.wait(patience) || patience >= 0ms) return !stop_.requested();
  }
  return true;
}

std::uint64_t Input::take(Buffer& text) {
  if (!find_records()) return 0;
  std::swap(text, pending_);
  pending_.clear();
  pending_.append(text.view().substr(whole_));
  text.truncate(std::exchange(whole_, 0));
  const std::uint64_t first_line = line_;
  before_take_ = hasher_;
  pass(text.view());
  return first_line;
}

void Input::pass(std::string_view text) {
  if (hasher_) hasher_->add(text);
  line_ += count_line_ends(text);
  after_cr_ = text.ends_with('\r');
}

bool Input::skip_to(std::uint64_t bytes) {
  while (hasher_->bytes() < bytes && find_records()) {
    const std::size_t count = std::min<std::uint64_t>(whole_, bytes - hasher_->bytes());
    pass(pending_.view().substr(0, count));
    pending_.drop_front(count);
    whole_ -= count;
    // Between a CR and its LF, the line end will be counted again.
    if (whole_ > 0 && std::exchange(after_cr_, false) && pending_.view()[0] == '\n') --line_;
  }
  return hasher_->bytes() >= bytes;
}

bool Input::has_more() {
  return find_records() &&
         (!ended() || !after_blanks(growing_ ? sample() : pending_.view()).empty());
}

bool Input::continues_line() { return find_records() && !is_line_end(pending_.view()[0]); }

std::uint64_t Input::take_stored_bytes() noexcept {
  return source_.stored_bytes() - std::exchange(stored_bytes_, source_.stored_bytes());
}

void Input::refuse(std::string_view cause) const {
  throw run_failure(fmt::format("{}, line {}: {}", name(), line_, cause));
}

}  // namespace weir::io
