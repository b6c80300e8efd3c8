package weir.flink;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.util.Collector;
import org.apache.flink.util.ExceptionUtils;
import org.junit.Before;
import org.junit.Test;
import weir.flink.KeyedProgram.Option;

/** Each test leaves the operator one reason to flush. The elements are times, all of one key. */
public final class OperatorTest {
  private static final List<Column> COLUMNS = List.of(Column.text("id"), Column.number("x"));
  private static final Row.Writer<Long> WRITER =
      (time, row) -> row.time(time).text(0, "a").number(1, time);
  private static final Duration NEVER = Duration.ofDays(1);
  private static final KeyedProgram SUM = new KeyedProgram(
      new Formulas("id", "sum(x)").json(), COLUMNS, Duration.ZERO, Option.SKIP_LATE);
  private static final String BARS = """
      {"prototypes": {"p": {
         "operators": [{"id": "x", "type": "VectorExtract", "index": 1},
                       {"id": "bars", "type": "Bars", "interval": "10ms"}],
         "connections": [{"from": "x", "to": "bars"}],
         "entry": {"operator": "x"}, "output": {"operator": "bars"}}},
       "operators": [{"id": "in", "type": "Input", "portTypes": ["vector_number"]},
                     {"id": "keys", "type": "KeyedPipeline", "key": "id", "prototype": "p"}],
       "connections": [{"from": "in", "to": "keys"}],
       "entryOperator": "in", "output": {"keys": ["o1"]}}""";

  private static final BlockingQueue<String> SEEN = new LinkedBlockingQueue<>();

  private final StreamExecutionEnvironment flink = LocalFlink.environment(1);

  @Before
  public void forget() {
    SEEN.clear();
  }

  @Test
  public void theTimerFlushes() throws Exception {
    sum(threeThenSilence(), WeirOperator.LINGER);
    expectWhileRunning("0.0", "1.0", "3.0");
  }

  @Test
  public void aBarrierFlushes() throws Exception {
    flink.enableCheckpointing(100);
    sum(threeThenSilence(), NEVER);
    expectWhileRunning("0.0", "1.0", "3.0");
  }

  @Test
  public void theEndFlushesAndBatchExecutionKeepsTheOrder() throws Exception {
    flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
    sum(flink.fromData(5L, 6L, 1L, 7L), NEVER);
    flink.execute();
    assertEquals(List.of("5.0", "11.0", "18.0"), new ArrayList<>(SEEN));
  }

  @Test
  public void watermarksFlushCloseBarsAndMakeRowsLate() throws Exception {
    // In microseconds. A watermark of 9 ms follows the second row, and one of 19 ms the fourth.
    DataStream<Long> times = flink.fromData(1000L, 9000L, 9999L, 19_000L, 25_000L)
        .assignTimestampsAndWatermarks(WatermarkStrategy.forGenerator(context -> new AtNines()));
    var bars = new KeyedProgram(
        BARS, COLUMNS, Duration.ofNanos(1000), Option.EVENT_TIME, Option.SKIP_LATE);
    var sums = bars.run(times, WRITER, bar -> "sum " + bar.number(6), Types.STRING, NEVER);
    sums.process(new ProcessFunction<String, String>() {
      @Override
      public void processElement(String sum, Context context, Collector<String> out) {
        long watermark = Math.max(context.timerService().currentWatermark(), 0);
        SEEN.add(sum + " at " + context.timestamp() + " after watermark " + watermark);
      }
    });
    sums.getSideOutput(KeyedProgram.skipped(times)).map(skip -> SEEN.add(skip.f0 + " " + skip.f1));
    flink.execute();
    assertEquals(List.of("sum 10000.0 at 10 after watermark 0", "late 9999",
        "sum 19000.0 at 20 after watermark 9", "sum 25000.0 at 30 after watermark 19"),
        new ArrayList<>(SEEN));
  }

  /** A source that must not hold up others sends the last watermark at once. */
  @Test
  public void theLastWatermarkClosesNoBarAndFollowsThoseOfTheEnd() throws Exception {
    DataStream<Long> times = flink.fromData(1000L, 2000L, 4000L)
        .assignTimestampsAndWatermarks(WatermarkStrategy.forGenerator(context -> new AtOnce()));
    new KeyedProgram(BARS, COLUMNS, Duration.ofNanos(1000))
        .run(times, WRITER, bar -> "sum " + bar.number(6), Types.STRING, NEVER)
        .transform("watch", Types.STRING, new Watcher());
    flink.execute();
    assertEquals(List.of("sum 7000.0", "watermark " + Long.MAX_VALUE), new ArrayList<>(SEEN));
  }

  @Test
  public void aLateRowFailsTheJob() {
    assertFails("1: the row is late", WRITER);
  }

  @Test
  public void aMissingKeyFailsTheJob() {
    assertFails("5: the row has no key", (time, row) -> row.time(time));
  }

  private void assertFails(String cause, Row.Writer<Long> writer) {
    new KeyedProgram(new Formulas("id", "sum(x)").json(), COLUMNS, Duration.ZERO)
        .run(flink.fromData(5L, 1L), writer, Result::time, Types.LONG);
    Exception failure = assertThrows(Exception.class, flink::execute);
    assertTrue(ExceptionUtils.findThrowableWithMessage(failure, cause).isPresent());
  }

  private DataStream<Long> threeThenSilence() {
    var counting = new DataGeneratorSource<Long>(
        i -> i, Long.MAX_VALUE, RateLimiterStrategy.perSecond(50), Types.LONG);
    return flink.fromSource(counting, WatermarkStrategy.noWatermarks(), "count").filter(i -> i < 3);
  }

  private static void sum(DataStream<Long> times, Duration linger) {
    SUM.run(times, WRITER, sum -> Double.toString(sum.number(1)), Types.STRING, linger)
        .map(sum -> SEEN.add(sum));
  }

  private void expectWhileRunning(String... results) throws Exception {
    JobClient job = flink.executeAsync();
    try {
      for (String result : results) assertEquals(result, SEEN.poll(3, TimeUnit.MINUTES));
    } finally {
      job.cancel().get();
    }
  }

  private static final class Watcher extends StreamMap<String, String> {
    Watcher() {
      super(text -> SEEN.add(text) ? text : null);
    }

    @Override
    public void processWatermark(org.apache.flink.streaming.api.watermark.Watermark mark) {
      SEEN.add("watermark " + mark.getTimestamp());
    }
  }

  private static final class AtOnce implements WatermarkGenerator<Long> {
    @Override
    public void onEvent(Long micros, long timestamp, WatermarkOutput out) {
      out.emitWatermark(Watermark.MAX_WATERMARK);
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput out) {}
  }

  private static final class AtNines implements WatermarkGenerator<Long> {
    @Override
    public void onEvent(Long micros, long timestamp, WatermarkOutput out) {
      if (micros % 10_000 == 9000) out.emitWatermark(new Watermark(micros / 1000));
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput out) {}
  }
}
