#include "tests/fuzz/json_mutator.hpp"

#include <map>
#include <random>
#include <vector>

#include "support/json.hpp"

namespace weir::fuzz {
namespace {

constexpr const char* kEdgeValues = R"([
  0, 1, 2, 3, -1, 0.5, -0.0, 63, 64, 65, 255, 256, 257, 65536, 2147483648, 4294967296,
  9007199254740993, 9223372036854775807, -9223372036854775808, 18446744073709551615, 1e19, 1e308,
  -1e308, 5e-324, null, true, false, "", "0", "-1", "1ns", "106751d", "i2", "o2", "c1", [], {}])";

struct Place {
  Json* value;
  Json* parent;
  std::string name;  ///< Of the member that it is, or is in.
};

void list_places(Json& parent, const std::string& name, std::vector<Place>& places) {
  if (!parent.is_structured()) return;
  for (auto item = parent.begin(); item != parent.end(); ++item) {
    const std::string own = parent.is_object() ? item.key() : name + "[]";
    places.push_back({&*item, &parent, own});
    list_places(*item, own, places);
  }
}

}  // namespace

std::optional<std::string> mutate_json(std::string_view text, unsigned seed,
                                       void (*mutate_bytes)(std::string&)) {
  static const Json edges = parse_json(kEdgeValues, {}, "the edge values");
  // Some values that each name has had in any input, which is how inputs are crossed.
  static std::map<std::string, std::vector<Json>> seen;
  constexpr std::size_t kMostSeen = 128;

  Json document;
  try {
    document = parse_json(text, {}, "the input");
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<Place> places;
  list_places(document, "", places);
  if (places.empty()) return std::nullopt;

  std::mt19937 random(seed);
  const auto any = [&](auto& list) -> auto& { return list[random() % list.size()]; };
  const auto& [value, parent, name] = any(places);
  std::vector<Json>& alike = seen[name];
  (alike.size() < kMostSeen ? alike.emplace_back() : any(alike)) = *value;

  const unsigned way = random() % 8;
  if (way == 0) {
    *value = Json(*any(places).value);
  } else if (way == 1 && parent->is_object()) {
    parent->erase(name);
  } else if (way == 1) {
    parent->erase(random() % parent->size());
  } else if (way == 2 && parent->is_object()) {
    auto& [other, values] =
        *std::next(seen.begin(), static_cast<std::ptrdiff_t>(random() % seen.size()));
    (*parent)[other] = any(values);
  } else if (way == 2) {
    parent->push_back(any(alike));
  } else if (way < 5) {
    *value = any(alike);
  } else if (way < 7 && value->is_string()) {
    mutate_bytes(value->get_ref<std::string&>());
  } else {
    *value = any(edges);
  }
  return document.dump(-1, ' ', false, Json::error_handler_t::ignore);
}

}  // namespace weir::fuzz
