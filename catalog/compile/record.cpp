#include "catalog/compile/record.hpp"

#include <fmt/core.h>

#include "catalog/store/format.hpp"
#include "weir/error.hpp"

namespace weir::compilation {
namespace {

constexpr std::uint64_t kRecordFormat = 1;

void add_mark(store::Fields& fields, Mark mark) { fields.add(mark.number).add(mark.stamp); }

Mark read_mark(store::FieldReader& fields) {
  return {static_cast<VersionNumber>(fields.integer()), fields.integer()};
}

}  // namespace

Mark Mark::of(const CatalogVersion& version) {
  return {version.number().value_or(-1), version.info().stamp};
}

std::optional<CatalogVersion> Mark::find_in(const Catalog& catalog) const {
  if (number < 0) return CatalogVersion();
  std::optional<CatalogVersion> version = catalog.find(number);
  if (version && version->info().stamp != stamp) return std::nullopt;
  return version;
}

const RunRecord::Input* RunRecord::input(std::string_view name) const {
  for (const Input& candidate : inputs) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

std::string job_name(std::span<const std::string> sorted_output_layers) {
  store::Fields fields;
  for (const std::string& layer : sorted_output_layers) fields.add(layer);
  return fmt::format("{:016x}", fields.checksum());
}

std::string encode(const RunRecord& record) {
  store::Fields fields;
  fields.add(kRecordFormat).add(record.shape).add(record.fingerprint);
  add_mark(fields, record.base);
  for (const RunRecord::Input& input : record.inputs) {
    fields.add(input.name);
    add_mark(fields, input.read);
    add_mark(fields, input.previous);
  }
  return fields.bytes();
}

RunRecord decode_record(std::string_view bytes) {
  store::FieldReader fields(bytes);
  if (fields.integer() != kRecordFormat) {
    throw Error(ErrorCode::kDamaged, "the previous run was made by a newer weir: use that");
  }
  RunRecord record{fields.integer(), fields.bytes(), read_mark(fields)};
  while (!fields.at_end()) {
    record.inputs.push_back({fields.bytes(), read_mark(fields), read_mark(fields)});
  }
  return record;
}

std::string encode(const InputKey& key) {
  const auto role = static_cast<std::uint64_t>(key.role);
  return store::Fields().add(role).add(key.catalog).add(key.layer).add(key.partition).bytes();
}

std::string encode(const OutputKey& key) {
  return store::Fields().add(key.layer).add(key.partition).bytes();
}

std::vector<InputKey> decode_inputs(std::string_view bytes) {
  std::vector<InputKey> keys;
  for (store::FieldReader fields(bytes); !fields.at_end();) {
    keys.push_back(
        {static_cast<InputRole>(fields.integer()), fields.bytes(), fields.bytes(), fields.bytes()});
  }
  return keys;
}

std::vector<OutputKey> decode_outputs(std::string_view bytes) {
  std::vector<OutputKey> keys;
  for (store::FieldReader fields(bytes); !fields.at_end();) {
    keys.push_back({fields.bytes(), fields.bytes()});
  }
  return keys;
}

std::string describe(const InputKey& key) {
  const std::string place = store::place_of(key.layer, key.partition);
  if (key.role == InputRole::kFeedback) return place + " of the feedback";
  return fmt::format("{} of {}{}", place, key.role == InputRole::kPrevious ? "the previous " : "",
                     store::in_quotes(key.catalog));
}

std::string describe(const OutputKey& key) { return store::place_of(key.layer, key.partition); }

}  // namespace weir::compilation
