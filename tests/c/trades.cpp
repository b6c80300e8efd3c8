#include "tests/c/trades.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <random>
#include <sstream>

#include "weir/engine.hpp"
#include "weir/formulas.hpp"

namespace weir::test {
namespace {

std::string digits(double number) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, number).ptr};
}

std::string_view view(weir_text text) { return {text.data, text.size}; }

std::string cell(const weir_array& array, std::size_t row) {
  if (array.present != nullptr && array.present[row] == 0) return "-";
  if (array.kind == WEIR_NUMBER) return digits(static_cast<const double*>(array.values)[row]);
  if (array.kind == WEIR_TEXT)
    return std::string(view(static_cast<const weir_text*>(array.values)[row]));
  return std::to_string(static_cast<const std::int64_t*>(array.values)[row]);
}

}  // namespace

std::string outcome(weir_status status) {
  return status == WEIR_OK ? "" : std::to_string(status) + ": " + weir_error_message();
}

Trades::Trades(std::size_t rows)
    : words_{"", "A", "ACME", "seven77", "eight888", std::string("a\0b", 3), std::string(99, 'x')} {
  std::mt19937 random(8);
  const auto word = [&](bool present) {
    const std::string& chosen = words_[random() % words_.size()];
    // What stands in a missing value's place must not be read.
    return present ? weir_text{chosen.data(), chosen.size()} : weir_text{nullptr, 12};
  };
  for (std::size_t row = 0; row < rows; ++row) {
    for (auto& flags : present_) flags.push_back(random() % 16 != 0 ? 1 : 0);
    times_.push_back(static_cast<std::int64_t>(row));
    symbols_.push_back(word(present_[0].back() != 0));
    venues_.push_back(INT64_MAX - static_cast<std::int64_t>(random() % 3));
    prices_.push_back(static_cast<double>(random() % 10'000) / 100);
    notes_.push_back(word(present_[3].back() != 0));
  }
}

weir_batch Trades::batch(std::size_t first, std::size_t count) {
  arrays_ = {{{WEIR_TEXT, symbols_.data() + first, present_[0].data() + first},
              {WEIR_INT64, venues_.data() + first, present_[1].data() + first},
              {WEIR_NUMBER, prices_.data() + first, present_[2].data() + first},
              {WEIR_TEXT, notes_.data() + first, present_[3].data() + first}}};
  return {times_.data() + first, std::min(count, times_.size() - first), arrays_.data(), 4};
}

std::string Trades::expected() const {
  const Formulas formulas{{"symbol", "venue"}, {"note", "m = mean(price, 3)"}};
  Engine engine(Program::parse(formulas.json()),
                {text("symbol"), int64("venue"), number("price"), text("note")});
  std::ostringstream lines;
  for (std::size_t i = 0; i < times_.size(); ++i) {
    const Value none = std::nullopt;
    for (const auto row : engine.push(times_[i], present_[0][i] != 0 ? view(symbols_[i]) : none,
                                      present_[1][i] != 0 ? venues_[i] : none,
                                      present_[2][i] != 0 ? prices_[i] : none,
                                      present_[3][i] != 0 ? view(notes_[i]) : none)) {
      lines << row.time() << ' ' << row.text(0) << ' ' << row.int64(1) << ' '
            << (row.has(2) ? row.text(2) : "-") << ' ' << (row.has(3) ? digits(row.number(3)) : "-")
            << '\n';
    }
  }
  return lines.str();
}

Owned<weir_program> means(int window, const weir_limits* limits) {
  const std::string mean = "m = mean(price, " + std::to_string(window) + ")";
  const char* const key[] = {"symbol", "venue", nullptr};
  const char* const select[] = {"note", mean.c_str(), nullptr};
  const weir_formulas formulas{sizeof formulas, key, select};
  weir_program* program = nullptr;
  OK(weir_program_from_formulas(&formulas, limits, &program));
  return Owned<weir_program>(program);
}

Owned<weir_program> parsed(std::string json) {
  std::ranges::replace(json, '\'', '"');
  weir_program* program = nullptr;
  OK(weir_program_parse(json.data(), json.size(), nullptr, &program));
  return Owned<weir_program>(program);
}

Owned<weir_engine> new_engine(const Owned<weir_program>& program, const weir_schema& schema,
                              const weir_engine_options& options) {
  weir_engine* engine = nullptr;
  OK(weir_engine_new(program.get(), &schema, &options, &engine));
  return Owned<weir_engine>(engine);
}

std::string shown(const weir_results& results) {
  std::string lines;
  std::vector<std::size_t> next(results.batch_count);
  for (std::size_t i = 0; i < results.row_count; ++i) {
    const std::size_t output = results.batch_of_row != nullptr ? results.batch_of_row[i] : 0;
    const weir_batch& batch = results.batches[output];
    const std::size_t row = next[output]++;
    lines += std::to_string(batch.times[row]);
    for (std::size_t column = 0; column < batch.column_count; ++column)
      (lines += ' ') += cell(batch.columns[column], row);
    lines += '\n';
  }
  for (std::size_t i = 0; i < next.size(); ++i) {
    if (next[i] != results.batches[i].row_count) lines += "(a batch has another count of rows)\n";
  }
  return lines;
}

std::string pushed(const Owned<weir_engine>& engine, const weir_batch& batch) {
  const weir_results* results = nullptr;
  OK(weir_engine_push(engine.get(), &batch, &results));
  return shown(*results);
}

std::vector<std::string> sorted_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace weir::test
