#include "bindings/python/sources.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "weir/error.hpp"

namespace weir::python {
namespace {

/// Room for one block. Loops go through the span, which a store of a byte cannot be taken to
/// change.
template <class T>
std::span<T> block_in(std::vector<T>& scratch, std::size_t count) {
  scratch.resize(count);
  return scratch;
}

char* write_utf8(char32_t character, char* out) noexcept {
  if (character < 0x80) [[likely]] {
    *out++ = static_cast<char>(character);
    return out;
  }
  const int tail = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>((0xFF80U >> tail) | (character >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) {
    *out++ = static_cast<char>(0x80U | ((character >> (6 * i)) & 0x3FU));
  }
  return out;
}

}  // namespace

Source::Source(std::size_t size, Present present) : size_(size), present_(present) {
  if (!present.empty() && present.size() != size) {
    throw Error(ErrorCode::kUsage, "a column and its mask differ in length");
  }
}

Block Numbers::load(std::size_t first, std::size_t count) {
  const auto values = values_.subspan(first, count);
  const auto flags = block_in(flags_, count);
  std::ranges::transform(values, flags.begin(), [](double x) { return !std::isnan(x); });
  return {.kind = Kind::kNumber, .present = flags, .numbers = values};
}

std::span<const std::int64_t> Integers::integers(std::size_t first, std::size_t count) {
  const auto values = values_.subspan(first, count);
  if (scale_ == 1) return values;
  // Unsigned, as a missing row may hold anything.
  std::ranges::transform(values, block_in(scaled_, count).begin(), [scale = scale_](auto value) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) * scale);
  });
  return scaled_;
}

std::span<const std::int64_t> RowNumbers::integers(std::size_t first, std::size_t count) {
  const auto numbers = block_in(numbers_, count);
  std::iota(numbers.begin(), numbers.end(), start_ + static_cast<std::int64_t>(first));
  return numbers;
}

PackedText::PackedText(std::span<const std::int64_t> offsets, std::span<const char> bytes,
                       Present present)
    : Source(offsets.empty() ? 0 : offsets.size() - 1, present), offsets_(offsets), bytes_(bytes) {}

Block PackedText::load(std::size_t first, std::size_t count) {
  const auto offsets = offsets_.subspan(first, count + 1);
  const auto bytes = bytes_;
  const auto texts = block_in(texts_, count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto begin = static_cast<std::size_t>(offsets[i]);
    const auto end = static_cast<std::size_t>(offsets[i + 1]);
    if (begin > end || end > bytes.size()) [[unlikely]] {
      throw Error(ErrorCode::kData, "an Arrow column has offsets that are not within its text");
    }
    texts[i] = {bytes.data() + begin, end - begin};
  }
  return {.kind = Kind::kText, .present = present(first, count), .texts = texts};
}

template <class Character>
Block PaddedText<Character>::load(std::size_t first, std::size_t count) {
  constexpr bool kIsBytes = std::is_same_v<Character, char>;
  const std::size_t width = width_;
  const auto texts = block_in(texts_, count);
  [[maybe_unused]] char* out = block_in(utf8_, kIsBytes ? 0 : 4 * width * count).data();
  const Character* row = characters_.data() + first * width;
  for (std::size_t i = 0; i < count; ++i, row += width) {
    std::size_t length = width;
    while (length != 0 && row[length - 1] == 0) --length;
    if constexpr (kIsBytes) {
      texts[i] = {row, length};
    } else {
      const char* begin = out;
      for (std::size_t k = 0; k < length; ++k) out = write_utf8(row[k], out);
      texts[i] = {begin, static_cast<std::size_t>(out - begin)};
    }
  }
  return {.kind = Kind::kText, .present = present(first, count), .texts = texts};
}

template class PaddedText<char>;
template class PaddedText<char32_t>;

Block CodedText::load(std::size_t first, std::size_t count) {
  const auto codes = codes_.subspan(first, count);
  const auto texts = block_in(texts_, count);
  const auto flags = block_in(flags_, count);
  const std::size_t labels = labels_.size();
  std::ranges::fill(flags, 1);
  for (std::size_t i = 0; i < count; ++i) {
    if (const auto code = static_cast<std::size_t>(codes[i]); code < labels) [[likely]] {
      texts[i] = labels_[code];
    } else {
      flags[i] = 0;
    }
  }
  return {.kind = Kind::kText, .present = flags, .texts = texts};
}

}  // namespace weir::python
