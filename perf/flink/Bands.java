import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.DoubleCounter;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.flink.util.FileUtils;
import weir.flink.Column;
import weir.flink.KeyedProgram;

/**
 * Bollinger bands as a whole Flink job: with weir's operator, and by hand on Flink's keyed state.
 * The source, the shuffle and the sink are the same, and a third job has only those.
 */
public final class Bands {
  private static final int PARALLELISM = 2;
  private static final int WINDOW = 20;
  private static final int PASSES = 5;

  /** Time, key and price. */
  private static final TypeInformation<Tuple3<Long, Long, Double>> TRADE =
      Types.TUPLE(Types.LONG, Types.LONG, Types.DOUBLE);
  /** Time, key, lower, mean and upper. */
  private static final TypeInformation<Tuple5<Long, Long, Double, Double, Double>> BAND =
      Types.TUPLE(Types.LONG, Types.LONG, Types.DOUBLE, Types.DOUBLE, Types.DOUBLE);

  private enum Side { WEIR, KEYED_STATE, SHUFFLE_ALONE }

  private Bands() {}

  public static void main(String[] arguments) throws Exception {
    long rows = Long.parseLong(arguments[0]) / PARALLELISM * PARALLELISM;
    int keys = Integer.parseInt(arguments[1]);
    String checkpointEvery = arguments[2];

    long[][] millis = new long[Side.values().length][PASSES];
    for (int pass = -1; pass < PASSES; pass++) { // The first warms the compiler.
      JobExecutionResult[] results = new JobExecutionResult[millis.length];
      for (Side side : Side.values()) {
        System.gc();
        long cpuBefore = cpuMillis();
        JobExecutionResult result = run(side, rows, keys, checkpointEvery);
        results[side.ordinal()] = result;
        System.out.printf("pass %d  %-14s %6d ms, %6d ms of CPU%n", pass + 1, side,
            result.getNetRuntime(), cpuMillis() - cpuBefore);
        if (pass >= 0) millis[side.ordinal()][pass] = result.getNetRuntime();
      }
      requireSame(results[Side.WEIR.ordinal()], results[Side.KEYED_STATE.ordinal()]);
    }

    System.out.printf(
        "%,d rows, %,d keys, checkpoints: %s; ns a row%n", rows, keys, checkpointEvery);
    for (long[] passes : millis) Arrays.sort(passes);
    for (Side side : Side.values()) {
      long[] passes = millis[side.ordinal()];
      System.out.printf("%-14s median %4.0f  (%.0f to %.0f)  %.2f times weir's%n", side,
          passes[PASSES / 2] * 1e6 / rows, passes[0] * 1e6 / rows, passes[PASSES - 1] * 1e6 / rows,
          (double) passes[PASSES / 2] / millis[Side.WEIR.ordinal()][PASSES / 2]);
    }
  }

