#pragma once

// State as a snapshot sees it: parts with named fields, which say nothing of where a slot has them.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/schema.hpp"

namespace weir {

/// The values are stored, and must never change.
enum class FieldType : std::uint8_t {
  kNumber = 0,
  kInteger = 1,
  kText = 2,
  kFlag = 3,
  kList = 4,      ///< A count, and then its own fields that many times.
  kOptional = 5,  ///< A flag, and then its own fields if that is set.
  kSlot = 6,      ///< A block for each of the part's inner parts.
};

constexpr FieldType field_type(Kind kind) noexcept {
  if (kind == Kind::kNumber) return FieldType::kNumber;
  return kind == Kind::kText ? FieldType::kText : FieldType::kInteger;
}

struct Field {
  std::string name;
  FieldType type = FieldType::kNumber;
  std::vector<Field> fields;
};

inline Field list_of(std::string name, std::vector<Field> fields) {
  return {std::move(name), FieldType::kList, std::move(fields)};
}
inline Field optional_of(std::string name, std::vector<Field> fields) {
  return {std::move(name), FieldType::kOptional, std::move(fields)};
}

/// An operator that a part belongs to. A part is restored only if all of this is as it was.
struct Owner {
  // Which state it is.
  std::string operator_id;  ///< With its path.
  std::string item;  ///< Among that operator's: a formula's text, or else a kind and a count.
  // What it means.
  std::string parameters;      ///< "MovingAverage window_size=20"
  std::string columns;         ///< The input columns that feed it,
  std::uint64_t upstream = 0;  ///< and a hash of the operators through which they do.
};

struct Part;
using Parts = std::vector<std::shared_ptr<Part>>;

/// The state of one node or actor.
struct Part {
  enum class Role : std::uint8_t {
    kState = 0,
    kIncidental = 1,  ///< It comes and goes with the way a graph is run, and nobody is told.
  };
  /// Where one of its first fields lies as it is, so that its kernel need not write it.
  struct Plain {
    std::size_t offset;
    std::size_t state;  ///< Among the node's, until the slots are laid out.
    bool is_flag;
  };

  Part() = default;
  explicit Part(std::string given_kind, std::vector<Field> given_fields = {})
      : kind(std::move(given_kind)), fields(std::move(given_fields)) {}

  /// Adds a plain field, before any that are not.
  Part& with(std::string name, FieldType type, std::size_t offset = 0, std::size_t state = 0) {
    fields.insert(fields.begin() + static_cast<std::ptrdiff_t>(plain.size()),
                  {std::move(name), type});
    plain.push_back({offset, state, type == FieldType::kFlag});
    return *this;
  }
  Part& number(std::string name, std::size_t offset = 0, std::size_t state = 0) {
    return with(std::move(name), FieldType::kNumber, offset, state);
  }
  Part& integer(std::string name, std::size_t offset = 0, std::size_t state = 0) {
    return with(std::move(name), FieldType::kInteger, offset, state);
  }
  Part& flag(std::string name, std::size_t offset) {
    return with(std::move(name), FieldType::kFlag, offset);
  }

  /// Whether its keys have records of their own, each with `fields`, rather than lying in it.
  [[nodiscard]] bool is_detached() const noexcept { return !key.empty(); }

  std::string kind;
  std::vector<Field> fields;
  std::vector<Field> key;
  Role role = Role::kState;
  std::vector<Owner> owners;  ///< Several if equal nodes were merged.
  Parts inner;

  // Not stored.
  std::size_t index = 0;  ///< Among its parent's inner parts, or the outermost.
  std::vector<Plain> plain;
  const Part* source = nullptr;  ///< What it is restored from.
  /// If it holds a KeyedPipeline's keys: how long one outlives its last row, or 0 for ever.
  std::optional<Time> ttl;
};

/// For an actor's part, as it joins a machine's state at `offset`.
inline std::shared_ptr<Part> moved_by(Part part, std::size_t offset) {
  for (Part::Plain& field : part.plain) field = {field.offset + offset, 0, field.is_flag};
  return std::make_shared<Part>(std::move(part));
}

}  // namespace weir
