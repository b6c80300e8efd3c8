#include <algorithm>

#include "operators/exec/runner.hpp"
#include "operators/state/key_word.hpp"
#include "operators/state/word_table.hpp"
#include "operators/types/define.hpp"

namespace weir {
namespace {

class Variable final : public Actor {
 public:
  using Actor::Actor;

  void run(std::byte* /*state*/) override {
    Inbox& values = in(0);
    Inbox& queries = in(1);
    while (!queries.empty() && !values.empty() &&
           time_of(values.back()) >= time_of(queries.front())) {
      const Time time = time_of(queries.front());
      const std::int64_t tag = tag_of(queries.front());
      queries.pop();
      while (values.size() > 1 && time_of(values.at(1)) <= time) values.pop();
      emit_number(time, tag, time_of(values.front()) <= time ? values.number() : fallback_);
    }
  }

 private:
  double fallback_ = operation().get<double>("default");
};

/// A table from number to number. No key or value in it is NaN, so an entry holds the complement of
/// its value's bits, which is never 0.
class NumberTable {
 public:
  [[nodiscard]] std::optional<double> find(double key) const noexcept {
    const std::uint64_t value = size_ == 0 ? 0 : table_.at(number_word(key)).value;
    return value != 0 ? std::optional(to_cell(~value)) : std::nullopt;
  }

  /// A NaN value deletes the key.
  void set(double key, double value, Store& store) {
    const bool deletes = value != value;
    if (key != key || (deletes && size_ == 0)) return;
    if (!deletes && 2 * (size_ + 1) > table_.buckets) table_.grow(store);
    WordTable::Entry& entry = table_.at(number_word(key));
    const bool existed = entry.value != 0;
    entry = {number_word(key), deletes ? 0 : ~bits_of(value)};
    if (!existed && !deletes) ++size_;
    if (!existed || !deletes) return;
    --size_;
    table_.close_gap(entry);
  }

  void release(Store& store) const noexcept { table_.release(store); }

  void save(RecordWriter& out) const {
    out.count(size_);
    for (const auto [word, value] : std::span(table_.entries, table_.buckets)) {
      if (value != 0) out.cells(std::array{to_cell(word), to_cell(~value)});
    }
  }

  void load(RecordReader& in, Store& store) {
    const std::size_t size = in.length();
    // They come in the order of their buckets, which would crowd a smaller table.
    while (table_.buckets < 2 * size) table_.grow(store);
    for (std::size_t i = 0; i < size; ++i) {
      const double key = in.cell();
      set(key, in.cell(), store);
    }
  }

 private:
  WordTable table_;
  std::size_t size_ = 0;
};

class KeyedVariable final : public Actor {
 public:
  struct State {
    NumberTable table;
    std::optional<Time> heartbeat;
    std::optional<Time> updated;
  };

  using Actor::Actor;

  void run(std::byte* bytes) override {
    State& state = *reinterpret_cast<State*>(bytes);
    for (Inbox& beats = in(2); !beats.empty(); beats.pop()) {
      state.heartbeat = std::max(state.heartbeat, std::optional(time_of(beats.front())));
    }
    for (Inbox& updates = in(0); !updates.empty(); updates.pop()) {
      if (updates.shape().is_missing(updates.front(), 0) ||
          updates.shape().is_missing(updates.front(), 1))
        continue;
      const Time time = time_of(updates.front());
      while (!in(1).empty() && time_of(in(1).front()) < time) answer(state);
      const Cell* cells = updates.front() + kValueCell;
      state.table.set(number_of(cells[0], key_kind_), number_of(cells[1], value_kind_), store());
      state.updated = time;
    }
    while (!in(1).empty() && time_of(in(1).front()) <= std::max(state.heartbeat, state.updated))
      answer(state);
  }

  void release(std::byte* bytes) noexcept override {
    reinterpret_cast<State*>(bytes)->table.release(store());
  }

  static Part part() {
    const Field time{"time", FieldType::kInteger};
    return Part("table",
                {list_of("table", {{"key"}, {"value"}}), optional_of("last heartbeat", {time}),
                 optional_of("last update", {time})});
  }

