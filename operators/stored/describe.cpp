#include "operators/stored/describe.hpp"

#include <fmt/core.h>

#include <charconv>

#include "operators/state/key_word.hpp"
#include "operators/stored/state_matcher.hpp"
#include "operators/stored/stored_rows.hpp"

namespace weir {
namespace {

/// Nothing in it can end the line or drive a terminal.
std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char c : text) {
    shown +=
        c < ' ' || c == 0x7F ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return shown;
}

class StateText {
 public:
  void heading(const Part& part, std::size_t depth, std::string_view remark = "") {
    for (const Owner& owner : part.owners) {
      const std::string fed = owner.columns.empty() ? "" : ", of " + owner.columns;
      line(depth, fmt::format("{}: {}{}{}", name_of(owner), owner.parameters, fed, remark));
    }
  }

  void outline(const Parts& parts, std::size_t depth) {
    for (const auto& part : parts) {
      if (part->role == Part::Role::kIncidental) continue;
      heading(*part, depth);
      outline(part->inner, depth + 1);
    }
  }

  void part(const Part& part, std::string_view bytes, std::size_t depth) {
    if (part.role == Part::Role::kIncidental) return;
    heading(part, depth);
    RecordReader in(bytes);
    for (const Field& each : part.fields) field(part, each, in, depth + 1);
    in.finish();
  }

  std::string text;

 private:
  void line(std::size_t depth, std::string_view content) {
    text.append(2 * depth, ' ').append(printable(content)) += '\n';
  }

  static bool holds_slot(const Field& field) {
    return field.type == FieldType::kSlot || std::ranges::any_of(field.fields, holds_slot);
  }

  static std::size_t items_of(const Field& field, RecordReader& in) {
    if (field.fields.empty()) refuse_snapshot("its layout has a list of nothing");
    if (field.type == FieldType::kList) return in.length();
    return in.flag() ? 1 : 0;
  }

  /// On one line.
  static std::string value(const Field& field, RecordReader& in) {
    if (field.type == FieldType::kNumber) return fmt::format("{}", in.cell());
    if (field.type == FieldType::kInteger) return fmt::format("{}", in.integer());
    if (field.type == FieldType::kText) return fmt::format("\"{}\"", in.text());
    if (field.type == FieldType::kFlag) return in.flag() ? "true" : "false";
    std::string items;
    for (std::size_t left = items_of(field, in); left > 0; --left) {
      std::string item;
      for (const Field& inner : field.fields) {
        const std::string name = field.fields.size() == 1 ? "" : inner.name + ": ";
        item += (item.empty() ? "" : ", ") + name + value(inner, in);
      }
      items += (items.empty() ? "" : ", ") + (field.fields.size() == 1 ? item : '{' + item + '}');
    }
    if (field.type == FieldType::kList) return '[' + items + ']';
    return items.empty() ? "none" : items;
  }

  void field(const Part& owner, const Field& field, RecordReader& in, std::size_t depth) {
    if (field.type == FieldType::kSlot) {
      for (const auto& inner : owner.inner) part(*inner, in.block(), depth);
    } else if (!holds_slot(field)) {
      line(depth, field.name + ": " + value(field, in));
    } else {
      for (std::size_t left = items_of(field, in); left > 0; --left) {
        line(depth, field.name + ':');
        for (const Field& inner : field.fields) this->field(owner, inner, in, depth + 1);
      }
    }
  }
};

template <class T>
std::optional<T> whole_text_as(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string describe_manifest(const Manifest& manifest) {
  StateText out;
  for (const auto& part : manifest.layout.parts) {
    if (!part->is_detached()) {
      out.part(*part, manifest.values[part->index], 0);
    } else if (part->role != Part::Role::kIncidental) {
      const std::uint64_t keys = manifest.keys[part->index];
      out.heading(*part, 0, fmt::format("; {} key{}", keys, keys == 1 ? "" : "s"));
      out.outline(part->inner, 1);
    }
  }
  std::size_t waiting = 0;
  for (const StoredInlet& inlet : manifest.inlets)
    waiting += StoredRows::read(inlet.times.waiting).rows.size();
  if (waiting != 0) out.text += fmt::format("rows that wait for the lateness: {}\n", waiting);
  return out.text;
}

std::string describe_record(const Part& part, std::string_view fields) {
  StateText out;
  out.part(part, fields, 0);
  return out.text;
}

std::optional<std::string> encode_key(const Part& part, std::span<const std::string> columns) {
  if (columns.size() != part.key.size()) return std::nullopt;
  RecordWriter out;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const FieldType type = part.key[i].type;
    if (type == FieldType::kText) {
      out.text(columns[i]);
    } else if (const auto integer = whole_text_as<std::int64_t>(columns[i]);
               integer && type == FieldType::kInteger) {
      out.integer(*integer);
    } else if (const auto number = whole_text_as<double>(columns[i]);
               number && type == FieldType::kNumber) {
      out.cell(to_cell(number_word(*number)));
    } else {
      return std::nullopt;
    }
  }
  return std::string(out.view());
}

}  // namespace weir
