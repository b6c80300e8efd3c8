#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/bookmark.hpp"
#include "io/buffer.hpp"
#include "io/files/decoder.hpp"
#include "io/read/lines.hpp"
#include "io/read/options.hpp"
#include "io/read/syntax.hpp"

namespace weir::io {

/// One input, as UTF-8 text cut into blocks of whole records.
class Input {
 public:
  /// Large enough to spread the cost of a hand-over, and small enough to stay in a core's cache.
  static constexpr std::size_t kBlockBytes = std::size_t{128} << 10;

  /// Waits for the first row, and learns the syntax. `bare_value` is as in open_json_lines().
  Input(const std::string& path, const ReadOptions& options, Syntax::Kind bare_value);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] const std::string& name() const noexcept { return source_.name(); }
  [[nodiscard]] const Syntax& syntax() const noexcept { return syntax_; }
  [[nodiscard]] bool has_rows() const noexcept { return has_rows_; }
  /// The first rows, until take() is called: a block's worth, or what a live pipe has given.
  [[nodiscard]] std::string_view sample() const noexcept {
    return pending_.view().substr(0, whole_);
  }

  /// Whether it can be read only once, as a pipe can.
  [[nodiscard]] bool is_live() const noexcept { return is_live_; }
  /// Whether the sample is shorter than a file's would be, only because more has not yet arrived.
  [[nodiscard]] bool sample_may_grow() const noexcept;
  /// Waits for more of it. If that takes long, a note says what is in `doubt`, and the
  /// option that would settle it.
  void extend_sample(const std::string& doubt, std::string_view option);

  /// Where the sample's first row is.
  [[nodiscard]] std::uint64_t first_row_line() const noexcept;

  /// Waits until take() has something, or for `patience` if that is not negative. False at the end,
  /// or after Ctrl-C.
  [[nodiscard]] bool wait(std::chrono::milliseconds patience = std::chrono::milliseconds(-1));

  /// Puts the records that have arrived in `text` and returns the number of their first line, or
  /// returns 0 if there are none. It never waits for a silent input.
  [[nodiscard]] std::uint64_t take(Buffer& text);
  /// How many bytes have been read since the last call, as they are stored.
  [[nodiscard]] std::uint64_t take_stored_bytes() noexcept;

  /// Whether all of it has been read, though perhaps not yet taken.
  [[nodiscard]] bool ended() const noexcept { return source_.ended(); }
  /// Whether all of it has been taken.
  [[nodiscard]] bool exhausted() const noexcept {
    return ended() && whole_ == 0 && (growing_ || pending_.empty());
  }

  // The rest need ReadOptions::history.

  /// The end of what has been taken.
  [[nodiscard]] Bookmark bookmark() const noexcept { return hasher_->bookmark(line_); }
  /// As it was at the start of what the last take() gave.
  [[nodiscard]] const BookmarkHasher& hasher_before_take() const { return *before_take_; }
  /// Passes by a regular file's text until the bookmark has so many bytes. False if it has fewer.
  bool skip_to(std::uint64_t bytes);
  /// Makes it an input without rows.
  void abandon() noexcept { has_rows_ = false; }
  /// For a regular file: whether more than blanks are left, and whether they begin within a line.
  [[nodiscard]] bool has_more();
  [[nodiscard]] bool continues_line();

 private:
  [[nodiscard]] bool damaged() const noexcept {
    return !source_.fault().empty() && !(growing_ && source_.cut_short());
  }
  /// Whether what follows the last line end is a row too.
  [[nodiscard]] bool ends_whole() const noexcept { return ended() && !growing_ && !damaged(); }

  void remark_on(const Opening& opening, const ReadOptions& options) const;
  void gather(std::size_t size);
  void cut_sample();
  [[nodiscard]] Opening recognise(const ReadOptions& options, Syntax::Kind bare_value) const;
  bool find_records();
  void pass(std::string_view text);
  [[noreturn]] void refuse(std::string_view cause) const;

  std::string path_;
  Decoder source_;
  std::size_t line_bytes_;
  bool growing_;
  Notes notes_;
  StopToken stop_;
  bool is_live_;
  bool has_told_of_wait_ = false;
  std::uint64_t stored_bytes_ = 0;
  Syntax syntax_;
  bool has_rows_ = false;

  std::optional<BookmarkHasher> hasher_;
  std::optional<BookmarkHasher> before_take_;
  Buffer pending_;
  RecordCutter cutter_;
  std::size_t whole_ = 0;   // So much of pending_ is known to be whole records.
  std::uint64_t line_ = 1;  // Of pending_'s first byte.
  bool after_cr_ = false;   // The last block ended in CR, so an LF next is the same line end.
};

/// Says that a line passes the limit, and how to raise it.
[[nodiscard]] std::string line_too_long(std::size_t line_bytes);

}  // namespace weir::io
