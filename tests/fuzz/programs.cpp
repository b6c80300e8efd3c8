// Programs, bytecode and formulas. What loads is also run, and must give the same results in
// batches as it does row by row after a restore.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "tests/fuzz/targets.hpp"
#include "weir/engine.hpp"
#include "weir/error.hpp"
#include "weir/formulas.hpp"
#include "weir/inspect.hpp"

namespace weir::fuzz {
namespace {

constexpr std::size_t kBatchRows = 6;
constexpr std::size_t kBatches = 6;

/// Keys that repeat, equal times, gaps and, towards the end, awkward numbers.
class SampleBatch {
 public:
  SampleBatch(const Schema& schema, std::size_t number) : port_(number % schema.ports.size()) {
    using Doubles = std::numeric_limits<double>;
    constexpr double kAwkward[] = {-0.0, 1e300, Doubles::quiet_NaN(), -Doubles::infinity(), 0.1};
    constexpr std::string_view kTexts[] = {"A", "", "a text too long for a cell"};
    const std::size_t first = number * kBatchRows;
    for (std::size_t row = first; row < first + kBatchRows; ++row)
      times_.push_back(static_cast<Time>(row / 2 * 3) - 10);

    cells_.resize(schema.ports[port_].size());
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      Cells& cells = cells_[index];
      for (std::size_t row = first; row < first + kBatchRows; ++row) {
        const std::size_t small = (row * row / 3 + index * row) % (2 + 3 * index);
        const bool awkward = number + 2 >= kBatches && row % 2 == 0;
        cells.numbers.push_back(awkward ? kAwkward[(row + index) % 5] : static_cast<double>(small));
        cells.integers.push_back(awkward ? INT64_MIN : static_cast<std::int64_t>(small));
        cells.texts.push_back(kTexts[row % 3]);
        cells.present.push_back((row + 5 * index) % 17 == 16 ? 0 : 1);
      }
      const Kind kind = schema.ports[port_][index].kind;
      views_.push_back(kind == Kind::kText    ? ColumnView(cells.texts, cells.present)
                       : kind == Kind::kInt64 ? ColumnView(cells.integers, cells.present)
                                              : ColumnView(cells.numbers, cells.present));
    }
  }

  [[nodiscard]] Batch batch() const { return {times_, views_, static_cast<Port>(port_)}; }

 private:
  struct Cells {
    std::vector<double> numbers;
    std::vector<std::int64_t> integers;
    std::vector<std::string_view> texts;
    std::vector<std::uint8_t> present;
  };

  std::size_t port_;
  std::vector<Time> times_;
  std::vector<Cells> cells_;
  std::vector<ColumnView> views_;
};

/// By output, since only each output's own rows have an order.
using Transcript = std::vector<std::string>;

void transcribe(const Engine& engine, const Results& results, Transcript& transcript) {
  transcript.resize(engine.outputs().size());
  for (const Results::Row row : results) {
    std::string& text = transcript.at(row.output());
    text += std::to_string(row.time());
    const std::vector<Column>& columns = engine.outputs()[row.output()].columns;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      text += ' ';
      if (!row.has(i)) continue;
      text += columns[i].kind == Kind::kText ? row.text(i) : std::to_string(row.int64(i));
    }
    text += '\n';
  }
}

void run_both_ways(const Program& program, const Schema& schema) {
  Engine engine(program, schema);
  std::string state;
  Transcript in_batches;
  for (std::size_t number = 0; number < kBatches; ++number) {
    if (number == kBatches / 2) state = engine.collect();
    const Results& results = engine.push(SampleBatch(schema, number).batch());
    if (number >= kBatches / 2) transcribe(engine, results, in_batches);
  }
  transcribe(engine, engine.finish(), in_batches);

  Transcript row_by_row;
  try {
    engine.restore(state);
    for (std::size_t number = kBatches / 2; number < kBatches; ++number) {
      const SampleBatch sample(schema, number);
      for (std::size_t row = 0; row < kBatchRows; ++row)
        transcribe(engine, engine.push(sample.batch().slice(row, 1)), row_by_row);
    }
    transcribe(engine, engine.finish(), row_by_row);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kLimit, "what ran once runs again", error.what());
    return;
  }
  for (std::size_t i = 0; i < in_batches.size(); ++i) {
    require(in_batches[i] == row_by_row[i], "neither batches nor a restore change the results",
            in_batches[i] + "and row by row\n" + row_by_row[i]);
  }
}

