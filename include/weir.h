// weir's C API, for C99 and for any language that can call C. docs/c.md is its guide.
//
// Errors: a function that can fail returns a weir_status, and weir_error_message() says why.
// Pointers: none may be NULL unless that is said, or it is an array of no elements. What you pass
// is yours again when the call returns. A function that fails sets the pointer it gives to NULL.
// Callbacks must return: no longjmp, and no cancelling a thread that is inside weir.
// Later releases: a struct that begins with `size` may grow. Set that to its sizeof, and leave zero
// in any other member for the default. weir_results and weir_list may grow too, so only weir makes
// them. No other struct will change, but there may be more statuses and reasons to skip a row.

#ifndef WEIR_H
#define WEIR_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The library's version, such as "0.1.0".
const char* weir_version(void);

// ---- Errors

typedef int32_t weir_status;
enum {
  WEIR_OK = 0,
  WEIR_ERROR_PROGRAM = 1,   ///< The program is not valid.
  WEIR_ERROR_SCHEMA = 2,    ///< It is valid, but does not fit the columns.
  WEIR_ERROR_DATA = 3,      ///< An operator cannot go on with the rows it was given.
  WEIR_ERROR_LIMIT = 4,     ///< One of weir_limits was passed.
  WEIR_ERROR_USAGE = 5,     ///< An argument or a call that is not allowed. Nothing has changed.
  WEIR_ERROR_SYSTEM = 6,    ///< The operating system refused: a file, memory, a thread.
  WEIR_ERROR_CONFLICT = 7,  ///< Another run has the catalog.
  WEIR_ERROR_DAMAGED = 8,   ///< Stored state is not what weir wrote, or its format is too new.
  WEIR_ERROR_CHANGED = 9,   ///< Stored state does not fit the program.
  WEIR_ERROR_CLOSED = 10,   ///< The runtime is stopping, and accepts no more rows.
  WEIR_ERROR_SINK = 11,     ///< The sink ended the run.
  WEIR_ERROR_OTHER = 12,    ///< Such as an exception from a callback.
  WEIR_ERROR_LATE = 13      ///< A row came too late, under WEIR_LATE_STOP.
};

/// The place and cause of this thread's last failure, or "". It lasts until the next one, and is
/// cut short at 4 KB.
const char* weir_error_message(void);

// ---- Rows

/// Any bytes. They need not end in a zero.
typedef struct weir_text {
  const char* data;
  size_t size;
} weir_text;

/// Texts that the caller owns. A zero follows each, so a message can be printed as it is.
typedef struct weir_list {
  const weir_text* items;
  size_t count;
} weir_list;

/// Like every function that frees, it does nothing with NULL.
void weir_list_free(weir_list* list);

typedef int32_t weir_kind;
enum {
  WEIR_NUMBER = 0,  ///< double. A boolean is 1 or 0.
  WEIR_INT64 = 1,   ///< int64_t: exact as a key and when copied.
  WEIR_TEXT = 2,    ///< weir_text: may be a key or be copied.
  WEIR_TIME = 3     ///< int64_t that counts ticks, such as a bar's start. As input, a WEIR_INT64.
};

typedef struct weir_column {
  const char* name;
  weir_kind kind;
  uint32_t port;  ///< The input that has this column; 0 is i1.
} weir_column;

/// The rows that a program will be given. Each port's columns are in the order listed.
typedef struct weir_schema {
  const weir_column* columns;
  size_t column_count;
  int64_t tick_nanoseconds;  ///< For durations such as "5m". Zero if time has no unit.
} weir_schema;

/// One port that the program reports.
typedef struct weir_output {
  const char* operator_id;
  uint32_t port;    ///< 0 is o1.
  bool is_boolean;  ///< Its numbers are 1 and 0, for true and false.
  const weir_column* columns;
  size_t column_count;
} weir_output;

/// One column of a batch.
typedef struct weir_array {
  weir_kind kind;
  const void* values;      ///< One for each row. As input, NULL if all are missing.
  const uint8_t* present;  ///< A byte for each row, zero where it is missing; NULL if none is.
} weir_array;

/// Rows, as columns. The results are the same however a stream is cut into batches.
typedef struct weir_batch {
  const int64_t* times;  ///< In ticks.
  size_t row_count;
  const weir_array* columns;
  size_t column_count;
  uint32_t port;  ///< The input that they are for; 0 is i1.
} weir_batch;

