#include "tests/reference/interpreter/keyed.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/reference/interpreter/arithmetic.hpp"
#include "tests/reference/interpreter/order.hpp"

namespace reference {
namespace {

const Json& key_fields(const Node& node, std::size_t port) {
  return node.fields.has("inputs") ? node.fields["inputs"].items().at(port) : node.fields;
}

/// A form that is equal just when keys are: 0 and -0 become one cell, as do all NaNs.
Cells without_minus_zero(Cells key) {
  for (Cell& cell : key) {
    if (auto* x = std::get_if<double>(&cell)) *x += 0.0;
  }
  return key;
}

/// For canonical keys: numbers by value with NaN last, and text by its bytes.
bool comes_before(const Cells& a, const Cells& b) {
  return std::ranges::lexicographical_compare(a, b, [](const Cell& x, const Cell& y) {
    return is_missing(x) == is_missing(y) ? x < y : is_missing(y);
  });
}

}  // namespace

Cells canonical(Cells key) {
  for (Cell& cell : key) {
    if (const auto* x = std::get_if<double>(&cell)) cell = std::isnan(*x) ? Cell() : Cell(*x + 0.0);
  }
  return key;
}

Cells key_cells(const Node& node, std::size_t port, const Cells& row) {
  Cells key;
  for (const std::size_t column : key_columns(node, port)) key.push_back(row.at(column));
  return key;
}

Time bar_start(Time time, Time interval) { return time - (time % interval + interval) % interval; }

std::vector<std::size_t> key_columns(const Node& node, std::size_t port) {
  const Json& fields = key_fields(node, port);
  if (fields.has("keyColumnIndices")) return fields["keyColumnIndices"].counts();
  if (fields.has("key_index")) return {fields["key_index"].count()};
  return node.hint().items().at(port).counts();
}

void Bars::operator()(std::vector<Queue>& queues, const Send& send) {
  while (!queues[0].empty()) {
    const Message row = take(queues[0]);
    advance({row.time, row.time}, row.tag, send);
    if (values_.empty()) start_ = bar_start(std::max(row.time, emitted_until_), interval_);
    values_.push_back(to_number(row.value.at(0)));
  }
}

void Bars::advance(const Advance& advance, std::uint64_t tag, const Send& send) {
  if (values_.empty() || advance.horizon < start_ + interval_) return;
  const std::vector<double> values = std::exchange(values_, {});
  emitted_until_ = start_ + interval_;
  Window all(values.size());
  double sum = 0;
  double compensation = 0;
  for (const double x : values) {
    all.push(x);
    add_compensated(sum, compensation, x);
  }
  const Cells bar{start_,
                  values.front(),
                  all.greatest(),
                  all.least(),
                  values.back(),
                  sum,
                  static_cast<double>(values.size())};
  send(0, {advance.time, tag, bar});
}

void Bars::list_open_bars(std::vector<Span>& bars) const {
  if (!values_.empty()) bars.push_back({start_, start_ + interval_});
}

void KeyedPipeline::operator()(std::vector<Queue>& queues, const Send& send) {
  if (waits(*node_)) return take_in_time_order(queues, nullptr, 0, send);
  for (std::size_t port = queues.size(); port-- > 0;) {
    while (!queues[port].empty()) take(port, reference::take(queues[port]), send);
  }
}

void KeyedPipeline::take_in_time_order(std::vector<Queue>& queues, const Advance* due,
                                       std::uint64_t tag, const Send& send) {
  std::vector<int> ranks(queues.size());
  for (std::size_t a = 0; a < ranks.size(); ++a) {
    for (std::size_t b = 0; b < ranks.size(); ++b) {
      if (follows(*node_->inner, a, b) && !follows(*node_->inner, b, a)) ++ranks[a];
    }
  }
  // An advance comes after the values that are looked up, and before all else.
  const int first_after_advance = std::ranges::max(ranks) > 0 ? 1 : 0;
  for (;;) {
    std::optional<std::size_t> next;
    const auto turn = [&](std::size_t port) {
      return std::pair(queues[port].front().time, ranks[port]);
    };
    for (std::size_t port = 0; port < queues.size(); ++port) {
      if (!queues[port].empty() && (!next || turn(port) <= turn(*next))) next = port;
    }
    if (due != nullptr && (!next || turn(*next) >= std::pair(due->time, first_after_advance)))
      advance(*std::exchange(due, nullptr), tag, send);
    if (!next) return;
    take(*next, reference::take(queues[*next]), send);
  }
}

void KeyedPipeline::take(std::size_t port, const Message& row, const Send& send) {
  const Cells cells = key_cells(*node_, port, row.value);
  if (std::ranges::any_of(cells, is_missing)) return;
  const Cells name = canonical(cells);
  if (keys_.contains(name) && starts_afresh(keys_.at(name), row.time)) keys_.erase(name);
  if (!keys_.contains(name))
    keys_.emplace(name, Key{Instance(*node_->inner), without_minus_zero(cells)});
  Key& key = keys_.at(name);
  key.last_row = key.last_times[port] = row.time;
  key.highest_then = *node_->highest_time;

  key.instance.give(node_->inner->entry.port + port, row.time, row.value);
  send_all(key.instance.step(), {row.time, row.tag, cells}, send);
}

void KeyedPipeline::advance(const Advance& advance, std::uint64_t tag, const Send& send) {
  std::vector<std::pair<Time, Cells>> due;
  for (const auto& [name, key] : keys_) {
    const std::vector<Span> bars = key.instance.open_bars();
    if (std::ranges::any_of(bars, [&](Span bar) { return bar.end <= advance.horizon; })) {
      const Span first =
          std::ranges::min(bars, {}, [](Span bar) { return std::pair(bar.start, !bar.read); });
      if (!first.read && std::ranges::any_of(bars, &Span::read))
        throw LeftOpen("a bar that nothing reads may order the keys");
      due.emplace_back(first.start, name);
    }
  }
  std::ranges::sort(due, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : comes_before(a.second, b.second);
  });
  for (const auto& [start, name] : due) {
    Key& key = keys_.at(name);
    send_all(key.instance.advance(advance), {advance.time, tag, key.cells}, send);
  }
}

