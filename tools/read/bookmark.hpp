#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

namespace weir::tools {

using Digest = std::array<std::uint64_t, 2>;

/// A place in an input, by which the same text is known again under any name. It counts the text
/// once it is unpacked and is UTF-8, so compressing a file does not make it new.
struct Bookmark {
  static constexpr std::uint64_t kHeadBytes = 1024;

  std::uint64_t bytes = 0;
  std::uint64_t lines = 0;
  Digest digest{};
  Digest head{};  ///< Of the first kHeadBytes, if there are so many: most files differ there.
  bool mid_line = false;  ///< It follows a last line that had no line end.
};

/// Follows a text as it is read, and can go back to where it last was.
class Trail {
 public:
  Trail();
  Trail(const Trail&) = delete;
  Trail& operator=(const Trail&) = delete;
  ~Trail();

  void add(std::string_view text);
  /// Forgets the last add().
  void undo() noexcept;

  [[nodiscard]] std::uint64_t bytes() const noexcept;
  /// Without its count of lines.
  [[nodiscard]] Bookmark bookmark() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> now_;
  std::unique_ptr<State> before_;
};

}  // namespace weir::tools