typedef int32_t weir_skip_reason;
enum {
  WEIR_SKIP_LATE = 0,         ///< Earlier than the last row of its key or port, or than an advance.
  WEIR_SKIP_MISSING_KEY = 1,  ///< A column that is a key has no value.
  WEIR_SKIP_WRONG_KIND = 2,   ///< An array is not of its column's kind.
  WEIR_SKIP_WRONG_WIDTH = 3,  ///< Not as many arrays as the port has columns.
  WEIR_SKIP_UNKNOWN_PORT = 4  ///< The program has no such input.
};

/// A row that was turned away. It changes no state, and the run goes on.
typedef struct weir_skip {
  /// From 0, among all that its engine or inlet has accepted. Waiting rows that a snapshot brought
  /// back are numbered from 2^63.
  uint64_t row;
  weir_skip_reason reason;
} weir_skip;

/// All that it points to is weir's, text included. A missing value reads as NaN, 0 or no bytes.
typedef struct weir_results {
  const weir_batch* batches;  ///< One for each weir_output, though it may have no rows.
  size_t batch_count;
  size_t row_count;  ///< Of all batches together.
  /// For each row in the order of emission, the batch that has it. NULL if there is only one.
  const size_t* batch_of_row;
  const weir_skip* skipped;
  size_t skipped_count;
  size_t inlet;  ///< The weir_inlet_index() that they came from; 0 for an engine.
} weir_results;

#define WEIR_NO_ROW UINT64_MAX

/// When no row is in flight, offered == processed + refused + late + missing_key + malformed +
/// waiting.
typedef struct weir_counters {
  size_t size;
  uint64_t offered;
  uint64_t processed;
  uint64_t refused;  ///< Not accepted, or behind the error that ended the run.
  uint64_t late;
  uint64_t missing_key;
  uint64_t malformed;  ///< Wrong kind, width or port.
  uint64_t results;
  uint64_t keys;
  uint64_t state_bytes;
  uint64_t snapshots_committed;
  uint64_t snapshots_failed;  ///< The run goes on, and the next holds what these should have.
  uint64_t waiting;           ///< Rows that wait for the lateness to pass.
  /// The row at which an error ended the run, numbered as in weir_skip, or WEIR_NO_ROW.
  uint64_t failed_row;
} weir_counters;

// ---- Programs

/// Immutable: any threads may share one. It may be freed while its engines and runtimes live.
typedef struct weir_program weir_program;

/// Bounds on a program and its runs. weir/limits.hpp explains each, and has its default.
typedef struct weir_limits {
  size_t size;
  size_t program_bytes, nesting, operators, window, width, plan_bytes, messages_per_row;
  size_t queue, queue_bytes, keys, state_bytes, backlog_bytes, waiting_bytes;
} weir_limits;

/// As `weir run --key id --select ...` takes them. Each of the two lists ends in a NULL.
typedef struct weir_formulas {
  size_t size;
  const char* const* key;     ///< Names of columns. If NULL, all rows share one state.
  const char* const* select;  ///< Such as "m = mean(price, 20)".
  const char* where;          ///< Such as "m > 100", or NULL.
  const char* ttl;            ///< How long a key outlives its last row: "5m", ticks, or NULL.
} weir_formulas;

/// From JSON, a file of it, or formulas. `limits` may be NULL.
weir_status weir_program_parse(const char* json, size_t size, const weir_limits* limits,
                               weir_program** program);
weir_status weir_program_load(const char* path, const weir_limits* limits, weir_program** program);
weir_status weir_program_from_formulas(const weir_formulas* formulas, const weir_limits* limits,
                                       weir_program** program);
void weir_program_free(weir_program* program);

/// A line for each field that has no effect, which is often a misspelt one.
weir_status weir_program_warnings(const weir_program* program, weir_list** warnings);

/// Which rows are late.
typedef int32_t weir_order;
enum {
  WEIR_ORDER_PER_KEY = 0,  ///< Earlier than its key's last row, or if it has no key, its port's.
  WEIR_ORDER_STRICT = 1,   ///< Not later than its port's last row.
  WEIR_ORDER_ARRIVAL = 2   ///< None.
};

/// What becomes of a late row.
typedef int64_t weir_on_late;
enum {
  WEIR_LATE_SKIP = 0,  ///< It is reported among the results, and the run goes on.
  WEIR_LATE_STOP = 1   ///< It ends the run with WEIR_ERROR_LATE.
};

