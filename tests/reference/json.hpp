#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reference {

/// A JSON value. nlohmann reads and writes it, in one file, so that the others compile quickly.
class Json {
 public:
  enum class Type { kNull, kBoolean, kInteger, kNumber, kText, kArray, kObject };

  Json();
  Json(bool value);
  Json(double value);
  Json(std::string value);
  Json(const char* value);
  template <std::integral Integer>
  Json(Integer value) : Json() {
    type_ = Type::kInteger;
    integer_ = static_cast<std::int64_t>(value);
  }
  template <class T>
  Json(const std::vector<T>& list) : Json(array()) {
    for (const T& item : list) push(item);
  }
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json array(std::initializer_list<Json> items = {});
  static Json object(std::initializer_list<std::pair<const char*, Json>> fields = {});
  static Json parse(std::string_view text);
  std::string dump() const;

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::kNull; }
  bool is_text() const { return type_ == Type::kText; }

  /// Each gives `otherwise` for null. A boolean reads as 1 or 0.
  double number(double otherwise = 0) const;
  std::int64_t integer(std::int64_t otherwise = 0) const;
  std::size_t count(std::size_t otherwise = 0) const;
  std::string text(const char* otherwise = "") const;
  std::vector<double> numbers() const;
  std::vector<std::size_t> counts() const;

  /// An array's elements, or an object's values in the order of names().
  const std::vector<Json>& items() const { return items_; }
  std::vector<Json>& items() { return items_; }
  const std::vector<std::string>& names() const { return names_; }
  std::size_t size() const { return items_.size(); }

  bool has(std::string_view name) const { return !(*this)[name].is_null(); }
  /// Null if there is no such field.
  const Json& operator[](std::string_view name) const;
  /// Adds the field if there is none.
  Json& field(std::string_view name);
  void push(Json item);
  void erase(std::size_t index);

 private:
  Type type_ = Type::kNull;
  std::int64_t integer_ = 0;
  double number_ = 0;
  std::string text_;
  std::vector<Json> items_;
  std::vector<std::string> names_;
};

}  // namespace reference
