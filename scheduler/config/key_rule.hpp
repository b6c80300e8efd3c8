#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/config/subject.hpp"

namespace weir::scheduling {

/// A KeySubstitution: rewrites a key in place. False if its computation fails.
using Rewrite = std::function<bool(Subject&, std::string& key)>;

/// "s/regex/replacement/flags" or "s//OP/e". Throws if it is not valid.
Rewrite parse_substitution(std::string_view text);

/// Makes a message's key, by a KeyTemplate and perhaps a KeySubstitution.
class KeyRule {
 public:
  KeyRule(std::string_view key_template, Rewrite rewrite);

  /// Returns `scratch` or one of the message's own strings, or null if the message has no key.
  [[nodiscard]] const std::string* make(Subject& subject, std::string& scratch) const;

  void list_properties(std::set<std::string>& names) const;

 private:
  struct Part {
    std::string literal;
    std::optional<Property> then;
  };

  std::vector<Part> parts_;
  Rewrite rewrite_;
  bool is_one_property_;
};

}  // namespace weir::scheduling