  void save(std::size_t /*part*/, std::byte* bytes, RecordWriter& out) const override {
    const State& state = *reinterpret_cast<State*>(bytes);
    state.table.save(out);
    for (const std::optional<Time>& time : {state.heartbeat, state.updated}) {
      out.flag(time.has_value());
      if (time) out.integer(*time);
    }
  }

  void load(std::size_t /*part*/, std::byte* bytes, RecordReader& in) override {
    State& state = *reinterpret_cast<State*>(bytes);
    state.table.load(in, store());
    if (in.flag()) state.heartbeat = in.integer();
    if (in.flag()) state.updated = in.integer();
  }

 private:
  void answer(const State& state) {
    const std::optional<double> found = state.table.find(in(1).number());
    const Time time = time_of(in(1).front());
    const std::int64_t tag = tag_of(in(1).front());
    in(1).pop();
    emit_number(time, tag, looks_up_ ? found.value_or(fallback_) : found ? 1 : 0);
  }

  bool looks_up_ = operation().get<bool>("looks up");
  double fallback_ = operation().get<double>("default");
  Kind key_kind_ = operation().get<Kind>("key");
  Kind value_kind_ = operation().get<Kind>("value");
};

Operator keyed_variable(const Settings& settings) {
  const bool looks_up = settings.choice("mode", {"exists", "lookup"}) == 1;
  return {
      .inputs = {kV, kN, kN},
      .controls = 2,
      .outputs = {looks_up ? kN : kB},
      .intake = Intake::kQueued,
      .clock_input = 1,
      .needs_order = true,
      .order_sensitive = true,
      .act = [looks_up, fallback = settings.number("default_value")](Lowering& lowering,
                                                                     Inputs in) {
        if (!in[0].silent()) {
          lowering.require_number(lowering.column(in[0], 1, "i1"));
          lowering.require_number(in[0].columns[0]);
        }
        const auto kind = [&](std::size_t i) {
          return in[0].silent() ? Kind::kNumber : in[0].columns[i].kind;
        };
        const Operation table = actor_operation<KeyedVariable>(
            "table",
            {{"looks up", looks_up}, {"default", fallback}, {"key", kind(0)}, {"value", kind(1)}});
        ActorPlan actor = numeric_actor(lowering, in.subspan(1, 1), table, true);
        actor.holds = {false, true, false};
        actor.keep(lowering, KeyedVariable::State{}, KeyedVariable::part());
        return actor;
      }};
}

/// Its state is a ring of the best rows, best first, which never wraps.
class TopK final : public Actor {
 public:
  using Actor::Actor;

  void run(std::byte* state) override {
    MessageRing& best = *reinterpret_cast<MessageRing*>(state);
    while (!in(0).empty()) {
      shape_.copy(in(0).front(), message_.data());
      in(0).pop();
      if (shape_.is_missing(message_.data(), score_index_)) continue;
      insert(best, message_.data());
      for (std::size_t i = 0; i < best.size; ++i) {
        const Cell* row = best.at(i, shape_.cells);
        std::copy(row + kValueCell, row + shape_.cells, message_.data() + kValueCell);
        emit(0, message_.data());
      }
    }
  }

  void release(std::byte* state) noexcept override {
    const MessageRing& best = *reinterpret_cast<MessageRing*>(state);
    for (std::size_t i = 0; i < best.size; ++i) shape_.drop_text(best.at(i, shape_.cells), store());
    best.free(shape_.cells, store());
  }

  void save(std::size_t /*part*/, std::byte* state, RecordWriter& out) const override {
    const MessageRing& best = *reinterpret_cast<MessageRing*>(state);
    out.count(best.size);
    for (std::size_t i = 0; i < best.size; ++i) shape_.save(best.at(i, shape_.cells), out);
  }

  void load(std::size_t /*part*/, std::byte* state, RecordReader& stored) override {
    MessageRing& best = *reinterpret_cast<MessageRing*>(state);
    for (std::size_t left = stored.length(k_); left > 0; --left) {
      shape_.load(best.push(shape_.cells, store()), stored, store());
    }
  }

 private:
  [[nodiscard]] bool beats(const Cell* held, const Cell* fresh) const noexcept {
    const double a = number_of(held[kValueCell + score_index_], score_kind_);
    const double b = number_of(fresh[kValueCell + score_index_], score_kind_);
    return (descending_ ? a > b : a < b) || (b != b && a == a);
  }

