#include "operators/stored/manifest.hpp"

#include <fmt/core.h>

#include "support/hash.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

constexpr std::string_view kSnapshotMagic = "weirsnap";
/// Of parts within parts, and of fields within fields. Far more than a program can have.
constexpr std::size_t kDeepestLayout = 1000;

template <class Items, class Write>
void write_list(RecordWriter& out, const Items& items, Write write) {
  out.count(items.size());
  for (const auto& item : items) write(item);
}

template <class Read>
auto read_list(RecordReader& in, Read read) {
  std::vector<decltype(read())> items;
  for (std::size_t left = in.length(); left > 0; --left) items.push_back(read());
  return items;
}

template <class Enum>
Enum read_enum(RecordReader& in, Enum last) {
  const std::uint64_t value = in.count();
  if (value > static_cast<std::uint64_t>(last)) refuse_snapshot("its layout has an unknown type");
  return static_cast<Enum>(value);
}

void write_fields(RecordWriter& out, const std::vector<Field>& fields) {
  write_list(out, fields, [&](const Field& field) {
    out.text(field.name);
    out.count(static_cast<std::uint64_t>(field.type));
    write_fields(out, field.fields);
  });
}

std::vector<Field> read_fields(RecordReader& in, std::size_t depth) {
  if (depth > kDeepestLayout) refuse_snapshot("its layout is nested too deeply");
  return read_list(in, [&] {
    return Field{std::string(in.text()), read_enum(in, FieldType::kSlot),
                 read_fields(in, depth + 1)};
  });
}

void write_parts(RecordWriter& out, const Parts& parts) {
  write_list(out, parts, [&](const std::shared_ptr<Part>& part) {
    out.text(part->kind);
    out.count(static_cast<std::uint64_t>(part->role));
    write_list(out, part->owners, [&](const Owner& owner) {
      for (const std::string* text :
           {&owner.operator_id, &owner.item, &owner.parameters, &owner.columns}) {
        out.text(*text);
      }
      out.cell(to_cell(owner.upstream));
    });
    write_fields(out, part->key);
    write_fields(out, part->fields);
    write_parts(out, part->inner);
  });
}

Parts read_parts(RecordReader& in, std::size_t depth) {
  std::size_t index = 0;
  return read_list(in, [&] {
    auto part = std::make_shared<Part>(std::string(in.text()));
    part->role = read_enum(in, Part::Role::kIncidental);
    part->owners = read_list(in, [&] {
      const auto text = [&] { return std::string(in.text()); };
      return Owner{text(), text(), text(), text(), bits_of(in.cell())};
    });
    if (part->owners.empty()) refuse_snapshot("it has state of no operator");
    part->key = read_fields(in, depth);
    part->fields = read_fields(in, depth);
    part->inner = read_parts(in, depth + 1);
    part->index = index++;
    return part;
  });
}

void write_layout(RecordWriter& out, const Layout& layout) {
  out.integer(layout.tick_ns);
  write_parts(out, layout.parts);
}

void write_inlet(RecordWriter& out, const StoredInlet& inlet) {
  const InputTimes& times = inlet.times;
  out.text(inlet.name);
  out.count(inlet.position.mark);
  out.count(inlet.position.rows_since);
  write_list(out, times.last, [&](Time time) { out.integer(time); });
  for (const Time time : {times.highest, times.floor, times.horizon}) out.integer(time);
  out.count(times.advances_due);
  out.count(times.far_advances_due);
  out.integer(times.clock.now);
  out.integer(times.clock.last_time);
  out.cell(to_cell(times.clock.last_key));
  out.count(times.clock.run_rows);
  out.integer(times.expiry);
  out.text(times.waiting);
}

StoredInlet read_inlet(RecordReader& in, std::uint64_t format) {
  StoredInlet inlet{std::string(in.text()),
                    {in.count(), in.count()},
                    {read_list(in, [&] { return in.integer(); }), in.integer(), in.integer(),
                     in.integer(), in.count()}};
  InputTimes& times = inlet.times;
  if (format == 1) {
    times.expiry = times.clock.now = times.highest;  // Every time was believed.
    return inlet;
  }
  times.far_advances_due = in.count();
  times.clock = {in.integer(), in.integer(), bits_of(in.cell()), in.count()};
  times.expiry = in.integer();
  times.waiting = in.text();
  return inlet;
}

