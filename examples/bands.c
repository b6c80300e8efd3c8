// Bands around each symbol's price, in C: first on this thread, then on two workers.
//
//     cc bands.c $(pkg-config --cflags --libs weir)

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir.h>

enum { kRows = 1000 };

static const weir_text kSymbols[] = {{"GLOBEX", 6}, {"ACME", 4}};
static const weir_column kColumns[] = {{"symbol", WEIR_TEXT}, {"price", WEIR_NUMBER}};
static const weir_schema kTrades = {kColumns, 2};

static int64_t times[kRows];
static weir_text symbols[kRows];
static double prices[kRows];
static const weir_array kArrays[] = {{WEIR_TEXT, symbols}, {WEIR_NUMBER, prices}};

static void check(weir_status status) {
  if (status == WEIR_OK) return;
  fprintf(stderr, "bands: %s\n", weir_error_message());
  exit(EXIT_FAILURE);
}

static void on_this_thread(const weir_program* program) {
  for (int row = 0; row < 6; ++row) {
    const int time = row + 1;
    times[row] = time;
    symbols[row] = kSymbols[time % 2];
    prices[row] = (time % 2 == 1 ? 100.5 : 20) + 0.5 * time;
  }

  weir_engine* engine;
  const weir_results* results;
  check(weir_engine_new(program, &kTrades, NULL, &engine));
  check(weir_engine_push(engine, &(weir_batch){times, 6, kArrays, 2}, &results));

  const weir_batch* bands = &results->batches[0];
  const weir_text* symbol = bands->columns[0].values;
  const double* lower = bands->columns[1].values;
  const double* middle = bands->columns[2].values;
  const double* upper = bands->columns[3].values;
  for (size_t row = 0; row < bands->row_count; ++row) {
    printf("%" PRId64 " %.*s %.2f %.2f %.2f\n", bands->times[row], (int)symbol[row].size,
           symbol[row].data, lower[row], middle[row], upper[row]);
  }
  weir_engine_free(engine);
}

static int count_rows(void* count, const weir_results* results) {
  *(size_t*)count += results->row_count;
  return 0;
}

static void on_workers(const weir_program* program) {
  size_t count = 0;
  const weir_runtime_options options = {sizeof options, .workers = 2, .sink = count_rows,
                                        .context = &count};
  weir_runtime* runtime;
  weir_inlet* inlet;
  check(weir_runtime_new(program, &kTrades, &options, &runtime));
  check(weir_runtime_inlet(runtime, "main", &inlet));
  for (int time = 0; time < 200000;) {
    for (int row = 0; row < kRows; ++row, ++time) {
      times[row] = time;
      symbols[row] = kSymbols[time % 2];
      prices[row] = 100 + time % 7;
    }
    check(weir_inlet_push(inlet, &(weir_batch){times, kRows, kArrays, 2}, NULL, NULL));
  }
  check(weir_runtime_stop(runtime));

  weir_counters counters = {sizeof counters};
  check(weir_runtime_counters(runtime, &counters));
  printf("2 workers: %" PRIu64 " rows, %zu results\n", counters.processed, count);
  weir_runtime_free(runtime);
}

int main(void) {
  const char* const key[] = {"symbol", NULL};
  const char* const select[] = {"lower = mean(price, 3) - 2 * std(price, 3)",
                                "middle = mean(price, 3)", "upper = middle + 2 * std(price, 3)",
                                NULL};
  const weir_formulas bands = {sizeof bands, key, select};
  weir_program* program;
  check(weir_program_from_formulas(&bands, NULL, &program));
  on_this_thread(program);
  on_workers(program);
  weir_program_free(program);
  return 0;
}
