#include "tools/state/diary.hpp"

#include <algorithm>
#include <concepts>
#include <span>

#include "operators/stored/record.hpp"
#include "runtime/snapshot/stored_snapshot.hpp"

namespace weir::tools {
namespace {

constexpr std::string_view kDiaryMagic = "weir run\n";
constexpr std::uint64_t kDiaryFormat = 2;
/// The most versions that are read for one diary.
constexpr std::size_t kLongestChain = 64;
/// The end of each list is always written out, so the next run needs no other version to go on.
constexpr std::size_t kLatestEntries = 2;

// The order of the fields, given once for both directions. It and the enumerations' values are the
// stored form.

void fields(auto& io, InputRead& input) {
  io::Bookmark& end = input.end;
  io(input.name, input.port, input.was_finished, input.delivery, input.may_overlap, end.bytes,
     end.lines, end.digest[0], end.digest[1], end.head[0], end.head[1], end.mid_line);
  if (Time first_time = 0; io.format == 1) io(first_time);
}

void fields(auto& io, OutputWritten& output) {
  io(output.path, output.header, output.bytes, output.tail_hash);
}

void fields(auto& io, Delivery& delivery) {
  io(delivery.first_input, delivery.base, delivery.highest);
}

void fields(auto& io, std::string& text) { io(text); }

void fields(auto& io, RowPrint& row) { io(row.time, row.hash); }

void fields(auto& io, KeyAlias& alias) { io(alias.written, alias.stored); }

void fields(auto& io, MigratedKeys& keys) {
  io(keys.column, keys.keys, keys.lists_others, keys.aliases);
}

void fields(auto& io, ColumnLayout& column) {
  io(column.name, column.use.key, column.use.computed, column.use.copied, column.field);
  io.choice(column.form, Form::kClock);
  if (io.format > 1) io(column.currency);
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
  io.choice(layout.time.form, TimeForm::kNone);
  io.choice(layout.time.dates, DateOrder::kSerial);
  io.choice(layout.mark, DecimalMark::kComma);
}

/// All but the lists.
void fields(auto& io, Diary& diary) {
  io(diary.finished, diary.folder, diary.layouts, diary.layout_options);
  if (io.format == 1) return;
  io(diary.recent.since, diary.recent.rows, diary.unmatched.since, diary.unmatched.rows,
     diary.sorted.records, diary.sorted.digest, diary.log.id, diary.log.blocks, diary.migrated,
     diary.piped_rows);
}

void fields(auto& io, LogPreface& preface) {
  io.version();
  io(preface.id, preface.latest, preface.restored, preface.layouts);
  io.choice(preface.on_late, OnLate::kStop);
}

struct DiaryWriter {
  void version() { put(format); }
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
  std::uint64_t format = kDiaryFormat;
};

struct DiaryReader {
  void version() {
    format = in.count();
    if (format < 1 || format > kDiaryFormat) refuse_snapshot("a later release of weir wrote it");
  }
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
  std::uint64_t format = kDiaryFormat;
};

template <class Item>
std::string encoded(Item item) {
  DiaryWriter writer;
  fields(writer, item);
  return std::string(writer.out.view());
}

template <class Item>
Item decoded(std::string_view bytes, std::uint64_t format) {
  DiaryReader reader{RecordReader(bytes), format};
  Item item;
  fields(reader, item);
  reader.in.finish();
  return item;
}

template <class Item>
std::vector<std::string> encoded_each(const std::vector<Item>& items) {
  std::vector<std::string> entries;
  entries.reserve(items.size());
  for (const Item& item : items) entries.push_back(encoded(item));
  return entries;
}

template <class Item>
void decode_each(const std::vector<std::string>& entries, std::uint64_t format,
                 std::vector<Item>& items) {
  for (const std::string& entry : entries) items.push_back(decoded<Item>(entry, format));
}

void write_changes(const std::vector<std::string>& before, const std::vector<std::string>& after,
                   RecordWriter& out) {
  const auto older = std::span(after).first(after.size() - std::min(after.size(), kLatestEntries));
  const auto first = older.empty() ? before.end() : std::ranges::find(before, older.front());
  const auto last = std::mismatch(first, before.end(), older.begin(), older.end()).first;
  const auto kept = static_cast<std::size_t>(last - first);
  out.count(static_cast<std::size_t>(before.end() - last));
  out.count(kept);
  out.count(after.size() - kept);
  for (const std::string& entry : std::span(after).subspan(kept)) out.text(entry);
}

/// It counts from the end, so that a list whose start has gone with a version still reads.
void apply_changes(RecordReader& in, std::vector<std::string>& list) {
  list.resize(list.size() - std::min<std::uint64_t>(in.count(), list.size()));
  const auto kept = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(in.count(), list.size()));
  list.erase(list.begin(), list.end() - kept);
  for (std::size_t left = in.length(); left > 0; --left) list.emplace_back(in.text());
}

/// One snapshot's attachment.
struct DiaryPage {
  std::uint64_t format = 0;
  std::optional<std::uint64_t> base;
  std::string changes;
};

DiaryPage page_of(std::string_view attachment) {
  if (!attachment.starts_with(kDiaryMagic)) refuse_snapshot("its diary builds on none");
  DiaryReader reader{RecordReader(attachment.substr(kDiaryMagic.size()))};
  reader.version();
  DiaryPage page{reader.format};
  reader(page.base);
  page.changes = reader.in.rest();
  return page;
}

/// Oldest first. The first has a base only if that version has been removed.
std::vector<DiaryPage> pages_of(const std::string& path, std::string_view attachment) {
  std::vector<DiaryPage> pages{page_of(attachment)};
  const Catalog catalog(path, {.create = false});
  while (const std::optional<std::uint64_t> base = pages.back().base) {
    if (pages.size() == kLongestChain) refuse_snapshot("its diary builds on too many others");
    if (!catalog.find(static_cast<VersionNumber>(*base))) break;
    const std::optional<StoredSnapshot> stored = StoredSnapshot::find(catalog, base);
    pages.push_back(page_of(stored ? stored->manifest.attachment : ""));
  }
  std::ranges::reverse(pages);
  return pages;
}

}  // namespace