/// What to do with the stored state of operators that have changed.
typedef int32_t weir_on_change;
enum {
  WEIR_REFUSE = 0,       ///< Fail with WEIR_ERROR_CHANGED, and name them.
  WEIR_START_AFRESH = 1  ///< Those start from nothing, and all others keep their state.
};

// ---- The engine: a program on your thread

/// One thread at a time may use it.
typedef struct weir_engine weir_engine;

typedef struct weir_engine_options {
  size_t size;
  weir_order order;
  /// If not NULL, a row waits until the stream's clock is these ticks past it, and rows run in time
  /// order. Bars close as far behind the clock, and a row that is further behind is late.
  const int64_t* lateness;
  size_t reserve_keys;  ///< Up to this many, a new key allocates nothing.
  weir_on_late on_late;
} weir_engine_options;

/// `options` may be NULL.
weir_status weir_engine_new(const weir_program* program, const weir_schema* schema,
                            const weir_engine_options* options, weir_engine** engine);
void weir_engine_free(weir_engine* engine);

/// The results of these three last until the next of them, or a restore. An error other than
/// WEIR_ERROR_USAGE ends the run: it comes with the results of the rows before it, if there is
/// memory for those, and these three and collect repeat it until a restore.
weir_status weir_engine_push(weir_engine* engine, const weir_batch* batch,
                             const weir_results** results);
/// Declares that time has reached `time`: the rows that waited for it run, bars that end by then
/// close, and earlier rows are late.
weir_status weir_engine_advance(weir_engine* engine, int64_t time, const weir_results** results);
/// Declares the end of input: all rows that wait run, and all bars close.
weir_status weir_engine_finish(weir_engine* engine, const weir_results** results);

/// They last as long as the engine.
weir_status weir_engine_outputs(const weir_engine* engine, const weir_output** outputs,
                                size_t* count);
weir_status weir_engine_counters(const weir_engine* engine, weir_counters* counters);
/// How many open bars weir_engine_finish() would close.
weir_status weir_engine_open_bars(const weir_engine* engine, uint64_t* count);

/// All state, as a list of one item, in a form that every later release restores.
weir_status weir_engine_collect(const weir_engine* engine, weir_list** state);

/// For a host that spreads keys over engines: which columns of a port make the key, in its order.
/// They last as long as the engine. WEIR_ERROR_SCHEMA says why a program cannot be split by key.
weir_status weir_engine_key_columns(const weir_engine* engine, uint32_t port,
                                    const size_t** columns, size_t* count);
/// Returns a key's group. Each array holds one value; -0 comes as 0, and all NaNs as one.
typedef size_t (*weir_group_of)(void* context, const weir_array* key, size_t column_count);
/// The state as an item for each of 1 to 65,536 groups of keys. `context` may be NULL.
weir_status weir_engine_collect_groups(const weir_engine* engine, size_t group_count,
                                       weir_group_of group_of, void* context, weir_list** state);

/// Replaces all state with these items: a whole state, groups from any engines, or none. The
/// counters start again. If it fails, nothing has changed. `afresh`, if not NULL, gets a line for
/// each operator whose state did not fit.
weir_status weir_engine_restore(weir_engine* engine, const weir_text* items, size_t count,
                                weir_on_change on_change, weir_list** afresh);

// ---- The runtime: a program on worker threads

/// Any thread may use it, but only one at a time may poll. With one inlet and ordered output, its
/// results are an engine's, bit for bit. An error in an operator or the sink ends the run: the
/// results before it are delivered, and then push, flush, poll and stop return it.
typedef struct weir_runtime weir_runtime;

/// One producer's way in, for one thread at a time. It belongs to its runtime. Rows with the same
/// key are processed in the order accepted here; nothing is promised between inlets.
typedef struct weir_inlet weir_inlet;

/// Takes results, which last until it returns: 0 to go on, anything else to end the run. It is
/// called on one thread at a time, though not always the same one, unless `unordered`. It must not
/// push to its own runtime, flush it, snapshot it, stop it or free it.
typedef int (*weir_sink)(void* context, const weir_results* results);

