#include "scheduler/config/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "scheduler/config/text.hpp"

namespace weir::scheduling {
namespace {

// PCRE2 counts steps afresh at each starting place, so its limit alone lets a long text take for
// ever. A search therefore gets only a few steps at each place. If it needs more, it is repeated
// with a form of the pattern that finds the place itself, and so has one count for the whole text.
constexpr std::uint32_t kQuickSteps = 256;
constexpr std::size_t kThoroughSteps = 1'000'000;
constexpr std::size_t kThoroughStepsPerByte = 32;
constexpr std::uint32_t kMostGroups = 99;

/// What one thread needs to search.
struct Workspace {
  Workspace() {
    if (match == nullptr || quick == nullptr || thorough == nullptr) throw std::bad_alloc();
    pcre2_set_match_limit(quick, kQuickSteps);
    pcre2_jit_stack_assign(thorough, nullptr, stack);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    pcre2_match_data_free(match);
    pcre2_match_context_free(quick);
    pcre2_match_context_free(thorough);
    pcre2_jit_stack_free(stack);
  }

  pcre2_match_data* match = pcre2_match_data_create(kMostGroups + 1, nullptr);
  pcre2_match_context* quick = pcre2_match_context_create(nullptr);
  pcre2_match_context* thorough = pcre2_match_context_create(nullptr);
  pcre2_jit_stack* stack = pcre2_jit_stack_create(32 << 10, 64 << 20, nullptr);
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

}  // namespace

Pattern::Pattern(std::string source) : source_(std::move(source)) {
  const Translation pattern = translate(source_);
  quick_ = compile_pattern(pattern.text, pattern.options);
  const char* end_of_comment = (pattern.options & PCRE2_EXTENDED) != 0 ? "\n" : "";
  // Not anchored by an option, so that the search resumes after bytes that are not UTF-8.
  thorough_ = compile_pattern(
      fmt::format(R"((?s:.*?)\K(?:{}\E{})|(?s:.*+)(*SKIP)(*FAIL))", pattern.text, end_of_comment),
      pattern.options | PCRE2_NO_DOTSTAR_ANCHOR);
  pcre2_pattern_info(quick_.get(), PCRE2_INFO_CAPTURECOUNT, &groups_);
  // Where the system allows no JIT, the interpreter does the same more slowly.
  jitted_ = pcre2_jit_compile(quick_.get(), PCRE2_JIT_COMPLETE) == 0;
  pcre2_jit_compile(thorough_.get(), PCRE2_JIT_COMPLETE);
}

Pattern::Outcome Pattern::search(std::string_view text, std::size_t from) const {
  const Workspace& space = workspace();
  const PCRE2_SPTR units = units_of(text);
  int result = (jitted_ ? pcre2_jit_match : pcre2_match)(quick_.get(), units, text.size(), from, 0,
                                                         space.match, space.quick);
  if (result < PCRE2_ERROR_NOMATCH) [[unlikely]] {
    const std::size_t steps = kThoroughSteps + kThoroughStepsPerByte * text.size();
    pcre2_set_match_limit(space.thorough, std::min<std::size_t>(steps, INT32_MAX));
    result = pcre2_match(thorough_.get(), units, text.size(), from, 0, space.match, space.thorough);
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
