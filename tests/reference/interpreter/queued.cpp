// Matching by time, and the operators that look at their queues themselves.

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "tests/reference/interpreter/clocks.hpp"
#include "tests/reference/interpreter/keyed.hpp"
#include "tests/reference/interpreter/operators.hpp"

namespace reference {
namespace {

/// Of two heads on one clock, the one from the earlier step has no partner and never will.
bool discard_earlier_step(std::span<Queue> queues, std::span<const Clock> clocks) {
  for (std::size_t a = 0; a < queues.size(); ++a) {
    for (std::size_t b = 0; b < queues.size(); ++b) {
      if (clocks[a] && clocks[a] == clocks[b] && queues[a].front().tag < queues[b].front().tag) {
        queues[a].pop_front();
        return true;
      }
    }
  }
  return false;
}

bool discard_earliest_time(std::span<Queue> queues) {
  const auto [least, greatest] = std::ranges::minmax_element(
      queues, [](const Queue& a, const Queue& b) { return a.front().time < b.front().time; });
  const Time earliest = least->front().time;
  if (earliest == greatest->front().time) return false;
  for (Queue& queue : queues) {
    if (queue.front().time == earliest) queue.pop_front();
  }
  return true;
}

/// Takes the next row from the queues, if it is all there.
std::optional<Row> match(std::span<Queue> queues, std::span<const Clock> clocks) {
  while (std::ranges::none_of(queues, [](const Queue& q) { return q.empty(); })) {
    if (discard_earlier_step(queues, clocks) || discard_earliest_time(queues)) continue;
    Row row{.time = queues[0].front().time};
    for (Queue& queue : queues) {
      row.tag = std::max(row.tag, queue.front().tag);
      row.inputs.push_back(take(queue).value);
    }
    return row;
  }
  return std::nullopt;
}

void pass_through(std::vector<Queue>& queues, const Send& send) {
  for (std::size_t port = 0; port < queues.size(); ++port) {
    while (!queues[port].empty()) send(port, take(queues[port]));
  }
}

class Multiplexer {
 public:
  explicit Multiplexer(const Node& node)
      : node_(node), control_clocks_(std::span(node.input_clocks).subspan(node.data_inputs)) {}

  void operator()(std::vector<Queue>& queues, const Send& send) {
    const std::span<Queue> controls = std::span(queues).subspan(node_.data_inputs);
    while (true) {
      if (!control_) control_ = match(controls, control_clocks_);
      if (!control_) return;
      if (const std::optional<std::size_t> input = selected()) {
        Queue& data = queues[*input];
        while (!data.empty() && compare(*input, data.front()) < 0) data.pop_front();
        if (data.empty()) return;
        if (compare(*input, data.front()) == 0) {
          const Message chosen = take(data);
          send(0, {chosen.time, std::max(chosen.tag, control_->tag), chosen.value});
        }
      }
      for (std::size_t input = 0; input < node_.data_inputs; ++input) {
        Queue& data = queues[input];
        while (!data.empty() && compare(input, data.front()) <= 0) data.pop_front();
      }
      control_.reset();
    }
  }

 private:
  std::optional<std::size_t> selected() const {
    const std::vector<double> flags = control_->numbers();
    if (std::count(flags.begin(), flags.end(), 1.0) != 1) return std::nullopt;
    return std::ranges::find(flags, 1.0) - flags.begin();
  }

  /// Where a data message stands against the control row.
  std::strong_ordering compare(std::size_t input, const Message& data) const {
    const Clock clock = node_.input_clocks[input];
    if (clock && clock == common_clock(control_clocks_) && data.tag != control_->tag) {
      return data.tag <=> control_->tag;
    }
    return data.time <=> control_->time;
  }

  const Node& node_;
  std::span<const Clock> control_clocks_;
  std::optional<Row> control_;  // Waits for its data.
};

class Variable {
 public:
  explicit Variable(const Node& node) : default_(node.fields["default_value"].number()) {}

  void operator()(std::vector<Queue>& queues, const Send& send) {
    while (!queues[0].empty()) {
      const Message value = take(queues[0]);
      // The specification defines it only for times that increase.
      const std::pair moment(value.time, value.tag);
      if (moment == last_answer_ ||
          (!values_.empty() && moment == std::pair(values_.back().time, values_.back().tag))) {
        throw LeftOpen("a Variable meets one time twice in a step");
      }
      append(values_, value);
    }
    while (!queues[1].empty()) append(queries_, take(queues[1]));
    while (answered_ < queries_.size() && !values_.empty() &&
           queries_[answered_].time <= values_.back().time) {
      Message answer = queries_[answered_++];
      last_answer_ = {answer.time, std::max(queries_.back().tag, values_.back().tag)};
      answer.value = {default_};
      for (const Message& set : values_) {
        if (set.time <= answer.time) answer.value = set.value;
      }
      send(0, answer);
    }
  }

