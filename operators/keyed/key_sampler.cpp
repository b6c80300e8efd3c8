#include "operators/keyed/key_sampler.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <tuple>

#include "operators/exec/runner.hpp"
#include "operators/state/key_word.hpp"
#include "support/bell.hpp"

namespace weir {
namespace {

/// Writes as much as there is room for, and returns the end.
char* write_key_cell(char* out, char* end, const Cell& cell, Kind kind) noexcept {
  std::array<char, 32> digits;
  std::string_view text;
  if (kind == Kind::kText) {
    text = text_of(cell);
  } else if (kind == Kind::kInt64 || (std::abs(cell) < 0x1p53 && cell == std::trunc(cell))) {
    const std::int64_t whole =
        kind == Kind::kInt64 ? int_of(cell) : static_cast<std::int64_t>(cell);
    text = {digits.data(), std::to_chars(digits.data(), &digits.back(), whole).ptr};
  } else {
    text = {digits.data(), std::to_chars(digits.data(), &digits.back(), cell).ptr};
  }
  return out + text.copy(out, static_cast<std::size_t>(end - out));
}

}  // namespace

class KeySampler::Sampling final : public Kernel {
 public:
  Sampling(KeySampler& sampler, const Binding& binding)
      : sampler_(sampler), scope_(binding.node().opens), keyed_rows_(*binding.in_mask(0)) {
    const PlanScope& scope = binding.plan().scopes[scope_];
    for (std::size_t i = 0; i < scope.keys.size(); ++i) {
      key_.push_back({binding.column(scope.keys[i]), scope.key_kinds[i]});
    }
  }

  void run(std::size_t rows) override {
    // Random strides, or keys that come in turn would always be hit or always be missed.
    for (; next_row_ < rows; next_row_ += 1 + hash_word(++strides_) % (2 * kRowsPerSample - 1)) {
      if (keyed_rows_.test(next_row_)) take(next_row_);
    }
    next_row_ -= rows;
  }

 private:
  void take(std::size_t row) noexcept {
    const std::uint64_t number = sampler_.next_.fetch_add(1, std::memory_order_relaxed);
    Sample& sample = sampler_.samples_[number % kSamples];
    if (sample.taken.exchange(true, std::memory_order_acquire)) return;
    char* out = sample.text.data();
    char* const end = out + sample.text.size();
    for (const KeyColumn& column : key_) {
      if (&column != key_.data() && out != end) *out++ = ',';
      out = write_key_cell(out, end, column.cells[row], column.kind);
    }
    sample.size = static_cast<std::uint8_t>(out - sample.text.data());
    sample.scope = scope_;
    sample.word = row_word(key_, row);
    sample.taken.store(false, std::memory_order_release);
  }

  KeySampler& sampler_;
  ScopeId scope_;
  const Mask& keyed_rows_;
  std::vector<KeyColumn> key_;
  std::size_t next_row_ = 0;
  std::uint64_t strides_ = 0;
};

std::unique_ptr<Kernel> KeySampler::kernel_for(const Binding& binding) {
  if (binding.node().opens == kNone || binding.outer_messages() != nullptr) return nullptr;
  const PlanScope& scope = binding.plan().scopes[binding.node().opens];
  if (scope.keys.empty() || scope.parent != 0) return nullptr;
  return std::make_unique<Sampling>(*this, binding);
}

std::vector<HotKey> KeySampler::hottest(const Plan& plan, std::size_t count) {
  constexpr std::size_t kLeastHits = 3;  // Among many keys, some come twice by chance.
  std::map<std::tuple<ScopeId, std::uint64_t, std::string>, std::size_t> hits;
  std::map<ScopeId, double> totals;
  for (Sample& sample : samples_) {
    for (Backoff backoff; sample.taken.exchange(true, std::memory_order_acquire);) backoff.pause();
    const auto [scope, word, size, text] =
        std::tuple(sample.scope, sample.word, sample.size, sample.text);
    sample.taken.store(false, std::memory_order_release);
    if (scope == kNone) continue;
    ++hits[{scope, word, std::string(text.data(), size)}];
    ++totals[scope];
  }

  std::vector<HotKey> keys;
  for (const auto& [key, times] : hits) {
    const auto& [scope, word, text] = key;
    if (times < kLeastHits) continue;
    keys.push_back(
        {plan.scopes[scope].operator_id, text, static_cast<double>(times) / totals[scope]});
  }
  std::ranges::sort(keys, std::greater(), &HotKey::share);
  keys.resize(std::min(keys.size(), count));
  return keys;
}

}  // namespace weir