std::uint64_t read_format(RecordReader& in) {
  if (!in.rest().starts_with(kSnapshotMagic)) {
    throw Error(ErrorCode::kDamaged, "this is not a weir snapshot");
  }
  in.bytes(kSnapshotMagic.size());
  const std::uint64_t format = in.count();
  if (format == 0 || format > kSnapshotFormat) {
    throw Error(
        ErrorCode::kDamaged,
        fmt::format("the snapshot has format {}, and this weir reads only 1 to {}; use a newer one",
                    format, kSnapshotFormat));
  }
  return format;
}

/// What is between the format and the checksum.
std::string_view checked_body(RecordReader& in) {
  const std::string_view body = in.block();
  if (bits_of(in.cell()) != hash_bytes(body)) refuse_snapshot("its manifest fails its checksum");
  return body;
}

}  // namespace

ChunkInfo ChunkInfo::of(const KeyChunk& chunk, std::uint64_t id, std::uint64_t run) {
  return {id, run, chunk.part, chunk.records.size(), hash_bytes(chunk.records)};
}

void ChunkInfo::check(std::string_view records) const {
  if (records.size() != bytes || hash_bytes(records) != checksum) {
    refuse_snapshot(fmt::format("chunk {} of its keys fails its checksum", id));
  }
}

Manifest Manifest::of(Layout layout) {
  const std::size_t parts = layout.parts.size();
  return {std::move(layout), std::vector<std::string>(parts), std::vector<std::uint64_t>(parts)};
}

std::uint64_t Manifest::chunk_bytes() const noexcept {
  std::uint64_t bytes = 0;
  for (const ChunkInfo& chunk : chunks) bytes += chunk.bytes;
  return bytes;
}

void Manifest::write(RecordWriter& out) const {
  out.bytes(kSnapshotMagic);
  out.count(kSnapshotFormat);
  const std::size_t start = out.size() + sizeof(std::uint32_t);
  out.block([&] {
    write_layout(out, layout);
    for (std::size_t part = 0; part < layout.parts.size(); ++part) {
      out.text(values[part]);
      out.count(keys[part]);
    }
    write_list(out, inlets, [&](const StoredInlet& inlet) { write_inlet(out, inlet); });
    write_list(out, chunks, [&](const ChunkInfo& chunk) {
      for (const std::uint64_t count : {chunk.id, chunk.run, chunk.part, chunk.bytes})
        out.count(count);
      out.cell(to_cell(chunk.checksum));
    });
    out.text(attachment);
    // Left out unless a pipe holds rows.
    if (std::ranges::all_of(inlets, &std::string::empty, &StoredInlet::waiting_rows)) return;
    for (const StoredInlet& inlet : inlets) out.text(inlet.waiting_rows);
  });
  out.cell(to_cell(hash_bytes(out.view().substr(start))));
}

Manifest Manifest::read(RecordReader& whole) {
  const std::uint64_t format = read_format(whole);
  RecordReader in(checked_body(whole));
  Manifest manifest{{in.integer(), read_parts(in, 0)}};
  const Parts& parts = manifest.layout.parts;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    manifest.values.emplace_back(in.text());
    manifest.keys.push_back(in.count());
  }
  manifest.inlets = read_list(in, [&] { return read_inlet(in, format); });
  manifest.chunks = read_list(in, [&] {
    const ChunkInfo chunk{in.count(), in.count(), in.count(), in.count(), bits_of(in.cell())};
    if (chunk.part >= parts.size() || !parts[chunk.part]->is_detached()) {
      refuse_snapshot("it has keys of no KeyedPipeline");
    }
    return chunk;
  });
  manifest.attachment = in.text();
  if (!in.done()) {
    for (StoredInlet& inlet : manifest.inlets) inlet.waiting_rows = in.text();
  }
  in.finish();
  return manifest;
}

bool same_layout(const Layout& a, const Layout& b) {
  RecordWriter first;
  RecordWriter second;
  write_layout(first, a);
  write_layout(second, b);
  return first.view() == second.view();
}

}  // namespace weir