 private:
  static void append(std::vector<Message>& history, Message message) {
    if (!history.empty() && message.time < history.back().time) {
      throw Unspecified("time goes backwards at a Variable");
    }
    history.push_back(std::move(message));
  }

  double default_;
  std::vector<Message> values_;
  std::vector<Message> queries_;
  std::size_t answered_ = 0;
  std::optional<std::pair<Time, std::uint64_t>> last_answer_;  // Its time and step.
};

class KeyedVariable {
 public:
  explicit KeyedVariable(const Node& node) : fields_(node.fields) {}

  void operator()(std::vector<Queue>& queues, const Send& send) {
    Queue& updates = queues[0];
    Queue& queries = queues[1];
    Queue& heartbeats = queues[2];
    while (!heartbeats.empty()) heartbeat_ = std::max(heartbeat_, {take(heartbeats).time});
    while (!updates.empty()) {
      const Message update = take(updates);
      if (is_missing(update.value.at(0)) || is_missing(update.value.at(1))) continue;
      while (!queries.empty() && queries.front().time < update.time) send(0, answer(take(queries)));
      apply(to_number(update.value[0]), to_number(update.value[1]));
      updated_ = update.time;
    }
    while (!queries.empty() && queries.front().time <= std::max(heartbeat_, updated_)) {
      send(0, answer(take(queries)));
    }
  }

 private:
  void apply(double key, double value) {
    if (std::isnan(key)) return;
    if (std::isnan(value)) {
      table_.erase(key);
    } else {
      table_[key] = value;
    }
  }

  Message answer(Message query) const {
    const double key = to_number(query.value[0]);
    const bool found = !std::isnan(key) && table_.contains(key);
    if (fields_["mode"].text("exists") == "exists") {
      query.value = {found ? 1.0 : 0.0};
    } else {
      query.value = {found ? table_.at(key) : fields_["default_value"].number()};
    }
    return query;
  }

  const Json& fields_;
  std::map<double, double> table_;
  std::optional<Time> heartbeat_;  // None is earlier than any time.
  std::optional<Time> updated_;
};

class Latest {
 public:
  explicit Latest(const Node& node) : by_time_(node.by_time), last_(node.hint().count()) {}

  void operator()(std::vector<Queue>& queues, const Send& send) {
    Queue& rows = queues[0];
    Queue& values = queues[1];
    while (!rows.empty() || !values.empty()) {
      if (rows.empty() || (!values.empty() && values.front().time <= rows.front().time)) {
        keep(take(values));
        continue;
      }
      Message row = take(rows);
      const Cells seen = by_time_ && row.time < time_ ? Cells(last_.size()) : last_;
      row.value.insert(row.value.end(), seen.begin(), seen.end());
      send(0, row);
    }
  }

 private:
  void keep(const Message& message) {
    time_ = std::max(time_, std::optional(message.time));
    for (std::size_t i = 0; i < message.value.size(); ++i) {
      if (!is_missing(message.value[i])) last_.at(i) = message.value[i];
    }
  }

  bool by_time_;
  Cells last_;
  std::optional<Time> time_;
};

RowBehaviour make_row_behaviour(const Node& node) {
  for (const auto make :
       {make_stateless, make_stateful, make_timed, make_fused, make_formula, make_composite}) {
    if (RowBehaviour behaviour = make(node)) return behaviour;
  }
  throw std::invalid_argument("no operator type " + node.type);
}

}  // namespace

std::vector<double> Row::numbers() const {
  std::vector<double> all(inputs.size());
  for (std::size_t input = 0; input < all.size(); ++input) all[input] = number(input);
  return all;
}

Behaviour make_behaviour(const Node& node) {
  if (node.is({"Input", "Output"})) return pass_through;
  if (node.type == "Multiplexer") return Multiplexer(node);
  if (node.type == "Latest") return Latest(node);
  if (node.type == "Bars") return Bars(node);
  if (node.type == "KeyedPipeline") return KeyedPipeline(node);
  if (node.type == "Variable") return Variable(node);
  if (node.type == "KeyedVariable") return KeyedVariable(node);
  return [&node, on_row = make_row_behaviour(node)](std::vector<Queue>& queues, const Send& send) {
    while (const std::optional<Row> row = match(queues, node.input_clocks)) {
      on_row(*row, Emitter(*row, send));
    }
  };
}

}  // namespace reference
