#include "tools/state/diary.hpp"

#include <algorithm>
#include <concepts>

#include "operators/stored/record.hpp"

namespace weir::tools {
namespace {

constexpr std::string_view kDiaryMagic = "weir run\n";
constexpr std::uint64_t kDiaryFormat = 1;

// The order of the fields, given once for both directions. It and the enumerations' values are the
// stored form.

void fields(auto& io, InputRead& input) {
  Bookmark& end = input.end;
  io(input.name, input.port, input.was_finished, input.delivery, input.may_overlap, end.bytes,
     end.lines, end.digest[0], end.digest[1], end.head[0], end.head[1], end.mid_line);
}

void fields(auto& io, OutputWritten& output) {
  io(output.path, output.header, output.bytes, output.tail_hash);
}

void fields(auto& io, Delivery& delivery) {
  io(delivery.first_input, delivery.base, delivery.highest);
}

void fields(auto& io, ColumnLayout& column) {
  io(column.name, column.use.key, column.use.computed, column.use.copied, column.field);
  io.choice(column.form, Form::kMixed);
}

void fields(auto& io, PortLayout& port) {
  io.choice(port.type, PortType::kVectorBoolean);
  io(port.columns, port.open_ended, port.width_guessed);
}

void fields(auto& io, Layout& layout) {
  std::int64_t tick_ns = layout.time.tick.count();
  io(layout.time_name, layout.time_field, tick_ns, layout.ports, layout.delimiter);
  if (tick_ns < 0 || tick_ns > 1'000'000'000) refuse_snapshot("it has no such time unit");
  layout.time.tick = std::chrono::nanoseconds(tick_ns);
  io.choice(layout.time.form, TimeForm::kClock);
  io.choice(layout.time.dates, DateOrder::kSerial);
  io.choice(layout.mark, DecimalMark::kComma);
}

void fields(auto& io, Diary& diary) {
  io(diary.inputs, diary.outputs, diary.deliveries, diary.finished, diary.layouts,
     diary.layout_options);
}

struct DiaryWriter {
  void operator()(auto&... values) { (put(values), ...); }
  void choice(auto value, auto /*last*/) { out.count(static_cast<std::uint64_t>(value)); }

  void put(std::integral auto value) { out.count(static_cast<std::uint64_t>(value)); }
  void put(const std::string& text) { out.text(text); }
  void put(std::optional<std::uint64_t> value) { out.count(value ? *value + 1 : 0); }
  template <class Item>
  void put(std::vector<Item>& items) {
    out.count(items.size());
    for (Item& item : items) fields(*this, item);
  }

  RecordWriter out;
};

struct DiaryReader {
  void operator()(auto&... values) { (get(values), ...); }
  template <class Choice>
  void choice(Choice& value, Choice last) {
    const std::uint64_t number = in.count();
    if (number > static_cast<std::uint64_t>(last)) refuse_snapshot("its layout is not known");
    value = static_cast<Choice>(number);
  }

  template <std::integral Integer>
  void get(Integer& value) {
    value = static_cast<Integer>(in.count());
  }
  void get(std::string& text) { text = in.text(); }
  void get(std::optional<std::uint64_t>& value) {
    if (const std::uint64_t number = in.count(); number != 0) value = number - 1;
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    for (std::size_t left = in.length(); left > 0; --left) fields(*this, items.emplace_back());
  }

  RecordReader in;
};

template <class Item>
void keep_latest(std::vector<Item>& items) {
  if (items.size() > Diary::kMostEntries)
    items.erase(items.begin(), items.end() - Diary::kMostEntries);
}

}  // namespace

std::string Diary::encode() const {
  Diary kept = *this;
  keep_latest(kept.inputs);
  keep_latest(kept.outputs);
  keep_latest(kept.deliveries);
  DiaryWriter writer;
  writer.out.bytes(kDiaryMagic);
  writer.out.count(kDiaryFormat);
  fields(writer, kept);
  return std::string(writer.out.view());
}

Diary Diary::decode(std::string_view bytes) {
  Diary diary;
  if (!bytes.starts_with(kDiaryMagic)) return diary;
  DiaryReader reader{RecordReader(bytes.substr(kDiaryMagic.size()))};
  if (reader.in.count() != kDiaryFormat) refuse_snapshot("a later release of weir wrote it");
  fields(reader, diary);
  reader.in.finish();
  return diary;
}

}  // namespace weir::tools
