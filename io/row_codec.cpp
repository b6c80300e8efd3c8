#include "io/row_codec.hpp"

#include <algorithm>
#include <map>

#include "weir/error.hpp"

namespace weir::io {
namespace {

/// A cell's first byte is one of these, plus kMissingCell if no value follows.
enum CellTag : std::uint8_t { kUnreadCell, kNumberCell, kIntegerCell, kTextCell, kMissingCell };

/// Far more than a program may have, so it only stops a damaged count from taking all memory.
constexpr std::size_t kMostPortsOrInputs = std::size_t{1} << 20;

void put_cell(const ColumnRows& column, std::size_t row, Buffer& out) {
  const CellTag tag = !column.numbers.empty()    ? kNumberCell
                      : !column.texts.empty()    ? kTextCell
                      : !column.integers.empty() ? kIntegerCell
                                                 : kUnreadCell;
  if (!column.has(row)) return out.append(static_cast<char>(tag + kMissingCell));
  out.append(static_cast<char>(tag));
  if (tag == kNumberCell) put_word(out, column.numbers[row]);
  if (tag == kIntegerCell) put_word(out, column.integers[row]);
  if (tag == kTextCell) put_text(out, column.texts[row]);
}

void get_cell(ByteReader& in, std::size_t row, ColumnRows& column, RowBlock& block) {
  const std::size_t byte = in.index(std::size_t{2} * kMissingCell);
  const bool has = byte < kMissingCell;
  const std::size_t tag = byte % kMissingCell;
  if (tag == kNumberCell) column.numbers.push_back(has ? in.word<double>() : 0);
  if (tag == kIntegerCell) column.integers.push_back(has ? in.word<std::int64_t>() : 0);
  if (tag == kTextCell) column.texts.push_back(has ? block.keep(in.text()) : "");
  if (!has) column.set_missing(row);
  const std::size_t cells = column.numbers.size() + column.integers.size() + column.texts.size();
  if (cells != (tag == kUnreadCell ? 0 : row + 1)) ByteReader::refuse();
}

const Origin* get_origin(ByteReader& in, std::span<const Origin* const> origins) {
  const Origin* const origin = origins[in.index(origins.size())];
  if (origin == nullptr) ByteReader::refuse();
  return origin;
}

}  // namespace

void ByteReader::refuse() {
  throw Error(ErrorCode::kDamaged, "the stored state is damaged: a record does not fit");
}

const Origin* BlockEncoder::put_record(Extent record, bool with_text, Buffer& out) {
  const Place place = places_.place_of(record);
  put_count(out, place.origin->number);
  put_count(out, place.line);
  put_text(out, with_text ? block_.text_of(record) : "");
  return place.origin;
}

// A record is its origin, line and text; then its reason, or its port after all reasons.
BlockEncoder::Record BlockEncoder::next(Buffer& out) {
  const bool has_row = stretch_ < block_.stretches.size();
  const Stretch stretch = has_row ? block_.stretches[stretch_] : Stretch();
  const std::size_t row = stretch.first + row_;
  const Extent record = has_row ? block_.ports[stretch.port].records[row] : Extent{UINT32_MAX};
  if (rejected_ < block_.rejected.size() &&
      block_.rejected[rejected_].record.offset < record.offset) {
    const Rejected& rejected = block_.rejected[rejected_++];
    const Origin* const origin = put_record(rejected.record, true, out);
    put_count(out, static_cast<std::size_t>(rejected.reason));
    if (rejected.reason == Reject::kMalformed) put_text(out, block_.first_malformed);
    return {origin};
  }
  if (!has_row) return {};

  const PortRows& rows = block_.ports[stretch.port];
  const Origin* const origin = put_record(record, keeps_text_, out);
  put_count(out, kRejectKinds + stretch.port);
  put_word(out, rows.times[row]);
  put_count(out, rows.columns.size());
  for (const ColumnRows& column : rows.columns) put_cell(column, row, out);
  if (++row_ == stretch.count) {
    ++stretch_;
    row_ = 0;
  }
  return {origin, rows.times[row]};
}

bool decode_record(ByteReader& in, std::span<const Origin* const> origins, RowBlock& block) {
  const Place place{get_origin(in, origins), in.count()};
  const Extent record = block.add_record(in.text(), place);
  const std::size_t kind = in.index(kRejectKinds + kMostPortsOrInputs);
  if (kind < kRejectKinds) {
    block.rejected.push_back({record, static_cast<Reject>(kind)});
    const std::string_view cause =
        kind == static_cast<std::size_t>(Reject::kMalformed) ? in.text() : "";
    if (block.first_malformed.empty()) block.first_malformed = cause;
    return false;
  }
  const auto time = in.word<Time>();
  const std::size_t width = in.index(in.rest().size());
  PortRows& rows = block.add_row(kind - kRejectKinds, width, time, record);
  for (ColumnRows& column : rows.columns) get_cell(in, rows.times.size() - 1, column, block);
  return true;
}

void encode_block(const RowBlock& block, Buffer& out) {
  std::map<std::size_t, const Origin*> origins;
  for (const Passage& passage : block.passages) {
    origins.try_emplace(passage.start.origin->number, passage.start.origin);
  }
  for (const InputPosition& at : block.positions) origins.try_emplace(at.origin->number, at.origin);
  put_count(out, origins.size());
  for (const auto& [number, origin] : origins) {
    put_count(out, number);
    put_text(out, origin->name);
    put_text(out, origin->heading);
    put_text(out, origin->dialect);
    put_count(out, origin->port);
  }

  put_count(out, block.positions.size());
  for (const auto& [origin, end, at_end] : block.positions) {
    for (const std::uint64_t count :
         {origin->number, end.bytes, end.lines, end.digest[0], end.digest[1], end.head[0],
          end.head[1], std::uint64_t{end.mid_line}, std::uint64_t{at_end}}) {
      put_count(out, count);
    }
  }

  put_count(out, block.sorted.records);
  put_word(out, block.sorted.digest);
  put_count(out, block.size() + block.rejected.size());
  for (BlockEncoder records(block, true); records.next(out).origin != nullptr;) {
  }
}

void decode_block(ByteReader& in, std::deque<Origin>& origins, RowBlock& block) {
  std::vector<const Origin*> by_number;
  for (std::uint64_t left = in.count(); left > 0; --left) {
    const std::size_t number = in.index(kMostPortsOrInputs);
    Origin origin{std::string(in.text()), std::string(in.text()), std::string(in.text()), number,
                  in.count()};
    const auto known = std::ranges::find_if(origins, [&](const Origin& other) {
      return other.number == number && other.name == origin.name && other.heading == origin.heading;
    });
    by_number.resize(std::max(by_number.size(), number + 1));
    by_number[number] = known != origins.end() ? &*known : &origins.emplace_back(std::move(origin));
  }
  for (std::uint64_t left = in.count(); left > 0; --left) {
    block.positions.push_back({get_origin(in, by_number),
                               {in.count(),
                                in.count(),
                                {in.count(), in.count()},
                                {in.count(), in.count()},
                                in.count() != 0},
                               in.count() != 0});
  }
  block.sorted = {in.count(), in.word<std::uint64_t>()};
  for (std::uint64_t left = in.count(); left > 0; --left) decode_record(in, by_number, block);
  block.make_views();
}

}  // namespace weir::io