  void insert(MessageRing& best, const Cell* fresh) {
    const std::size_t stride = shape_.cells;
    std::size_t rank = 0;
    while (rank < best.size && beats(best.at(rank, stride), fresh)) ++rank;
    if (rank == k_) return;
    if (best.size == k_) {
      shape_.drop_text(best.at(best.size - 1, stride), store());
    } else {
      best.push(stride, store());
    }
    Cell* place = best.cells + rank * stride;
    std::copy_backward(place, best.cells + (best.size - 1) * stride,
                       best.cells + best.size * stride);
    shape_.copy(fresh, place);
    shape_.keep_text(place, store());
  }

  std::size_t k_ = operation().get<std::size_t>("k");
  std::size_t score_index_ = operation().get<std::size_t>("column");
  Kind score_kind_ = operation().get<Kind>("score");
  bool descending_ = operation().get<bool>("descending");
  const MessageShape& shape_ = in(0).shape();
  std::vector<Cell> message_ = std::vector<Cell>(shape_.cells);
};

Operator top_k(const Settings& settings) {
  const std::size_t k = settings.size("k");
  const std::size_t index = settings.size("score_index");
  return {.inputs = {kV},
          .outputs = {kV},
          .pace = Pace::kAny,
          .act = [k, index, descending = settings.says_true("descending")](Lowering& lowering,
                                                                           Inputs in) {
            const StreamColumn& score = lowering.column(in[0], index, "score_index");
            lowering.require_number(score);
            const Operation best = actor_operation<TopK>(
                "best rows",
                {{"k", k}, {"column", index}, {"score", score.kind}, {"descending", descending}});
            ActorPlan actor{{in[0]}, {false}, best};
            actor.keep(lowering, MessageRing{},
                       Part("best rows", {list_of("best", MessageShape::fields(in[0], true))}));
            return actor;
          }};
}

/// Its state is a message with the last value of each column of i2, and the latest time among them.
class Latest final : public BoundKernel {
 public:
  using BoundKernel::BoundKernel;

  void run(std::size_t rows) override {
    answers_.clear(rows);
    for_rows(rows_, rows, [&](std::size_t row) {
      Slot slot = slot_of(slots_[row]);
      Time& last_time = last_time_(slot);
      if (values_.mask().test(row)) {
        update(last_.array(slot), row);
        last_time = std::max(last_time, int_of(value_times_[row]));
      }
      if (queries_.test(row) && (query_times_ == nullptr || int_of(query_times_[row]) >= last_time))
        answers_.write(last_.array(slot), row);
    });
  }

  void release(Slot slot) noexcept override {
    values_.shape().drop_text(last_.array(slot), store_);
  }
  void save(std::size_t part, Slot slot, RecordWriter& out) const override {
    if (part == 0) values_.shape().save(last_.array(slot), out);
  }
  void load(std::size_t part, Slot slot, RecordReader& in) override {
    if (part == 0) values_.shape().load(last_.array(slot), in, store_);
  }

 private:
  /// A cell that is missing was not sent, so its last value stays.
  void update(Cell* last, std::size_t row) {
    const MessageShape& shape = values_.shape();
    values_.read(row, fresh_.data());
    for (const std::size_t at : shape.texts) {
      if (shape.is_missing(fresh_.data(), at - kValueCell)) continue;
      fresh_[at] = store_.keep_text(fresh_[at]);
      store_.drop_text(last[at]);
    }
    for (std::size_t i = 0; i < shape.width; ++i) {
      if (!shape.is_missing(fresh_.data(), i)) last[kValueCell + i] = fresh_[kValueCell + i];
    }
    for (std::size_t at = kValueCell + shape.width; at < shape.cells; ++at) {
      last[at] = to_cell(bits_of(last[at]) & bits_of(fresh_[at]));
    }
  }

