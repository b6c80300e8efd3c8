// A C program often stops in an atexit handler, which runs after C++ has destroyed its
// thread_locals.

#include <stdlib.h>
#include <string.h>

#include "weir.h"

static weir_runtime* runtime;
static weir_inlet* inlet;
static double total;

static void require(bool condition) {
  if (!condition) abort();
}

static int keep_total(void* context, const weir_results* results) {
  (void)context;
  total = *(const double*)results->batches[0].columns[0].values;
  return 0;
}

static void push_and_fail(void) {
  const weir_array array = {WEIR_NUMBER, &(double){2}};
  const weir_batch batch = {&(int64_t){0}, 1, &array, 1};
  require(weir_inlet_push(inlet, &batch, NULL, NULL) == WEIR_OK);
  require(weir_runtime_flush(NULL) == WEIR_ERROR_USAGE);
  require(strcmp(weir_error_message(), "weir_runtime_flush: runtime is NULL") == 0);
}

static void stop(void) {
  push_and_fail();
  require(weir_runtime_stop(runtime) == WEIR_OK && total == 4);
  weir_runtime_free(runtime);
}

int main(void) {
  const weir_formulas formulas = {sizeof formulas, NULL, (const char*[]){"total = sum(x)", NULL}};
  const weir_schema schema = {&(weir_column){"x", WEIR_NUMBER}, 1};
  const weir_runtime_options options = {sizeof options, .sink = keep_total};
  weir_program* program;
  require(atexit(stop) == 0);
  require(weir_program_from_formulas(&formulas, NULL, &program) == WEIR_OK);
  require(weir_runtime_new(program, &schema, &options, &runtime) == WEIR_OK);
  weir_program_free(program);
  require(weir_runtime_inlet(runtime, "main", &inlet) == WEIR_OK);
  push_and_fail();
  return 0;
}
