#include "bindings/flink/native/page.hpp"

#include <algorithm>
#include <cstring>

#include "weir/error.hpp"

namespace weir::flink {
namespace {

constexpr std::size_t kRowHeadBytes = 24;
constexpr std::size_t kPageCellBytes = 9;
constexpr std::size_t kLargestPage = INT32_MAX;  // What a ByteBuffer can address.

template <class T>
std::byte* put(std::byte* out, T value) noexcept {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

}  // namespace

void Page::add(std::span<const Value> cells, Time time, std::size_t output) {
  std::size_t text_at = size_ + kRowHeadBytes + cells.size() * kPageCellBytes;
  std::size_t end = text_at;
  for (const Value& cell : cells) end += cell.kind() == Kind::kText ? cell.text().size() : 0;
  if (end > bytes_.size()) {
    if (end > kLargestPage) throw Error(ErrorCode::kLimit, "a row is larger than 2 GiB");
    bytes_.resize(std::min(2 * end, kLargestPage));
  }

  std::byte* out = put(bytes_.data() + size_, static_cast<std::uint32_t>(end - size_));
  out = put(out, static_cast<std::uint32_t>(cells.size()));
  out = put(put(out, time), std::uint64_t{output});
  for (const Value& cell : cells) {
    out = put<std::uint8_t>(out, cell.missing() ? 0 : 1 + static_cast<std::uint8_t>(cell.kind()));
    if (cell.kind() == Kind::kText) {
      out = put(out, std::uint64_t{text_at} << 32 | cell.text().size());
      std::ranges::copy(std::as_bytes(std::span(cell.text())), bytes_.data() + text_at);
      text_at += cell.text().size();
    } else {
      out = cell.kind() == Kind::kInt64 ? put(out, cell.int64()) : put(out, cell.number());
    }
  }
  size_ = end;
}

}  // namespace weir::flink
