// Built programs depend on these numbers, so none may change. This is also weir.h's test as C99.

#include "weir.h"

#include <stdio.h>

static int failures;

static void expect(const char* what, size_t actual, size_t expected) {
  if (actual == expected) return;
  fprintf(stderr, "%s is %zu, not %zu\n", what, actual, expected);
  ++failures;
}

#define IS(value, expected) expect(#value, value, expected)
#define AT(type, member, expected) IS(offsetof(weir_##type, member), expected)

// clang-format off
static void constants(void) {
  IS(WEIR_OK, 0); IS(WEIR_ERROR_PROGRAM, 1); IS(WEIR_ERROR_SCHEMA, 2); IS(WEIR_ERROR_DATA, 3);
  IS(WEIR_ERROR_LIMIT, 4); IS(WEIR_ERROR_USAGE, 5); IS(WEIR_ERROR_SYSTEM, 6);
  IS(WEIR_ERROR_CONFLICT, 7); IS(WEIR_ERROR_DAMAGED, 8); IS(WEIR_ERROR_CHANGED, 9);
  IS(WEIR_ERROR_CLOSED, 10); IS(WEIR_ERROR_SINK, 11); IS(WEIR_ERROR_OTHER, 12);
  IS(WEIR_ERROR_LATE, 13); IS(WEIR_LATE_SKIP, 0); IS(WEIR_LATE_STOP, 1);
  IS(WEIR_NUMBER, 0); IS(WEIR_INT64, 1); IS(WEIR_TEXT, 2); IS(WEIR_TIME, 3);
  IS(WEIR_SKIP_LATE, 0); IS(WEIR_SKIP_MISSING_KEY, 1); IS(WEIR_SKIP_WRONG_KIND, 2);
  IS(WEIR_SKIP_WRONG_WIDTH, 3); IS(WEIR_SKIP_UNKNOWN_PORT, 4);
  IS(WEIR_ORDER_PER_KEY, 0); IS(WEIR_ORDER_STRICT, 1); IS(WEIR_ORDER_ARRIVAL, 2);
  IS(WEIR_REFUSE, 0); IS(WEIR_START_AFRESH, 1);
}

static void fixed_structs(void) {
  IS(sizeof(weir_text), 16); AT(text, size, 8);
  IS(sizeof(weir_column), 16); AT(column, kind, 8); AT(column, port, 12);
  IS(sizeof(weir_schema), 24); AT(schema, column_count, 8); AT(schema, tick_nanoseconds, 16);
  IS(sizeof(weir_output), 32); AT(output, port, 8); AT(output, is_boolean, 12);
  AT(output, columns, 16); AT(output, column_count, 24);
  IS(sizeof(weir_array), 24); AT(array, values, 8); AT(array, present, 16);
  IS(sizeof(weir_batch), 40); AT(batch, row_count, 8); AT(batch, columns, 16);
  AT(batch, column_count, 24); AT(batch, port, 32);
  IS(sizeof(weir_skip), 16); AT(skip, reason, 8);
}

// A new member goes last, never into padding, and must leave no padding after it.
static void growing_structs(void) {
  AT(list, count, 8);
  AT(results, batch_count, 8); AT(results, row_count, 16); AT(results, batch_of_row, 24);
  AT(results, skipped, 32); AT(results, skipped_count, 40); AT(results, inlet, 48);
  AT(counters, offered, 8); AT(counters, processed, 16); AT(counters, refused, 24);
  AT(counters, late, 32); AT(counters, missing_key, 40); AT(counters, malformed, 48);
  AT(counters, results, 56); AT(counters, keys, 64); AT(counters, state_bytes, 72);
  AT(counters, snapshots_committed, 80); AT(counters, snapshots_failed, 88);
  AT(counters, waiting, 96); AT(counters, failed_row, 104);
  AT(limits, program_bytes, 8); AT(limits, nesting, 16); AT(limits, operators, 24);
  AT(limits, window, 32); AT(limits, width, 40); AT(limits, plan_bytes, 48);
  AT(limits, messages_per_row, 56); AT(limits, queue, 64); AT(limits, queue_bytes, 72);
  AT(limits, keys, 80); AT(limits, state_bytes, 88); AT(limits, backlog_bytes, 96);
  AT(limits, waiting_bytes, 104);
  AT(formulas, key, 8); AT(formulas, select, 16); AT(formulas, where, 24); AT(formulas, ttl, 32);
  AT(engine_options, order, 8); AT(engine_options, lateness, 16);
  AT(engine_options, reserve_keys, 24); AT(engine_options, on_late, 32);
  AT(runtime_options, workers, 8); AT(runtime_options, sink, 16); AT(runtime_options, context, 24);
  AT(runtime_options, unordered, 32); AT(runtime_options, spin, 33); AT(runtime_options, order, 36);
  AT(runtime_options, lateness, 40); AT(runtime_options, reserve_keys, 48);
  AT(runtime_options, catalog, 56); AT(runtime_options, from_version, 64);
  AT(runtime_options, on_change, 72); AT(runtime_options, snapshot_every_nanoseconds, 80);
  AT(runtime_options, keep, 88); AT(runtime_options, on_late, 96);
}
// clang-format on

int main(void) {
  constants();
  fixed_structs();
  growing_structs();
  return failures != 0;
}