  private static long cpuMillis() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
  }

  private static JobExecutionResult run(Side side, long rows, int keys, String checkpointEvery)
      throws Exception {
    Path checkpoints = Files.createTempDirectory("weir-bands");
    Configuration settings = Configuration.fromMap(Map.of(
        "jobmanager.bind-host", "127.0.0.1", "taskmanager.bind-host", "127.0.0.1",
        "taskmanager.host", "127.0.0.1", "rest.address", "127.0.0.1",
        "rest.bind-address", "127.0.0.1", "rest.bind-port", "0",
        "state.backend.type", "hashmap", "pipeline.object-reuse", "true",
        "execution.checkpointing.dir", checkpoints.toUri().toString()));
    if (!checkpointEvery.equals("none")) {
      settings.setString("execution.checkpointing.interval", checkpointEvery);
    }
    var flink = StreamExecutionEnvironment.createLocalEnvironment(PARALLELISM, settings);

    var trades = flink.fromSequence(0, rows - 1).map(i -> trade(i, rows, keys), TRADE);
    DataStream<Tuple5<Long, Long, Double, Double, Double>> bands = switch (side) {
      case WEIR -> withWeir(trades);
      case KEYED_STATE -> trades.keyBy(trade -> trade.f1, Types.LONG).flatMap(new ByHand(), BAND);
      case SHUFFLE_ALONE -> trades.keyBy(trade -> trade.f1, Types.LONG)
          .map(trade -> Tuple5.of(trade.f0, trade.f1, trade.f2, trade.f2, trade.f2), BAND);
    };
    bands.flatMap(new Totals(), Types.VOID);
    try {
      return flink.execute();
    } finally {
      FileUtils.deleteDirectory(checkpoints.toFile());
    }
  }

  private static DataStream<Tuple5<Long, Long, Double, Double, Double>> withWeir(
      DataStream<Tuple3<Long, Long, Double>> trades) throws IOException {
    var bands = new KeyedProgram(Files.readString(Path.of("perf/workloads/bands.json")),
        List.of(Column.int64("key"), Column.number("price")), Duration.ZERO);
    return bands.run(trades,
        (trade, row) -> row.time(trade.f0).int64(0, trade.f1).number(1, trade.f2),
        row -> Tuple5.of(row.time(), row.int64(0), row.number(1), row.number(2), row.number(3)),
        BAND);
  }

  /** Keys come at random. Each has one source subtask, so that its rows are in order. */
  private static Tuple3<Long, Long, Double> trade(long i, long rows, int keys) {
    long random = (i ^ i >>> 15) * 0x9E3779B97F4A7C15L;
    random = (random ^ random >>> 32) * 0xBF58476D1CE4E5B9L;
    long key =
        ((random >>> 32) * (keys / PARALLELISM) >>> 32) * PARALLELISM + i / (rows / PARALLELISM);
    return Tuple3.of(i, key, 100 + (random >>> 8 & 1023) / 100.0);
  }

  private static void requireSame(JobExecutionResult weir, JobExecutionResult byHand) {
    for (String name : List.of("count", "means", "widths")) {
      double one = weir.<Number>getAccumulatorResult(name).doubleValue();
      double other = byHand.<Number>getAccumulatorResult(name).doubleValue();
      if (!(one > 0 && Math.abs(one - other) <= 1e-9 * one)) {
        throw new AssertionError("the " + name + " differ: " + one + " and " + other);
      }
    }
  }

  /**
   * As fast as keyed state allows: on the heap, one look-up a row, one flat array changed in place,
   * and running sums, whose error weir's operators would not accept.
   */
  private static final class ByHand extends RichFlatMapFunction<
      Tuple3<Long, Long, Double>, Tuple5<Long, Long, Double, Double, Double>> {
    private static final int COUNT = 0, SUM = 1, SQUARES = 2, RING = 3;

    private transient ValueState<double[]> state;

    @Override
    public void open(OpenContext context) {
      state = getRuntimeContext().getState(new ValueStateDescriptor<>(
          "window", PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO));
    }

    @Override
    public void flatMap(Tuple3<Long, Long, Double> trade,
        Collector<Tuple5<Long, Long, Double, Double, Double>> out) throws Exception {
      double[] window = state.value();
      if (window == null) state.update(window = new double[RING + WINDOW]);
      int place = RING + (int) ((long) window[COUNT]++ % WINDOW);
      double price = trade.f2;
      double oldest = window[place];
      window[place] = price;
      window[SUM] += price - oldest;
      window[SQUARES] += price * price - oldest * oldest;
      if (window[COUNT] < WINDOW) return;
      double mean = window[SUM] / WINDOW;
      double width =
          2 * Math.sqrt(Math.max(window[SQUARES] - mean * window[SUM], 0) / (WINDOW - 1));
      out.collect(Tuple5.of(trade.f0, trade.f1, mean - width, mean, mean + width));
    }
  }

  private static final class Totals
      extends RichFlatMapFunction<Tuple5<Long, Long, Double, Double, Double>, Void> {
    private final LongCounter count = new LongCounter();
    private final DoubleCounter means = new DoubleCounter();
    private final DoubleCounter widths = new DoubleCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("count", count);
      getRuntimeContext().addAccumulator("means", means);
      getRuntimeContext().addAccumulator("widths", widths);
    }

    @Override
    public void flatMap(Tuple5<Long, Long, Double, Double, Double> band, Collector<Void> out) {
      count.add(1L);
      means.add(band.f3.doubleValue());
      widths.add(band.f4 - band.f2);
    }
  }
}
