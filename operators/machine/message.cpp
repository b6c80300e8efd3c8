#include "operators/machine/message.hpp"
#include "operators/lowering/lowering.hpp"

#include <memory>
#include <utility>

namespace weir {

MessageShape::MessageShape(const Stream& stream, bool is_vector) {
  if (stream.silent()) return;
  width = stream.columns.size();
  cells = kValueCell + width + (is_vector ? (width + 63) / 64 : 0);
  for (std::size_t i = 0; i < width; ++i) {
    if (stream.columns[i].kind == Kind::kText) texts.push_back(kValueCell + i);
  }
}

std::vector<Field> MessageShape::fields(const Stream& stream, bool is_vector) {
  if (!is_vector) return {{"value", field_type(stream.columns.front().kind)}};
  std::vector<Field> fields;
  fields.reserve(stream.columns.size());
  for (std::string& name : stored_names(stream.columns)) {
    const Kind kind = stream.columns[fields.size()].kind;
    fields.push_back(optional_of(std::move(name), {{"value", field_type(kind)}}));
  }
  return fields;
}

void MessageShape::save(const Cell* message, RecordWriter& out) const {
  for (std::size_t at = kValueCell; at < kValueCell + width; ++at) {
    const bool is_text = std::ranges::binary_search(texts, at);
    const bool missing = is_missing(message, at - kValueCell);
    if (cells > kValueCell + width) out.flag(!missing);
    if (!missing) out.value(message[at], is_text ? Kind::kText : Kind::kNumber);
  }
}

void MessageShape::load(Cell* message, RecordReader& in, Store& store) const {
  std::fill(message + kValueCell, message + cells, 0.0);
  Cell* gaps = message + kValueCell + width;
  for (std::size_t i = 0; i < width; ++i) {
    const bool is_text = std::ranges::binary_search(texts, kValueCell + i);
    if (cells > kValueCell + width && !in.flag()) {
      gaps[i / 64] = to_cell(bits_of(gaps[i / 64]) | std::uint64_t{1} << (i % 64));
      continue;
    }
    std::string_view text;
    message[kValueCell + i] = is_text ? store.keep_text(in.value(Kind::kText, text)) : in.cell();
  }
}

Sources sources_of(const Stream& stream) {
  Sources sources;
  for (const StreamColumn& column : stream.columns) add_sources(sources, column.sources);
  return sources;
}

StreamAccess::StreamAccess(const Stream& stream, bool is_vector, const Plan& plan, Frame& frame)
    : shape_(stream, is_vector) {
  const auto spare = [&]() -> Spare& {
    if (!spare_) spare_ = std::make_shared<Spare>();
    return *spare_;
  };
  const auto column = [&](ValueId id) {
    Cell* cells = frame.column(plan.at(id));
    return cells != nullptr ? cells : spare().column.cells;
  };
  mask_ = frame.mask(plan.at(stream.mask));
  if (mask_ == nullptr) mask_ = &spare().mask;
  masks_.push_back(mask_);
  time_ = column(stream.time);
  tag_ = column(stream.tag);
  for (const StreamColumn& source : stream.columns) {
    columns_.push_back({column(source.value), frame.mask(plan.at(source.present))});
    if (columns_.back().present != nullptr) masks_.push_back(columns_.back().present);
  }
  if (!columns_.empty()) first_ = columns_.front().cells;
}

void StreamAccess::read_vector(std::size_t row, Cell* message) const noexcept {
  Cell* gaps = message + kValueCell + shape_.width;
  std::fill(gaps, message + shape_.cells, 0.0);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto [cells, present] = columns_[i];
    const bool missing = present != nullptr && !present->test(row);
    message[kValueCell + i] = missing ? 0.0 : cells[row];
    if (missing) gaps[i / 64] = to_cell(bits_of(gaps[i / 64]) | std::uint64_t{1} << (i % 64));
  }
}

void StreamAccess::write_vector(const Cell* message, std::size_t row) const noexcept {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto [cells, present] = columns_[i];
    cells[row] = message[kValueCell + i];
    if (present != nullptr && !shape_.is_missing(message, i)) present->set(row);
  }
}

void MessageRing::trim(std::size_t stride, Store& store) {
  constexpr std::uint16_t kCalmPushes = 8;
  const bool filling = std::exchange(last_size, size) == static_cast<std::uint16_t>(size - 1);
  if (size >= capacity / 8) {
    calm_pushes = 0;
  } else if (!filling && ++calm_pushes == kCalmPushes) {
    move(2 * (std::size_t{size} + 1), stride, store);
  }
}

void MessageRing::move(std::size_t room, std::size_t stride, Store& store) {
  const std::size_t message_bytes = stride * sizeof(Cell);
  const std::size_t bytes = Store::block_bytes(room * message_bytes);
  auto* block = reinterpret_cast<Cell*>(store.allocate(bytes));
  for (std::size_t i = 0; i < size; ++i) std::copy_n(at(i, stride), stride, block + i * stride);
  free(stride, store);
  *this = {block, static_cast<std::uint32_t>(bytes / message_bytes), 0, size};
}

}  // namespace weir