Time Diary::highest() const noexcept {
  return deliveries.empty() ? INT64_MIN
                            : std::ranges::max(deliveries, {}, &Delivery::highest).highest;
}

std::string LogPreface::encode() const { return encoded(*this); }

LogPreface LogPreface::decode(std::string_view bytes) {
  return decoded<LogPreface>(bytes, kDiaryFormat);
}

StoredDiary::StoredDiary(const std::string& catalog, const Snapshot& snapshot) {
  if (!snapshot.attachment.starts_with(kDiaryMagic)) return;
  attachment_ = snapshot.attachment;
  const std::vector<DiaryPage> pages = pages_of(catalog, attachment_);
  for (const DiaryPage& page : pages) {
    if (&page == &pages.back()) base_lists_ = lists_;
    RecordReader in(page.changes);
    for (std::vector<std::string>& list : lists_) apply_changes(in, list);
    rest_ = in.rest();
  }
  format_ = pages.back().format;
  is_whole_ = !pages.back().base;
  // A chain is all of one format.
  if (pages.size() == kLongestChain || pages.front().base || format_ != kDiaryFormat) {
    base_lists_ = {};
  } else if (snapshot.is_final) {
    base_ = snapshot.version;
    base_lists_ = lists_;
  } else {
    base_ = pages.back().base;
  }
}

Diary StoredDiary::read() const {
  if (attachment_.empty()) return {};
  auto diary = decoded<Diary>(rest_, format_);
  decode_each(lists_[0], format_, diary.inputs);
  decode_each(lists_[1], format_, diary.outputs);
  decode_each(lists_[2], format_, diary.deliveries);
  return diary;
}

std::string StoredDiary::next(const Diary& diary, bool whole) const {
  const Lists lists{encoded_each(diary.inputs), encoded_each(diary.outputs),
                    encoded_each(diary.deliveries)};
  const std::string rest = encoded(diary);
  if (lists == lists_ && rest == rest_ && (is_whole_ || !whole)) return attachment_;
  DiaryWriter writer;
  writer.out.bytes(kDiaryMagic);
  writer.version();
  whole ? writer.put(0) : writer.put(base_);
  for (std::size_t i = 0; i < lists.size(); ++i)
    write_changes(whole ? std::vector<std::string>() : base_lists_[i], lists[i], writer.out);
  writer.out.bytes(rest);
  return std::string(writer.out.view());
}

}  // namespace weir::tools
