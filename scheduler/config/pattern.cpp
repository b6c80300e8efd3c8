#include "scheduler/config/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <map>
#include <new>
#include <ranges>
#include <utility>

#include "scheduler/config/text.hpp"
#include "weir/error.hpp"

namespace weir::scheduling {
namespace {

// PCRE2 counts steps afresh at each starting place, and a repeat that runs over the whole text is
// one step. So its limit bounds only a search of a short text. A long text, or one that needs more
// than a few steps at some place, is searched with a metered form of the pattern: that has a
// callout after each choice, which charges for the step and for the bytes passed since the last.
constexpr std::size_t kShortTextBytes = 2048;
constexpr std::uint32_t kQuickSteps = 256;
constexpr std::size_t kStepsAtOnePlace = 1'000'000;
constexpr std::size_t kStepsAtOnePlacePerByte = 32;
constexpr std::size_t kWork = 100'000'000;
constexpr std::size_t kWorkPerByte = 1000;
constexpr std::size_t kWorkOfStep = 16;
constexpr std::uint32_t kMostGroups = 99;

/// The work that the searches of one text may still do.
struct Meter {
  /// PCRE2's callout.
  static int charge(pcre2_callout_block* step, void* data) noexcept {
    Meter& meter = *static_cast<Meter*>(data);
    if (std::exchange(meter.start, step->start_match) != step->start_match)
      meter.position = step->start_match;
    const std::size_t last = std::exchange(meter.position, step->current_position);
    std::size_t work = kWorkOfStep + (meter.position > last ? meter.position - last : 0);
    // A back reference may compare a whole group and then fail, which no callout would see.
    for (std::size_t group = 1; meter.refers_back && group < step->capture_top; ++group)
      work += step->offset_vector[2 * group + 1] - step->offset_vector[2 * group];
    meter.left -= std::min(work, meter.left);
    return meter.left == 0 ? PCRE2_ERROR_CALLOUT : 0;
  }

  std::size_t left = 0;
  bool refers_back = false;
  std::size_t start = PCRE2_UNSET;  // These two are of the last callout.
  std::size_t position = 0;
};

/// What one thread needs to search.
struct Workspace {
  Workspace() {
    if (match == nullptr || quick == nullptr || metered == nullptr) throw std::bad_alloc();
    pcre2_set_match_limit(quick, kQuickSteps);
    pcre2_jit_stack_assign(metered, nullptr, stack);
    pcre2_set_callout(metered, Meter::charge, &meter);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    pcre2_match_data_free(match);
    pcre2_match_context_free(quick);
    pcre2_match_context_free(metered);
    pcre2_jit_stack_free(stack);
  }

