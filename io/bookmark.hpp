#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

namespace weir::io {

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

/// Hashes a text as it is read, to give its bookmarks.
class BookmarkHasher {
 public:
  BookmarkHasher();
  BookmarkHasher(const BookmarkHasher& other);
  BookmarkHasher& operator=(const BookmarkHasher& other);
  ~BookmarkHasher();

  void add(std::string_view text);

  [[nodiscard]] std::uint64_t bytes() const noexcept { return bookmark_.bytes; }
  /// `line` is the number of the line that the next byte is in.
  [[nodiscard]] Bookmark bookmark(std::uint64_t line) const noexcept;

 private:
  struct State;

  void hash(std::string_view text);
  [[nodiscard]] Digest digest() const noexcept;

  std::unique_ptr<State> state_;
  Bookmark bookmark_;
};

}  // namespace weir::io
