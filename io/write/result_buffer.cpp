#include "io/write/result_buffer.hpp"

#include <algorithm>

namespace weir::io {
namespace {

template <class T>
char* put(char* out, T value) noexcept {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

}  // namespace

void ResultBuffer::append(const Results& results, std::span<const Output> outputs,
                          const Respell& respell) {
  for (const Results::Row row : results) {
    const std::span<const Column> columns = outputs[row.output()].columns;
    const std::size_t fixed_bytes =
        sizeof(Time) + sizeof(std::uint32_t) + columns.size() * (sizeof(bool) + sizeof(double));
    char* out = put(bytes_.room(fixed_bytes), row.time());
    out = put(out, static_cast<std::uint32_t>(row.output()));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool present = row.has(i);
      out = put(out, present);
      if (!present) continue;
      if (columns[i].kind == Kind::kText) {
        const std::string_view text = respell ? respell(row.output(), i, row.text(i)) : row.text(i);
        bytes_.end_at(put(out, text.size()));
        out = std::copy_n(text.data(), text.size(), bytes_.room(text.size() + fixed_bytes));
      } else {
        out = columns[i].kind == Kind::kInt64 ? put(out, row.int64(i)) : put(out, row.number(i));
      }
    }
    bytes_.end_at(out);
  }
  rows_ += results.size();
}

}  // namespace weir::io
