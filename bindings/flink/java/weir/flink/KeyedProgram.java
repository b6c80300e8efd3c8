package weir.flink;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.util.OutputTag;

/** A weir program that Flink can spread over its subtasks, by the program's own key. Immutable. */
public final class KeyedProgram implements Serializable {
  private static final long serialVersionUID = 1;

  public enum Option {
    /**
     * The rows' times are the stream's event times. A watermark then closes bars and makes earlier
     * rows late, and results carry timestamps. The tick must divide a millisecond.
     */
    EVENT_TIME,
    /**
     * On restore, operators whose stored state does not fit start from nothing, and all others keep
     * theirs. Without this, the job fails and names them.
     */
    START_AFRESH,
    /** A late row goes to {@link #skipped}. Without this, it fails the job. */
    SKIP_LATE,
    /** So does a row whose key is missing. */
    SKIP_BAD_ROWS
  }

  private final String json;
  private final List<Column> columns;
  private final Duration tick;
  private final List<Option> options;
  private final Shard.Plan plan;
  private FormerSpelling formerSpelling; // Null if there is none. Only a new copy's is set.

  /**
   * Compiles the program, so that a fault shows before a job is submitted.
   *
   * @param tick the length of one unit of time, or zero if time has no unit
   * @throws WeirException if it is not valid, does not fit the columns or cannot be split by key
   */
  public KeyedProgram(String json, List<Column> columns, Duration tick, Option... options) {
    this.json = json;
    this.columns = List.copyOf(columns);
    this.tick = tick;
    this.options = List.of(options);
    if (tick.isNegative()) throw new WeirException("the tick is negative: " + tick);
    if (has(Option.EVENT_TIME) && (tick.isZero() || 1_000_000 % tick.toNanos() != 0)) {
      throw new WeirException("EVENT_TIME needs a tick that divides a millisecond, not " + tick);
    }
    try (Shard shard = open()) {
      plan = shard.plan();
    }
  }

  /** A copy that goes on from savepoints whose text keys were spelt that way. */
  public KeyedProgram withFormerSpelling(FormerSpelling former) {
    KeyedProgram copy = new KeyedProgram(json, columns, tick, options.toArray(Option[]::new));
    copy.formerSpelling = former;
    return copy;
  }

  /**
   * Shuffles the stream by key and runs the program. Give the result a {@code uid}, so that a
   * savepoint finds it again.
   */
  public <I, O> SingleOutputStreamOperator<O> run(
      DataStream<I> input, Row.Writer<I> writer, Result.Reader<O> reader, TypeInformation<O> type) {
    return run(input, writer, reader, type, WeirOperator.LINGER);
  }

  /** The side output of run(): each skipped element, after "late", "missing_key" or "malformed". */
  public static <I> OutputTag<Tuple2<String, I>> skipped(DataStream<I> input) {
    return new OutputTag<>("weir-skipped", Types.TUPLE(Types.STRING, input.getType()));
  }

  /** The reported ports, by operator id and then in the program's order. */
  public List<Output> outputs() {
    return plan.outputs();
  }

  /** The columns that make the key. */
  public List<Integer> keyColumns() {
    return Arrays.stream(plan.keyColumns()).boxed().toList();
  }

  /** If not, the column need not be set. */
  public boolean reads(int column) {
    return Arrays.binarySearch(plan.readColumns(), column) >= 0;
  }

  <I, O> SingleOutputStreamOperator<O> run(DataStream<I> input, Row.Writer<I> writer,
      Result.Reader<O> reader, TypeInformation<O> type, Duration linger) {
    var flink = input.getExecutionEnvironment();
    var operator =
        new WeirOperator<>(this, flink.clean(writer), flink.clean(reader), skipped(input), linger);
    return input.keyBy(new Selector<>(this, writer), Types.INT).transform("weir", type, operator);
  }

  Shard open() {
    return new Shard(json, columns, tick.toNanos());
  }

  List<Column> columns() {
    return columns;
  }

  Duration tick() {
    return tick;
  }

  FormerSpelling formerSpelling() {
    return formerSpelling;
  }

  /** By output and column, the place in the key that it copies, or -1. A copy follows its kind. */
  int[][] copiesOfKey() {
    int[][] copies = outputs().stream()
        .map(output -> output.columns().stream().mapToInt(column -> -1).toArray())
        .toArray(int[][]::new);
    for (int place = 0; place < plan.keyColumns().length; place++) {
      List<Column> changed = new ArrayList<>(columns);
      int key = plan.keyColumns()[place];
      changed.set(key, Column.int64(columns.get(key).name()));
      List<Output> probed = new KeyedProgram(json, changed, tick).outputs();
      for (int o = 0; o < copies.length; o++) {
        for (int i = 0; i < copies[o].length; i++) {
          Column.Kind kind = outputs().get(o).columns().get(i).kind();
          if (probed.get(o).columns().get(i).kind() != kind) copies[o][i] = place;
        }
      }
    }
    return copies;
  }

  boolean has(Option option) {
    return options.contains(option);
  }

  /** Each task has a copy of its own. */
  private static final class Selector<I> implements KeySelector<I, Integer> {
    private static final long serialVersionUID = 1;

    private final KeyedProgram program;
    private final Row.Writer<I> writer;
    private transient Row row;

    Selector(KeyedProgram program, Row.Writer<I> writer) {
      this.program = program;
      this.writer = writer;
    }

    @Override
    public Integer getKey(I element) throws Exception {
      if (row == null) row = new Row(program.columns);
      return KeyHash.of(row.fill(writer, element), program.plan.keyColumns(),
          program.formerSpelling);
    }
  }
}
