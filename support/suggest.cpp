#include "support/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace weir {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (lower(c) == lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({changed, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string suggest(std::string_view name, const std::vector<std::string>& names) {
  constexpr std::size_t kLongest = 64;
  std::size_t best = name.size() / 3 + 1;
  std::string hint;
  for (const std::string& candidate : names) {
    if (name.size() > kLongest || candidate.size() > kLongest) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance >= best) continue;
    best = distance;
    hint = " (did you mean '" + candidate + "'?)";
  }
  return hint;
}

}  // namespace weir
