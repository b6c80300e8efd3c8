#include "io/state/input_log.hpp"

#include <algorithm>
#include <concepts>
#include <span>

#include "io/buffer.hpp"
#include "io/row_codec.hpp"
#include "weir/error.hpp"
#include "weir/stored_state.hpp"

namespace weir::io {
namespace {

constexpr std::string_view kInputLogMagic = "weir run\n";
constexpr std::uint64_t kInputLogFormat = 2;
/// The most versions that are read for one input log.
constexpr std::size_t kLongestChain = 64;
/// The end of each list is always written out, so the next run needs no other version to go on.
constexpr std::size_t kLatestEntries = 2;

[[noreturn]] void refuse_input_log(const std::string& cause) {
  throw Error(ErrorCode::kDamaged, "the snapshot is damaged: " + cause);
}

// The order of the fields, given once for both directions. It and the enumerations' values are the
// stored form.

void fields(auto& codec, InputRead& input) {
  Bookmark& end = input.end;
  codec(input.name, input.port, input.was_finished, input.delivery, input.may_overlap, end.bytes,
        end.lines, end.digest[0], end.digest[1], end.head[0], end.head[1], end.mid_line);
  if (Time first_time = 0; codec.format == 1) codec(first_time);
}

void fields(auto& codec, OutputWritten& output) {
  codec(output.path, output.header, output.bytes, output.tail_hash);
}

void fields(auto& codec, Delivery& delivery) {
  codec(delivery.first_input, delivery.base, delivery.highest);
}

void fields(auto& codec, std::string& text) { codec(text); }

void fields(auto& codec, RowPrint& row) { codec(row.time, row.hash); }

void fields(auto& codec, KeyAlias& alias) { codec(alias.written, alias.stored); }

void fields(auto& codec, MigratedKeys& keys) {
  codec(keys.column, keys.keys, keys.lists_others, keys.aliases);
}

void fields(auto& codec, ColumnLayout& column) {
  codec(column.name, column.use.key, column.use.computed, column.use.copied, column.field);
  codec.choice(column.form, Form::kClock);
  if (codec.format > 1) codec(column.currency);
}

void fields(auto& codec, PortLayout& port) {
  codec.choice(port.type, PortType::kVectorBoolean);
  codec(port.columns, port.open_ended, port.width_guessed);
}

void fields(auto& codec, Layout& layout) {
  std::int64_t tick_ns = layout.time.tick.count();
  codec(layout.time_name, layout.time_field, tick_ns, layout.ports, layout.delimiter);
  if (tick_ns < 0 || tick_ns > 1'000'000'000) refuse_input_log("it has no such time unit");
  layout.time.tick = std::chrono::nanoseconds(tick_ns);
  codec.choice(layout.time.form, TimeForm::kNone);
  codec.choice(layout.time.dates, DateOrder::kSerial);
  codec.choice(layout.mark, DecimalMark::kComma);
}

/// All but the lists.
void fields(auto& codec, InputLog& input_log) {
  codec(input_log.finished, input_log.folder, input_log.layouts, input_log.layout_options);
  if (codec.format == 1) return;
  codec(input_log.recent.since, input_log.recent.rows, input_log.unmatched.since,
        input_log.unmatched.rows, input_log.sorted.records, input_log.sorted.digest,
        input_log.log.id, input_log.log.blocks, input_log.migrated, input_log.piped_rows);
}

void fields(auto& codec, LogPreface& preface) {
  codec.version();
  codec(preface.id, preface.latest, preface.restored, preface.layouts);
  codec.choice(preface.on_late, OnLate::kStop);
}

struct InputLogWriter {
  void version() { put(format); }
  void operator()(auto&... values) { (put(values), ...); }
  void choice(auto value, auto /*last*/) { put_count(out, static_cast<std::uint64_t>(value)); }

  void put(std::integral auto value) { put_count(out, static_cast<std::uint64_t>(value)); }
  void put(const std::string& text) { put_text(out, text); }
  void put(std::optional<std::uint64_t> value) { put_count(out, value ? *value + 1 : 0); }
  template <class Item>
  void put(std::vector<Item>& items) {
    put_count(out, items.size());
    for (Item& item : items) fields(*this, item);
  }

  Buffer out;
  std::uint64_t format = kInputLogFormat;
};

struct InputLogReader {
  void version() {
    format = in.count();
    if (format < 1 || format > kInputLogFormat)
      refuse_input_log("a later release of weir wrote it");
  }
  void operator()(auto&... values) { (get(values), ...); }
  template <class Choice>
  void choice(Choice& value, Choice last) {
    const std::uint64_t number = in.count();
    if (number > static_cast<std::uint64_t>(last)) refuse_input_log("its layout is not known");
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
    for (std::size_t left = in.count(); left > 0; --left) fields(*this, items.emplace_back());
  }

  ByteReader in;
  std::uint64_t format = kInputLogFormat;
};

template <class Item>
std::string encoded(Item item) {
  InputLogWriter writer;
  fields(writer, item);
  return std::string(writer.out.view());
}

template <class Item>
Item decoded(std::string_view bytes, std::uint64_t format) {
  InputLogReader reader{ByteReader(bytes), format};
  Item item;
  fields(reader, item);
  if (!reader.in.rest().empty()) refuse_input_log("a record has bytes to spare");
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
                   Buffer& out) {
  const auto older = std::span(after).first(after.size() - std::min(after.size(), kLatestEntries));
  const auto first = older.empty() ? before.end() : std::ranges::find(before, older.front());
  const auto last = std::mismatch(first, before.end(), older.begin(), older.end()).first;
  const auto kept = static_cast<std::size_t>(last - first);
  put_count(out, static_cast<std::size_t>(before.end() - last));
  put_count(out, kept);
  put_count(out, after.size() - kept);
  for (const std::string& entry : std::span(after).subspan(kept)) put_text(out, entry);
}

/// It counts from the end, so that a list whose start has gone with a version still reads.
void apply_changes(ByteReader& in, std::vector<std::string>& list) {
  list.resize(list.size() - std::min<std::uint64_t>(in.count(), list.size()));
  const auto kept = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(in.count(), list.size()));
  list.erase(list.begin(), list.end() - kept);
  for (std::size_t left = in.count(); left > 0; --left) list.emplace_back(in.text());
}

/// One snapshot's attachment.
struct InputLogPage {
  std::uint64_t format = 0;
  std::optional<std::uint64_t> base;
  std::string changes;
};

InputLogPage page_of(std::string_view attachment) {
  if (!attachment.starts_with(kInputLogMagic)) refuse_input_log("its input log builds on none");
  InputLogReader reader{ByteReader(attachment.substr(kInputLogMagic.size()))};
  reader.version();
  InputLogPage page{reader.format};
  reader(page.base);
  page.changes = reader.in.rest();
  return page;
}

/// Oldest first. The first has a base only if that version has been removed.
std::vector<InputLogPage> pages_of(const std::string& path, std::string_view attachment) {
  std::vector<InputLogPage> pages{page_of(attachment)};
  const Catalog catalog(path, {.create = false});
  while (const std::optional<std::uint64_t> base = pages.back().base) {
    if (pages.size() == kLongestChain) refuse_input_log("its input log builds on too many others");
    if (!catalog.find(static_cast<VersionNumber>(*base))) break;
    const std::optional<StoredState> stored = StoredState::find(catalog, base);
    pages.push_back(page_of(stored ? stored->summary().attachment : ""));
  }
  std::ranges::reverse(pages);
  return pages;
}

}  // namespace

Time InputLog::highest() const noexcept {
  return deliveries.empty() ? INT64_MIN
                            : std::ranges::max(deliveries, {}, &Delivery::highest).highest;
}

std::string LogPreface::encode() const { return encoded(*this); }

LogPreface LogPreface::decode(std::string_view bytes) {
  return decoded<LogPreface>(bytes, kInputLogFormat);
}

StoredInputLog::StoredInputLog(const std::string& catalog, const Snapshot& snapshot) {
  if (!snapshot.attachment.starts_with(kInputLogMagic)) return;
  attachment_ = snapshot.attachment;
  const std::vector<InputLogPage> pages = pages_of(catalog, attachment_);
  for (const InputLogPage& page : pages) {
    if (&page == &pages.back()) base_lists_ = lists_;
    ByteReader in(page.changes);
    for (std::vector<std::string>& list : lists_) apply_changes(in, list);
    rest_ = in.rest();
  }
  format_ = pages.back().format;
  is_whole_ = !pages.back().base;
  // A chain is all of one format.
  if (pages.size() == kLongestChain || pages.front().base || format_ != kInputLogFormat) {
    base_lists_ = {};
  } else if (snapshot.is_final) {
    base_ = snapshot.version;
    base_lists_ = lists_;
  } else {
    base_ = pages.back().base;
  }
}

InputLog StoredInputLog::read() const {
  if (attachment_.empty()) return {};
  auto input_log = decoded<InputLog>(rest_, format_);
  decode_each(lists_[0], format_, input_log.inputs);
  decode_each(lists_[1], format_, input_log.outputs);
  decode_each(lists_[2], format_, input_log.deliveries);
  return input_log;
}

std::string StoredInputLog::next(const InputLog& input_log, bool whole) const {
  const Lists lists{encoded_each(input_log.inputs), encoded_each(input_log.outputs),
                    encoded_each(input_log.deliveries)};
  const std::string rest = encoded(input_log);
  if (lists == lists_ && rest == rest_ && (is_whole_ || !whole)) return attachment_;
  InputLogWriter writer;
  writer.out.append(kInputLogMagic);
  writer.version();
  whole ? writer.put(0) : writer.put(base_);
  for (std::size_t i = 0; i < lists.size(); ++i)
    write_changes(whole ? std::vector<std::string>() : base_lists_[i], lists[i], writer.out);
  writer.out.append(rest);
  return std::string(writer.out.view());
}

}  // namespace weir::io
