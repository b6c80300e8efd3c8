#include "io/bookmark.hpp"

#include "io/line_ends.hpp"
#include "support/hash.hpp"

namespace weir::io {

struct BookmarkHasher::State : XXH3_state_t {};

BookmarkHasher::BookmarkHasher() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(state_.get());
}

BookmarkHasher::BookmarkHasher(const BookmarkHasher& other)
    : state_(std::make_unique<State>(*other.state_)), bookmark_(other.bookmark_) {}

BookmarkHasher& BookmarkHasher::operator=(const BookmarkHasher& other) {
  if (this == &other) return *this;
  *state_ = *other.state_;
  bookmark_ = other.bookmark_;
  return *this;
}

BookmarkHasher::~BookmarkHasher() = default;

void BookmarkHasher::add(std::string_view text) {
  if (bytes() < Bookmark::kHeadBytes && bytes() + text.size() >= Bookmark::kHeadBytes) {
    const std::string_view rest_of_head = text.substr(0, Bookmark::kHeadBytes - bytes());
    hash(rest_of_head);
    bookmark_.head = digest();
    text.remove_prefix(rest_of_head.size());
  }
  hash(text);
}

Bookmark BookmarkHasher::bookmark(std::uint64_t line) const noexcept {
  Bookmark here = bookmark_;
  here.digest = digest();
  here.lines = here.mid_line ? line : line - 1;
  return here;
}

void BookmarkHasher::hash(std::string_view text) {
  if (text.empty()) return;
  XXH3_128bits_update(state_.get(), text.data(), text.size());
  bookmark_.bytes += text.size();
  bookmark_.mid_line = !is_line_end(text.back());
}

Digest BookmarkHasher::digest() const noexcept {
  const XXH128_hash_t value = XXH3_128bits_digest(state_.get());
  return {value.low64, value.high64};
}

}  // namespace weir::io
