#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;  // NOLINT(readability-identifier-naming): it is theirs.

namespace weir::scheduling {

/// A regular expression in PipeNode's dialect, early Perl 5. Any number of threads may share one.
class Pattern {
 public:
  enum class Outcome : std::uint8_t { kMiss, kHit, kCutOff };

  /// Throws if it is not valid.
  explicit Pattern(std::string source);

  [[nodiscard]] const std::string& source() const noexcept { return source_; }

  /// Looks for a match that starts at `from` or later. It gives up after an amount of work that
  /// grows with the length of the text and no faster. A `from` above 0 goes on with this thread's
  /// last search, and has only the work that that left.
  [[nodiscard]] Outcome search(std::string_view text, std::size_t from = 0) const;

  /// After this thread's last search(), which was a hit in `text`. Empty if the group is unset.
  [[nodiscard]] std::string_view group(std::string_view text, std::size_t number) const noexcept;

 private:
  using Code = std::shared_ptr<pcre2_real_code_8>;

  std::string source_;
  Code quick_;
  Code metered_;
  bool jitted_ = false;
  std::uint32_t groups_ = 0;
  std::uint32_t last_back_reference_ = 0;
};

}  // namespace weir::scheduling