typedef struct weir_runtime_options {
  size_t size;
  size_t workers;  ///< Up to 256. With 0, a push does all the work, and there is one inlet at most.
  weir_sink sink;  ///< If NULL, take results with weir_runtime_poll().
  void* context;   ///< For the sink.
  bool unordered;  ///< Keeps only each key's order, and calls the sink on all workers at once.
  bool spin;       ///< Idle threads never sleep: the lowest latency, for a core each.

  weir_order order;  ///< These three are as in weir_engine_options.
  const int64_t* lateness;
  size_t reserve_keys;

  /// If not NULL, a file of snapshots, made on first use. The run starts from the last.
  const char* catalog;
  const uint64_t* from_version;  ///< If not NULL, it starts from this one.
  weir_on_change on_change;
  int64_t snapshot_every_nanoseconds;  ///< If zero, only on request and at the stop.
  size_t keep;  ///< The latest versions that stay, besides every final one: 4, or SIZE_MAX for all.

  weir_on_late on_late;
} weir_runtime_options;

/// Restores any state, and starts the workers. `options` may be NULL, for no workers and no sink.
weir_status weir_runtime_new(const weir_program* program, const weir_schema* schema,
                             const weir_runtime_options* options, weir_runtime** runtime);
/// Frees its inlets too, so no other thread may be using either. Stop it first, to have a final
/// snapshot and to learn of an error.
void weir_runtime_free(weir_runtime* runtime);

/// Opens one of up to 256, each with a name of its own, under which snapshots keep its position.
weir_status weir_runtime_inlet(weir_runtime* runtime, const char* name, weir_inlet** inlet);

/// Waits for room until all rows are accepted, or the stop begins (WEIR_ERROR_CLOSED). `mark`, if
/// not NULL, is your own position after these rows, such as an offset. `accepted`, if not NULL,
/// gets how many of the first rows were taken; once an error has ended the run, it gets 0.
weir_status weir_inlet_push(weir_inlet* inlet, const weir_batch* batch, const uint64_t* mark,
                            size_t* accepted);
/// Takes as many as there is room for, and never waits. `accepted` must not be NULL.
weir_status weir_inlet_try_push(weir_inlet* inlet, const weir_batch* batch, const uint64_t* mark,
                                size_t* accepted);
/// As for an engine. They close the bars of every key, but make rows late on this inlet alone.
weir_status weir_inlet_advance(weir_inlet* inlet, int64_t time);
weir_status weir_inlet_finish(weir_inlet* inlet);
/// Where to go on from: the last mark whose rows were all accepted, and the rows accepted since.
/// It starts as the restored snapshot had it.
weir_status weir_inlet_position(const weir_inlet* inlet, uint64_t* mark, uint64_t* rows_since);
/// Inlets count from 0, in the order in which they were opened.
weir_status weir_inlet_index(const weir_inlet* inlet, size_t* index);

/// Without a sink: results that last until the next poll, or NULL if none are ready. It never
/// waits. One thread may both push and poll.
weir_status weir_runtime_poll(weir_runtime* runtime, const weir_results** results);
/// For an event loop: when this is readable, poll until NULL. Do not read or close it.
weir_status weir_runtime_descriptor(weir_runtime* runtime, int* descriptor);
/// Waits until every row accepted so far has reached the sink, or is ready to be polled.
weir_status weir_runtime_flush(weir_runtime* runtime);
/// Waits until the catalog has a snapshot with every push that has returned; the stream goes on.
/// After the stop, it is the final one. `version` may be NULL.
weir_status weir_runtime_snapshot(weir_runtime* runtime, uint64_t* version);
/// Closes the inlets, processes all that they accepted, takes a final snapshot if there is a
/// catalog, and ends the workers. What remains can still be polled. It may be called again.
/// Rows that wait for a lateness stay in that snapshot. Without a catalog they run.
weir_status weir_runtime_stop(weir_runtime* runtime);
/// After the stop: how many open bars weir_inlet_finish() would have closed.
weir_status weir_runtime_open_bars(const weir_runtime* runtime, uint64_t* count);

/// They last as long as the runtime.
weir_status weir_runtime_outputs(const weir_runtime* runtime, const weir_output** outputs,
                                 size_t* count);
/// The figures agree with each other only after a flush or the stop.
weir_status weir_runtime_counters(const weir_runtime* runtime, weir_counters* counters);
/// A line for each operator that WEIR_START_AFRESH let start from nothing, or dropped.
weir_status weir_runtime_started_afresh(const weir_runtime* runtime, weir_list** afresh);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
