#pragma once

// Rows as bytes, for the sort's temporary files and the row log. The log is stored, so this form is
// part of the command's state format (docs/snapshot-format.md).

#include <cstdint>
#include <cstring>
#include <string_view>

#include "io/buffer.hpp"
#include "io/row_block.hpp"

namespace weir::io {

/// Seven bits a byte, lowest first.
inline void put_count(Buffer& out, std::uint64_t value) {
  char* end = out.room(10);
  for (; value >= 0x80; value >>= 7) *end++ = static_cast<char>(value | 0x80);
  *end++ = static_cast<char>(value);
  out.end_at(end);
}

inline void put_text(Buffer& out, std::string_view text) {
  put_count(out, text.size());
  out.append(text);
}

template <class Word>
void put_word(Buffer& out, Word word) {
  out.append({reinterpret_cast<const char*>(&word), sizeof word});
}

/// Reads what those three wrote. Whatever does not fit is an Error (kDamaged).
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) noexcept : rest_(bytes) {}

  std::uint64_t count() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = word<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    refuse();
  }
  /// A count that must be less than `end`.
  std::size_t index(std::size_t end) {
    const std::uint64_t value = count();
    if (value >= end) refuse();
    return value;
  }
  std::string_view text() { return bytes(count()); }
  template <class Word>
  Word word() {
    Word value;
    const std::string_view stored = bytes(sizeof value);
    std::memcpy(&value, stored.data(), stored.size());
    return value;
  }

  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }
  [[noreturn]] static void refuse();

 private:
  std::string_view bytes(std::size_t size) {
    if (size > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

/// Writes the records of one block, in order: its rows, and those that were rejected.
class BlockEncoder {
 public:
  /// Without `keeps_text` a row's record comes back empty, but for its place.
  BlockEncoder(const RowBlock& block, bool keeps_text) noexcept
      : block_(block), places_(block), keeps_text_(keeps_text) {}

  struct Record {
    const Origin* origin = nullptr;  ///< Null at the end.
    Time time = INT64_MIN;           ///< That of a row.
  };

  /// Appends the next record to `out`. It has its Origin::number in place of its origin.
  Record next(Buffer& out);

 private:
  const Origin* put_record(Extent record, bool with_text, Buffer& out);

  const RowBlock& block_;
  PlaceCursor places_;
  bool keeps_text_;
  std::size_t stretch_ = 0;
  std::size_t row_ = 0;  // Within that stretch.
  std::size_t rejected_ = 0;
};

/// Adds the next record to `block`, and returns whether it is a row. `origins` are by number.
bool decode_record(ByteReader& in, std::span<const Origin* const> origins, RowBlock& block);

/// A whole block with its origins and positions, so that another process can read it.
void encode_block(const RowBlock& block, Buffer& out);
/// Adds it to `block`, and its origins to `origins`.
void decode_block(ByteReader& in, std::deque<Origin>& origins, RowBlock& block);

}  // namespace weir::io
