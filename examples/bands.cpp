// Bands around each symbol's price: first on this thread, then on two workers.

#include <cstdio>
#include <string>

#include "weir/weir.hpp"

int main() {
  weir::ProgramBuilder bands;
  bands.add("bands", "Expression",
            {{"select",
              {"lower = mean(price, 3) - 2 * std(price, 3)", "middle = mean(price, 3)",
               "upper = middle + 2 * std(price, 3)"}}});
  const weir::Program program =
      weir::ProgramBuilder()
          .prototype("bands", bands)
          .add("in", "Input", {{"portTypes", {"vector_number"}}})
          .then("per_symbol", "KeyedPipeline", {{"key", "symbol"}, {"prototype", "bands"}})
          .build();
  const weir::Schema trades{weir::text("symbol"), weir::number("price")};

  weir::Engine engine(program, trades);
  for (weir::Time time = 1; time <= 6; ++time) {
    const bool odd = time % 2 == 1;
    const double price = (odd ? 100.5 : 20) + 0.5 * static_cast<double>(time);
    for (const auto row : engine.push(time, odd ? "ACME" : "GLOBEX", price)) {
      std::printf("%ld %s %.2f %.2f %.2f\n", row.time(), std::string(row.text(0)).c_str(),
                  row.number(1), row.number(2), row.number(3));
    }
  }

  std::size_t results = 0;
  weir::Runtime runtime(program, trades, {.workers = 2},
                        [&](const weir::Results& rows) { results += rows.size(); });
  weir::Inlet inlet = runtime.inlet();
  for (weir::Time time = 0; time < 200'000; ++time) {
    inlet.push(time, time % 2 == 0 ? "ACME" : "GLOBEX", 100 + time % 7);
  }
  runtime.stop();
  std::printf("2 workers: %lu rows, %zu results\n", runtime.counters().processed, results);
}
