#include "tests/reference/generator/scenario.hpp"

#include <limits>

#include "tests/reference/generator/recipes.hpp"
#include "tests/reference/interpreter/arithmetic.hpp"

namespace reference {
namespace {

using weir::Kind;
using weir::PortType;

/// What an input column holds.
enum class Content { kNumberKey, kTextKey, kIdKey, kSmall, kSmallInt64, kPrice, kOffset, kFlag };

struct InputColumn {
  Content content;
  InputColumns bit;
  std::size_t keys;
};

struct InputPort {
  std::vector<InputColumn> columns;
  Stream stream;
};

Cell number_key(Random& random, std::size_t key) {
  if (key == 1) return random.one_of({0.0, -0.0});
  if (key == 4) return random.one_of({kNaN, -kNaN});
  if (key == 7) return kInfinity;
  return key < 7 ? 1 + static_cast<double>(key) / 2 : static_cast<double>(key) * 128;
}

/// Lengths on both sides of any size that a table might hold in place, with ends alone that differ.
Cell text_key(std::size_t key) {
  constexpr std::size_t kPadding[] = {0, 30, 6, 7, 14, 15, 22, 23, 300};
  if (key == 3) return "";
  if (key == 5) return std::string("0\0", 2);
  return std::string(kPadding[key % std::size(kPadding)], 'k') + std::to_string(key);
}

/// Neighbours that one double stands for, and the bits of a NaN and of -0.
Cell id_key(std::size_t key) {
  if (key == 2) return std::int64_t{-1};
  if (key == 4) return std::numeric_limits<std::int64_t>::min();
  if (key == 5) return std::int64_t{0};
  return (std::int64_t{1} << 60) + static_cast<std::int64_t>(key);
}

Cell make_cell(Random& random, const InputColumn& column, std::size_t odd_percent) {
  const std::size_t key = random.below(column.keys);
  const auto small = static_cast<std::int64_t>(random.below(10)) - 2;
  const bool odd = random.percent(odd_percent);
  switch (column.content) {
    case Content::kNumberKey:
      return number_key(random, key);
    case Content::kTextKey:
      return text_key(key);
    case Content::kIdKey:
      return id_key(key);
    case Content::kSmallInt64:
      return small;
    case Content::kFlag:
      return random.percent(60) ? 1.0 : 0.0;
    case Content::kOffset:
      return 1e12 + static_cast<double>(small) / 10;
    case Content::kSmall:
      return odd ? random.one_of({kNaN, kInfinity, -kInfinity}) : static_cast<double>(small);
    case Content::kPrice:
      break;
  }
  if (odd) return random.one_of({kNaN, kNaN, kInfinity, -kInfinity, 1e17, -1e17, 1e-12, -0.0});
  return random.percent(15) ? random.constant() : static_cast<double>(random.below(1500)) / 100 - 4;
}

std::vector<Content> choose_contents(Random& random, PortType type) {
  using enum Content;
  const auto key = [&] { return random.one_of({kNumberKey, kNumberKey, kTextKey, kIdKey}); };
  const auto value = [&] {
    return random.one_of({kSmall, kSmall, kSmallInt64, kPrice, kPrice, kPrice, kPrice, kOffset});
  };
  if (type == PortType::kNumber) return {value()};
  if (type == PortType::kBoolean) return {kFlag};
  if (type == PortType::kVectorBoolean) return {kFlag, kFlag};
  std::vector<Content> contents{key(), value()};
  for (std::size_t n = random.below(4); n > 0; --n) {
    contents.push_back(random.percent(35) ? key() : value());
  }
  random.shuffle(contents);
  return contents;
}

/// Adds a port to the schema.
InputPort make_port(Draft& draft, PortType type, std::size_t rows, weir::Schema& schema) {
  constexpr std::size_t kMostColumns = 5;
  InputPort port{.stream = {.type = type, .columns = {}, .clock = draft.fresh_number()}};
  const std::size_t first_bit = schema.ports.size() * kMostColumns;
  std::vector<weir::Column>& declared = schema.ports.emplace_back();
  for (const Content content : choose_contents(draft.random, type)) {
    const InputColumns bit = InputColumns{1} << (first_bit + declared.size());
    const Kind kind = content == Content::kTextKey ? Kind::kText
                      : content == Content::kIdKey ? Kind::kInt64
                                                   : Kind::kNumber;
    const std::string name = 'x' + std::to_string(first_bit + declared.size());
    const bool small = content == Content::kSmall || content == Content::kSmallInt64;
    port.columns.push_back({content, bit, draft.random.one_of<std::size_t>({2, 3, 6, rows / 8})});
    port.stream.columns.push_back({.kind = kind,
                                   .repeats = content <= Content::kIdKey,
                                   .small_integer = small,
                                   .small_int64 = content == Content::kSmallInt64,
                                   .depends_on = bit,
                                   .plain_copy_of = bit,
                                   .name = name});
    declared.push_back({name, content == Content::kSmallInt64 ? Kind::kInt64 : kind});
  }
  return port;
}

std::vector<InputRow> make_rows(Draft& draft, const std::vector<InputPort>& ports,
                                std::size_t count) {
  Random& random = draft.random;
  const auto steps =
      random.one_of<std::vector<Time>>({{1}, {0, 0, 1}, {0, 1, 1, 1}, {0, 1, 1, 2, 3, 8}});
  const std::size_t late_percent = random.one_of({0U, 3U, 15U});
  const std::size_t odd_percent = random.one_of({0U, 0U, 1U, 6U});
  const std::size_t missing_percent = draft.allows_missing ? random.one_of({0U, 2U, 12U}) : 0;
  const std::size_t switch_percent = random.one_of({100U, 40U, 5U});
  // A missing key is skipped; whether a column is one must be beyond doubt.
  const InputColumns may_be_missing = draft.plain_keys | ~draft.keys_depend_on;

  const bool share_time = draft.profile == Profile::kStreams && random.percent(80);
  std::vector<Time> times(ports.size(), draft.first_time);
  std::vector<InputRow> rows(count);
  std::size_t port = 0;
  for (InputRow& row : rows) {
    if (random.percent(switch_percent)) port = random.below(ports.size());
    row.port = port;
    row.time = times[share_time ? 0 : port] += random.one_of(steps);
    if (random.percent(late_percent)) row.time -= random.one_of({1, 1, 2, 5, 30});
    for (const InputColumn& column : ports[port].columns) {
      const bool missing = (column.bit & may_be_missing) != 0 && random.percent(missing_percent);
      row.cells.push_back(missing ? Cell() : make_cell(random, column, odd_percent));
    }
  }
  return rows;
}

/// Puts advances among the rows, some of them ahead of the rows and some in vain.
void add_advances(Random& random, Scenario& scenario) {
  if (random.percent(35)) scenario.lateness = random.one_of({0, 0, 1, 3, 12});
  const std::size_t advance_percent = random.one_of({0U, 3U, 20U});
  for (const InputRow& row : std::exchange(scenario.rows, {})) {
    scenario.rows.push_back(row);
    if (!random.percent(advance_percent)) continue;
    const Time time = row.time + random.one_of({-9, -3, -1, 0, 0, 1, 1, 4});
    scenario.rows.push_back({.time = time, .call = Call::kAdvance});
  }
  if (random.percent(80)) scenario.rows.push_back({.call = Call::kFinish});
}

void draw_program(Draft& draft, const std::vector<InputPort>& ports, Scenario& scenario) {
  Random& random = draft.random;
  std::vector<Stream> inputs;
  inputs.reserve(ports.size());
  for (const InputPort& port : ports) inputs.push_back(port.stream);
  Sketch sketch(draft, inputs, 0);
  if (draft.profile == Profile::kOneClock ||
      random.percent(draft.profile == Profile::kStreams ? 70 : 45)) {
    if (random.percent(50)) grow(sketch, 1, 3);
    add_keyed_pipeline(sketch);
    // Beside the first or after it, and often on the same key.
    if (draft.profile == Profile::kStreams && random.percent(25)) add_keyed_pipeline(sketch);
    // Operators that read only its results leave the rows free to be late by key.
    const std::size_t mark = sketch.hide_older();
    const std::vector<Column> columns = sketch.loose_ends().front().columns;
    if (!sketch.fits(columns.back(), Need::kExact) || random.percent(40)) sketch.show(mark);
    if (random.percent(65)) grow(sketch, 1, 4);
    sketch.show(mark);
  } else {
    grow(sketch, 2, 9);
  }

  std::vector<Stream> reported;
  if (random.percent(20)) reported.push_back(sketch.any());  // It may feed others too.
  for (const Stream& loose : sketch.loose_ends()) reported.push_back(loose);
  std::set<std::vector<Source>> seen;
  for (const Stream& wanted : reported) {
    if (!seen.insert(wanted.sources).second) continue;
    const Stream stream = sketch.as_port(wanted);
    const auto& [id, port] = stream.sources.front();
    scenario.program.field("output").field(id).push(output_name(port));
    std::vector<double>& errors = scenario.errors[port_name(id, port)];
    for (const Column& column : stream.columns) errors.push_back(column.error);
  }
  const std::string entry = sketch.finish(scenario.program, true);
  scenario.program.field("entryOperator") = entry;
  if (draft.prototypes.size() > 0) scenario.program.field("prototypes") = draft.prototypes;
}

using Choice = std::pair<decltype(Recipe::add), const char*>;

std::vector<Choice> weighted_choices(std::initializer_list<std::vector<Recipe>> books) {
  std::vector<Choice> choices;
  for (const std::vector<Recipe>& book : books) {
    for (const Recipe& recipe : book) {
      for (const char* type : recipe.types) {
        choices.insert(choices.end(), recipe.weight, {recipe.add, type});
      }
    }
  }
  return choices;
}

}  // namespace

void grow(Sketch& sketch, std::size_t least, std::size_t most) {
  static const std::vector<Choice> one_clock = weighted_choices({one_clock_recipes()});
  static const std::vector<Choice> everything = weighted_choices(
      {one_clock_recipes(), timing_recipes(), composite_recipes(), bytecode_recipes()});
  static const std::vector<Choice> streams = weighted_choices(
      {timing_recipes(), composite_recipes(), composite_recipes(), stream_recipes()});
  const Profile profile = sketch.draft().profile;
  const auto& choices = profile == Profile::kOneClock ? one_clock : everything;
  for (std::size_t n = sketch.random().between(least, most); n > 0; --n) {
    const bool is_extra = profile == Profile::kStreams && sketch.random().percent(70);
    const auto& [add, type] = sketch.random().one_of(is_extra ? streams : choices);
    add(sketch, type);
  }
}

Scenario make_scenario(Profile profile, std::uint64_t seed) {
  Draft draft{Random(seed * 3 + static_cast<std::uint64_t>(profile)), profile};
  Random& random = draft.random;
  Scenario scenario{.seed = seed};
  scenario.errors_are_bounded = draft.errors_are_bounded = random.percent(90);
  scenario.order = random.percent(80) ? Order::kPerKey  //
                                      : random.one_of({Order::kStrict, Order::kArrival});
  draft.first_time = random.one_of<Time>({1000, 1000, 1000, 1'700'000'000'000'000'001, -40});
  // A few are long enough to fill the library's own batches, and to make its tables grow.
  const std::size_t rows = random.percent(92) ? random.between(40, 160) : random.between(600, 1500);

  std::vector<PortType> types{PortType::kVectorNumber};
  if (profile == Profile::kEverything) {
    if (random.percent(15)) types[0] = PortType::kNumber;
    for (std::size_t n = random.one_of({0U, 0U, 0U, 1U, 2U}); n > 0; --n) {
      types.push_back(static_cast<PortType>(random.one_of({0, 0, 0, 1, 2, 2, 2, 3})));
    }
  }
  if (profile == Profile::kStreams) types.resize(random.between(1, 2), PortType::kVectorNumber);
  std::vector<InputPort> ports;
  ports.reserve(types.size());
  for (const PortType type : types) ports.push_back(make_port(draft, type, rows, scenario.schema));
  draw_program(draft, ports, scenario);
  scenario.rows = make_rows(draft, ports, rows);
  if (profile == Profile::kStreams) add_advances(random, scenario);
  scenario.schema.tick = std::chrono::milliseconds(1);
  return scenario;
}

}  // namespace reference