  pcre2_match_data* match = pcre2_match_data_create(kMostGroups + 1, nullptr);
  pcre2_match_context* quick = pcre2_match_context_create(nullptr);
  pcre2_match_context* metered = pcre2_match_context_create(nullptr);
  pcre2_jit_stack* stack = pcre2_jit_stack_create(32 << 10, 64 << 20, nullptr);
  Meter meter;
};

Workspace& workspace() {
  thread_local Workspace instance;
  return instance;
}

struct Translation {
  std::string text;
  std::uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
};

std::uint32_t option_for(char flag) noexcept {
  switch (flag) {
    case 'i':
      return PCRE2_CASELESS;
    case 'm':
      return PCRE2_MULTILINE;
    case 's':
      return PCRE2_DOTALL;
    default:
      return PCRE2_EXTENDED;
  }
}

/// The length of the `\d` or `[:digit:]` that `text` starts with, or 0.
std::size_t class_length(std::string_view text) noexcept {
  if (text.size() >= 2 && text[0] == '\\') {
    return std::string_view("dDwWsS").find(text[1]) == std::string_view::npos ? 0 : 2;
  }
  if (!text.starts_with("[:")) return 0;
  const std::size_t end = text.find_first_not_of("^abcdefghijklmnopqrstuvwxyz", 2);
  return end != std::string_view::npos && text.substr(end).starts_with(":]") ? end + 2 : 0;
}

/// Copies the set that `source` starts with. As in Perl, a hyphen beside a class is a hyphen.
void translate_set(std::string_view& source, std::string& out) {
  const auto copy = [&](std::size_t length) {
    out += source.substr(0, length);
    source.remove_prefix(std::min(length, source.size()));
  };
  copy(source.starts_with("[^") ? 2 : 1);
  if (source.starts_with(']')) copy(1);
  for (bool after_class = false; !source.empty() && source[0] != ']';) {
    if (source[0] == '-' && (after_class || class_length(source.substr(1)) > 0)) out += '\\';
    const std::size_t length = class_length(source);
    after_class = length > 0;
    copy(after_class ? length : source[0] == '\\' ? 2 : 1);
  }
}

/// Flags govern the whole pattern wherever they stand, so they become options.
Translation translate(std::string_view source) {
  Translation result;
  while (!source.empty()) {
    if (source[0] == '[') {
      translate_set(source, result.text);
      continue;
    }
    const std::size_t end = source.starts_with("(?") ? source.find_first_not_of("imsx", 2) : 0;
    if (end > 2 && end < source.size() && source[end] == ')') {
      for (const char flag : source.substr(2, end - 2)) result.options |= option_for(flag);
      source.remove_prefix(end + 1);
      continue;
    }
    const std::string_view item = source.substr(0, source[0] == '\\' ? 2 : 1);
    result.text += item;
    source.remove_prefix(item.size());
  }
  return result;
}

PCRE2_SPTR units_of(std::string_view text) noexcept {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::shared_ptr<pcre2_code> compile_pattern(std::string_view text, std::uint32_t options) {
  const std::shared_ptr<pcre2_compile_context> context(pcre2_compile_context_create(nullptr),
                                                       pcre2_compile_context_free);
  if (!context) throw std::bad_alloc();
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_LF);
  // As in Perl, `\y` is y.
  pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(units_of(text), text.size(), options, &error, &offset, context.get());
  if (code == nullptr) {
    std::array<char, 256> cause{};
    pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size());
    invalid(fmt::format("is not a valid pattern: {}", cause.data()));
  }
  return {code, pcre2_code_free};
}

/// The pattern with a callout after each quantifier and `|`, and before each group's repeat,
/// back reference and recursion. PCRE2_AUTO_CALLOUT has one before every item, and so only finds
/// the items here: a callout at the start would turn off the shortcuts that make such as `\w+@`
/// take linear time.
std::string with_callouts(const Translation& pattern) {
  using Items = std::map<std::size_t, std::size_t>;  // Their lengths, by their places.
  Items items;
  const auto note = [](pcre2_callout_enumerate_block* item, void* data) {
    static_cast<Items*>(data)->emplace(item->pattern_position, item->next_item_length);
    return 0;
  };
  pcre2_callout_enumerate(compile_pattern(pattern.text, pattern.options | PCRE2_AUTO_CALLOUT).get(),
                          note, &items);

  std::string text = pattern.text;
  for (const auto& [place, length] : std::views::reverse(items)) {
    std::string_view item = std::string_view(pattern.text).substr(place, length);
    if (item.ends_with("\\Q")) item.remove_suffix(2);
    const auto is_quoted = [&] {
      const std::size_t quote = pattern.text.rfind("\\Q", place);
      return quote != item.npos && pattern.text.find("\\E", quote) > place;
    };
    if (item.size() < 2 && (item != "|" || is_quoted())) continue;
    const std::size_t closed = item[0] == '(' ? item.find(')') : 0;
    const bool chooses = item[0] == '|' || item.find_first_of("*+?{", closed) != item.npos;
    if (chooses) text.insert(place + item.size(), "(?C)");
    const bool refers = item[0] == '(' ? closed != item.npos
                                       : item[0] == '\\' && item.find_first_of("123456789gk") == 1;
    if (refers || (item[0] == ')' && chooses)) text.insert(place, "(?C)");
  }
  return text;
}

}  // namespace

Pattern::Pattern(std::string source) : source_(std::move(source)) {
  const Translation pattern = translate(source_);
  quick_ = compile_pattern(pattern.text, pattern.options);
  try {
    metered_ = compile_pattern(with_callouts(pattern), pattern.options);
  } catch (const Error&) {
    metered_ = quick_;  // With callouts, some thousands of items are too many for PCRE2.
  }
  pcre2_pattern_info(quick_.get(), PCRE2_INFO_CAPTURECOUNT, &groups_);
  pcre2_pattern_info(quick_.get(), PCRE2_INFO_BACKREFMAX, &last_back_reference_);
  // Where the system allows no JIT, the interpreter does the same more slowly.
  jitted_ = pcre2_jit_compile(quick_.get(), PCRE2_JIT_COMPLETE) == 0;
  pcre2_jit_compile(metered_.get(), PCRE2_JIT_COMPLETE);
}

Pattern::Outcome Pattern::search(std::string_view text, std::size_t from) const {
  Workspace& space = workspace();
  if (from == 0) space.meter.left = kWork + kWorkPerByte * text.size();
  const PCRE2_SPTR units = units_of(text);
  int result = PCRE2_ERROR_MATCHLIMIT;
  if (text.size() <= kShortTextBytes) [[likely]] {
    result = (jitted_ ? pcre2_jit_match : pcre2_match)(quick_.get(), units, text.size(), from, 0,
                                                       space.match, space.quick);
  }
  if (result < PCRE2_ERROR_NOMATCH) {
    space.meter = {space.meter.left, last_back_reference_ != 0};
    const std::size_t steps = kStepsAtOnePlace + kStepsAtOnePlacePerByte * text.size();
    pcre2_set_match_limit(space.metered, std::min<std::size_t>(steps, INT32_MAX));
    result = pcre2_match(metered_.get(), units, text.size(), from, 0, space.match, space.metered);
  }
  if (result >= 0) return Outcome::kHit;
  return result == PCRE2_ERROR_NOMATCH ? Outcome::kMiss : Outcome::kCutOff;
}

std::string_view Pattern::group(std::string_view text, std::size_t number) const noexcept {
  if (number > std::min(groups_, kMostGroups)) return {};
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(workspace().match) + 2 * number;
  if (ends[0] == PCRE2_UNSET) return {};
  return text.substr(ends[0], ends[1] - ends[0]);
}

}  // namespace weir::scheduling