template <class Text>
void load_and_run(Text text, const std::optional<Schema>& given) {
  try {
    const Program program = Program::parse(text(), kLimits);
    const Schema schema = given ? *given : narrowest_schema(program);
    if (!given) {
      require(!to_dot(program).empty() && !describe_plan(program, schema, Order::kPerKey).empty(),
              "a program can be described");
    }
    run_both_ways(program, schema);
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error says why");
  }
}

Schema trades() {
  Schema schema{text("symbol"), number("price"), number("day volume"), int64("lot")};
  schema.tick = std::chrono::seconds(1);
  return schema;
}

/// A byte is the number that it counts, but the last few stand for awkward ones.
std::string numbers_of(std::string_view code) {
  constexpr const char* kAwkward[] = {"-1", "0.5", "2000", "2001", "65535", "65536", "1e300"};
  std::string list;
  for (const unsigned char byte : code) {
    const std::size_t from_end = 255U - byte;
    list += list.empty() ? "" : ",";
    list += from_end < std::size(kAwkward) ? kAwkward[from_end] : std::to_string(byte % 48);
  }
  return '[' + list + ']';
}

}  // namespace

void programs(std::string_view input) {
  load_and_run([&] { return input; }, std::nullopt);
}

/// The first byte chooses the operator, and the second how much of the rest is a segment's key.
void bytecode(std::string_view input) {
  constexpr const char* kOperators[] = {
      R"("type": "FusedExpressionVector", "bytecode": {0}, "numOutputs": {1}, "constants": {3},
         "coefficients": {3})",
      R"("type": "BurstAggregate", "aggBytecode": {0}, "numAggOutputs": {1}, "aggConstants": {3},
         "segBytecode": {2}, "segConstants": {3}, "numInputCols": 3, "keyColumns": [0])"};
  constexpr int kEnd = 20;
  Choices choices(input);
  const std::uint8_t host = choices.byte();
  const std::size_t key_size = choices.byte() % 16;
  const std::string_view key = choices.rest().substr(0, key_size);
  const std::string_view code = choices.rest().substr(key.size());
  const auto ends = std::ranges::count_if(code, [](unsigned char op) { return op % 48 == kEnd; });

  std::string op = fmt::format(fmt::runtime(kOperators[host % 2]), numbers_of(code), ends,
                               numbers_of(key), "[0, 1, -2.5, 0.25, 3, 1e308, 5e-324, 0.5]");
  if (host % 4 >= 2) {
    op = R"("type": "KeyedPipeline", "key_index": 0, "prototype": {"operators": [{"id": "op", )" +
         op +
         R"(}], "connections": [], "entry": {"operator": "op"}, "output": {"operator": "op"}})";
  }
  load_and_run(
      [&] {
        return R"({"operators": [{"id": "in", "type": "Input", "portTypes": ["vector_number"]},
          {"id": "code", )" +
               op + R"(}], "connections": [{"from": "in", "to": "code"}],
          "entryOperator": "in", "output": {"code": ["o1"]}})";
      },
      Schema{number("key"), number("a"), number("b"), int64("c")});
}

/// A formula a line, unless the line starts with "key ", "where " or "ttl ".
void formulas(std::string_view input) {
  Formulas program;
  while (!input.empty()) {
    const std::string line(input.substr(0, input.find('\n')));
    input.remove_prefix(std::min(line.size() + 1, input.size()));
    const std::string rest = line.substr(line.find(' ') + 1);
    if (line.starts_with("key ")) {
      program.key.push_back(rest);
    } else if (line.starts_with("where ")) {
      program.where = rest;
    } else if (line.starts_with("ttl ")) {
      program.ttl = rest;
    } else {
      program.select.push_back(line);
    }
  }
  load_and_run([&] { return program.json(); }, trades());
}

}  // namespace weir::fuzz
