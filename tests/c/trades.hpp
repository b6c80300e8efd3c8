#pragma once

// One stream and one program, and what the tests of the C API need to run them.

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tests/scratch.hpp"
#include "weir.h"

#define OK(call) REQUIRE(weir::test::outcome(call) == "")
#define FAILS(call, status, part)                                               \
  do {                                                                          \
    CHECK((call) == (status));                                                  \
    CHECK(std::string(weir_error_message()) == weir::test::Containing{(part)}); \
  } while (false)

namespace weir::test {

/// Empty for WEIR_OK.
std::string outcome(weir_status status);

struct Free {
  void operator()(weir_program* program) const { weir_program_free(program); }
  void operator()(weir_engine* engine) const { weir_engine_free(engine); }
  void operator()(weir_runtime* runtime) const { weir_runtime_free(runtime); }
  void operator()(weir_list* list) const { weir_list_free(list); }
};
template <class T>
using Owned = std::unique_ptr<T, Free>;

inline constexpr weir_column kTradeColumns[] = {
    {"symbol", WEIR_TEXT}, {"venue", WEIR_INT64}, {"price", WEIR_NUMBER}, {"note", WEIR_TEXT}};
inline constexpr weir_schema kTradeSchema = {kTradeColumns, 4};

/// Seeded rows with short and long text, integers that no double holds, and missing values in
/// every column.
class Trades {
 public:
  explicit Trades(std::size_t rows);

  /// Valid until the next call.
  weir_batch batch(std::size_t first = 0, std::size_t count = SIZE_MAX);
  /// What the C++ API makes of them, one by one, with means().
  [[nodiscard]] std::string expected() const;

 private:
  std::vector<std::string> words_;
  std::vector<std::int64_t> times_, venues_;
  std::vector<weir_text> symbols_, notes_;
  std::vector<double> prices_;
  std::array<std::vector<std::uint8_t>, 4> present_;
  std::array<weir_array, 4> arrays_{};
};

/// For each symbol and venue: the note, and the mean of so many prices.
Owned<weir_program> means(int window = 3, const weir_limits* limits = nullptr);
/// From JSON with ' for ".
Owned<weir_program> parsed(std::string json);
Owned<weir_engine> new_engine(const Owned<weir_program>& program,
                              const weir_schema& schema = kTradeSchema,
                              const weir_engine_options& options = {sizeof(weir_engine_options)});

/// A line for each row, in the order of emission.
std::string shown(const weir_results& results);
std::string pushed(const Owned<weir_engine>& engine, const weir_batch& batch);
std::vector<std::string> sorted_lines(const std::string& text);

}  // namespace weir::test