  const Mask& rows_ = *binding_.in_mask(0);
  const Cell* slots_ = binding_.in(1);
  const Mask& queries_ = *binding_.in_mask(2);
  const Cell* query_times_ = binding_.parameter<bool>("by time") ? binding_.in(3) : nullptr;
  const Cell* value_times_ = binding_.in(4);
  StreamAccess values_{binding_.parameter<Stream>("values"), true, binding_.plan(),
                       binding_.frame()};
  StreamAccess answers_{binding_.parameter<Stream>("answers"), true, binding_.plan(),
                        binding_.frame()};
  InSlot<Cell> last_ = binding_.state<Cell>(0);
  InSlot<Time> last_time_ = binding_.state<Time>(1);
  Store& store_ = binding_.store();
  std::vector<Cell> fresh_ = std::vector<Cell>(values_.shape().cells);
};

Streams lower_latest(Lowering& lowering, Inputs in) {
  if (in[0].silent() || in[1].silent()) return {in[0]};
  Stream values = in[1];
  values.time = values.tag = kNone;
  std::vector<ValueId> reads{in[0].mask, in[0].time, in[1].time};
  list_values(values, reads);
  const ValueId rows = lowering.either(in[0].mask, values.mask);
  std::vector<ValueId> writes;
  const Stream answers = lowering.fresh_stream(values, true, writes);

  const MessageShape shape(values, true);
  std::vector<std::byte> nothing_yet(shape.cells * sizeof(Cell), std::byte{0xFF});
  std::fill_n(nothing_yet.begin(), (kValueCell + shape.width) * sizeof(Cell), std::byte{0});
  const Operation latest = kernel_operation<Latest>(
      "latest", {{"values", Structure::of(values)},
                 {"answers", Structure::of(answers)},
                 {"by time", lowering.compilation.order != Order::kArrival}});
  Node node =
      lowering.stateful(latest, Part("latest", MessageShape::fields(values, true)), rows, reads,
                        {lowering.state(std::move(nothing_yet)), lowering.state(kEarliest)});
  // A part of its own, which a snapshot may lack.
  node.parts.push_back(std::make_shared<Part>(Part("latest time").integer("time", 0, 1)));
  lowering.own_incidental(*node.parts.back(), lowering.stored_id());
  lowering.add(std::move(node)).writes = writes;

  Stream out = in[0];
  out.columns.insert(out.columns.end(), answers.columns.begin(), answers.columns.end());
  lowering.check_width(out);
  return {out};
}

}  // namespace

void define_lookups(TypeList& types) {
  const FieldSpec fallback =
      field("default_value", FieldKind::kNumber, "The answer when there is no value.").or_else("0");
  types.group("Lookups");
  types.add("Latest", "vectors i1, i2 → vector",
            "Each row of i1 at once, followed by the last value that each column of i2 has had. "
            "It sees an i2 message of the same time, and never a later one.",
            {}, [](const Settings&) {
              return Operator{.inputs = {kV, kV},
                              .outputs = {kV},
                              .intake = Intake::kSeparate,
                              .clock_input = 0,
                              .as_of = {{.leaders = {1}, .rank = 1}, {.emits = false}},
                              .lower = lower_latest};
            });
  types.add("Variable", "numbers i1 (values), c1 (queries) → number",
            "For each query, the last value at or before its time, once the values have reached "
            "that time.",
            {fallback}, [](const Settings& settings) {
              return Operator{
                  .inputs = {kN, kN},
                  .controls = 1,
                  .outputs = {kN},
                  .intake = Intake::kQueued,
                  .clock_input = 1,
                  .needs_order = true,
                  .act = [value = settings.number("default_value")](Lowering& lowering, Inputs in) {
                    return numeric_actor(
                        lowering, in, actor_operation<Variable>("variable", {{"default", value}}),
                        true);
                  }};
            });
  types.add(
      "KeyedVariable",
      "vector i1 ([key, value]), numbers c1 (key), c2 (heartbeat) → boolean or number",
      "Looks keys up in a table that i1 keeps; a NaN value deletes one. A query waits until an "
      "update or a heartbeat has reached its time.",
      {field("mode", FieldKind::kText, "Whether it answers with the key's presence or its value.")
           .or_else("\"exists\"")
           .as(R"("exists" or "lookup")"),
       fallback},
      keyed_variable);
  types.add(
      "TopK", "vector → vector", "After each row, the best k rows so far, best first.",
      {field("k", FieldKind::kWindow, "How many rows it keeps.").at_least(1),
       field("score_index", FieldKind::kInteger, "The element that ranks them; NaN ranks last.")
           .at_least(0),
       field("descending", FieldKind::kBoolean, "Whether the highest is best.").or_else("true")},
      top_k);
}

}  // namespace weir
