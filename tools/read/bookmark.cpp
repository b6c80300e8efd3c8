#include "tools/read/bookmark.hpp"

#include "support/hash.hpp"
#include "tools/read/lines.hpp"

namespace weir::tools {

struct Trail::State {
  State() { XXH3_128bits_reset(&hash); }

  void add(std::string_view text) {
    if (text.empty()) return;
    XXH3_128bits_update(&hash, text.data(), text.size());
    mark.bytes += text.size();
    mark.mid_line = !is_line_end(text.back());
  }

  [[nodiscard]] Digest digest() const {
    const XXH128_hash_t value = XXH3_128bits_digest(&hash);
    return {value.low64, value.high64};
  }

  XXH3_state_t hash{};
  Bookmark mark;
};

Trail::Trail() : now_(std::make_unique<State>()), before_(std::make_unique<State>()) {}
Trail::~Trail() = default;

void Trail::add(std::string_view text) {
  *before_ = *now_;
  if (bytes() < Bookmark::kHeadBytes && bytes() + text.size() >= Bookmark::kHeadBytes) {
    const std::string_view rest_of_head = text.substr(0, Bookmark::kHeadBytes - bytes());
    now_->add(rest_of_head);
    now_->mark.head = now_->digest();
    text.remove_prefix(rest_of_head.size());
  }
  now_->add(text);
}

void Trail::undo() noexcept { *now_ = *before_; }

std::uint64_t Trail::bytes() const noexcept { return now_->mark.bytes; }

Bookmark Trail::bookmark() const noexcept {
  Bookmark mark = now_->mark;
  mark.digest = now_->digest();
  return mark;
}

}  // namespace weir::tools
