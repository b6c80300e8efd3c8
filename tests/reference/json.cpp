#include "tests/reference/json.hpp"

#include <nlohmann/json.hpp>

namespace reference {
namespace {

using Document = nlohmann::ordered_json;

Json from_document(const Document& document) {
  if (document.is_boolean()) return document.get<bool>();
  if (document.is_number_integer()) return document.get<std::int64_t>();
  if (document.is_number()) return document.get<double>();
  if (document.is_string()) return document.get<std::string>();
  if (document.is_null()) return {};
  Json json = document.is_array() ? Json::array() : Json::object();
  for (auto item = document.begin(); item != document.end(); ++item) {
    if (document.is_array()) {
      json.push(from_document(*item));
    } else {
      json.field(item.key()) = from_document(*item);
    }
  }
  return json;
}

Document to_document(const Json& json) {
  Document document;
  switch (json.type()) {
    case Json::Type::kNull:
      break;
    case Json::Type::kBoolean:
      return json.integer() != 0;
    case Json::Type::kInteger:
      return json.integer();
    case Json::Type::kNumber:
      return json.number();
    case Json::Type::kText:
      return json.text();
    case Json::Type::kArray:
      document = Document::array();
      for (const Json& item : json.items()) document.push_back(to_document(item));
      break;
    case Json::Type::kObject:
      document = Document::object();
      for (const std::string& name : json.names()) document[name] = to_document(json[name]);
      break;
  }
  return document;
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : type_(Type::kBoolean), integer_(value ? 1 : 0) {}
Json::Json(double value) : type_(Type::kNumber), number_(value) {}
Json::Json(std::string value) : type_(Type::kText), text_(std::move(value)) {}
Json::Json(const char* value) : Json(std::string(value)) {}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::array(std::initializer_list<Json> items) {
  Json json;
  json.type_ = Type::kArray;
  json.items_ = items;
  return json;
}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> fields) {
  Json json;
  json.type_ = Type::kObject;
  for (const auto& [name, value] : fields) json.field(name) = value;
  return json;
}

Json Json::parse(std::string_view text) { return from_document(Document::parse(text)); }

std::string Json::dump() const { return to_document(*this).dump(); }

double Json::number(double otherwise) const {
  if (is_null()) return otherwise;
  return type_ == Type::kNumber ? number_ : static_cast<double>(integer_);
}

std::int64_t Json::integer(std::int64_t otherwise) const {
  if (is_null()) return otherwise;
  return type_ == Type::kNumber ? static_cast<std::int64_t>(number_) : integer_;
}

std::size_t Json::count(std::size_t otherwise) const {
  return is_null() ? otherwise : static_cast<std::size_t>(integer());
}

std::string Json::text(const char* otherwise) const { return is_null() ? otherwise : text_; }

std::vector<double> Json::numbers() const {
  std::vector<double> list;
  list.reserve(size());
  for (const Json& item : items_) list.push_back(item.number());
  return list;
}

std::vector<std::size_t> Json::counts() const {
  std::vector<std::size_t> list;
  list.reserve(size());
  for (const Json& item : items_) list.push_back(item.count());
  return list;
}

const Json& Json::operator[](std::string_view name) const {
  static const Json null;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (names_[i] == name) return items_[i];
  }
  return null;
}

Json& Json::field(std::string_view name) {
  type_ = Type::kObject;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (names_[i] == name) return items_[i];
  }
  names_.emplace_back(name);
  return items_.emplace_back();
}

void Json::push(Json item) {
  type_ = Type::kArray;
  items_.push_back(std::move(item));
}

void Json::erase(std::size_t index) {
  const auto offset = static_cast<std::ptrdiff_t>(index);
  items_.erase(items_.begin() + offset);
  if (type_ == Type::kObject) names_.erase(names_.begin() + offset);
}

}  // namespace reference