void KeyedPipeline::list_open_bars(std::vector<Span>& bars) const {
  for (const auto& [name, key] : keys_) {
    for (const Span bar : key.instance.open_bars()) bars.push_back(bar);
  }
}

std::optional<Time> KeyedPipeline::last_time(std::size_t port, const Cells& name, Time now) const {
  const auto found = keys_.find(name);
  if (found == keys_.end()) return std::nullopt;
  const Key& key = found->second;
  if (starts_afresh(key, now) || !key.last_times.contains(port)) return std::nullopt;
  return key.last_times.at(port);
}

bool KeyedPipeline::starts_afresh(const Key& key, Time time) const {
  if (!node_->fields.has("ttl")) return false;
  const Time ttl = node_->fields["ttl"].integer();
  const bool expired = time - key.last_row > ttl || *node_->highest_time - key.highest_then > ttl;
  if (!expired) return false;
  const std::vector<Span> bars = key.instance.open_bars();
  if (!bars.empty() && std::ranges::none_of(bars, &Span::read))
    throw LeftOpen("a bar that nothing reads may keep its key");
  return bars.empty();
}

void KeyedPipeline::send_all(const Collected& results, Message key, const Send& send) const {
  if (key_fields(*node_, 0).has("keyColumnIndices")) key.value.clear();
  for (std::size_t port = 0; port < results.size(); ++port) {
    for (const Message& result : results[port]) {
      Message message = key;
      message.value.insert(message.value.end(), result.value.begin(), result.value.end());
      send(port, message);
    }
  }
}

}  // namespace reference
