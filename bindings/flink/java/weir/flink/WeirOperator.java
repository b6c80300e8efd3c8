package weir.flink;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyGroupStatePartitionStreamProvider;
import org.apache.flink.runtime.state.KeyGroupsList;
import org.apache.flink.runtime.state.KeyedStateCheckpointOutputStream;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorAttributes;
import org.apache.flink.streaming.api.operators.OperatorAttributesBuilder;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.util.OutputTag;
import weir.flink.KeyedProgram.Option;

/**
 * Runs one subtask's keys in one Shard, a batch at a time.
 *
 * <p>A batch is never part of a checkpoint: it is flushed before the barrier goes on. The state is
 * Flink's raw keyed state. Each key group holds a length and then what Engine::collect gave for it,
 * so Flink can hand any group to any subtask. That is format 1. A program with a FormerSpelling
 * writes format 2, which puts -2 and the group's RespeltKeys before the length.
 */
final class WeirOperator<I, O> extends AbstractStreamOperator<O>
    implements OneInputStreamOperator<I, O>, BoundedOneInput {
  private static final long serialVersionUID = 1;

  /** The longest that a row waits for its batch to fill. */
  static final Duration LINGER = Duration.ofMillis(5);

  private static final int FORMAT_2 = -2;

  private final KeyedProgram program;
  private final Row.Writer<I> writer;
  private final Result.Reader<O> reader;
  private final OutputTag<Tuple2<String, I>> skippedTag;
  private final long lingerMillis;
  private final long ticksPerMilli; // 0 unless the rows' times are event times.

  private transient Shard shard;
  private transient RespeltKeys respelt;
  private transient Row row;
  private transient RowBatch batch;
  private transient List<I> elements; // The batch's. Flink reuses none that come over a shuffle.
  private transient StreamRecord<O> emitted;
  private transient boolean timerIsSet;
  private transient boolean holdsLastWatermark;
  private transient Counter skippedRows;
  private transient volatile Shard.Counters counters; // Metric reporters read it.

  WeirOperator(KeyedProgram program, Row.Writer<I> writer, Result.Reader<O> reader,
      OutputTag<Tuple2<String, I>> skippedTag, Duration linger) {
    this.program = program;
    this.writer = writer;
    this.reader = reader;
    this.skippedTag = skippedTag;
    lingerMillis = linger.toMillis();
    ticksPerMilli = program.has(Option.EVENT_TIME) ? 1_000_000 / program.tick().toNanos() : 0;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    shard = program.open();
    respelt = new RespeltKeys(program);
    int groupsOfFormat1 = 0;
    for (KeyGroupStatePartitionStreamProvider group : context.getRawKeyedStateInputs()) {
      DataInputStream in = new DataInputStream(group.getStream());
      int length = in.readInt();
      if (length >= 0) {
        groupsOfFormat1++;
      } else if (length == FORMAT_2 && program.formerSpelling() != null) {
        respelt.read(in);
        length = in.readInt();
      } else {
        throw new WeirException("the savepoint has format " + -length + ", which this job lacks");
      }
      byte[] state = new byte[length];
      in.readFully(state);
      shard.stage(state);
    }
    for (String change : shard.restore(program.has(Option.START_AFRESH))) LOG.warn("{}", change);
    if (groupsOfFormat1 > 0 && program.formerSpelling() != null) {
      shard.forEachKey(groupsOfFormat1, respelt::inherit);
    }
  }

  @Override
  public void open() {
    row = new Row(program.columns());
    batch = new RowBatch(program.columns().size());
    elements = new ArrayList<>(RowBatch.CAPACITY);
    emitted = new StreamRecord<>(null);
    counters = shard.counters();
    MetricGroup group = getMetricGroup().addGroup("weir");
    skippedRows = group.counter("skippedRows");
    group.gauge("keys", () -> counters.keys());
    group.gauge("stateBytes", () -> counters.stateBytes());
  }

  @Override
  public void processElement(StreamRecord<I> record) throws Exception {
    respelt.toStored(row.fill(writer, record.getValue()));
    batch.add(row);
    elements.add(record.getValue());
    if (batch.isFull()) {
      flush();
    } else if (!timerIsSet) {
      timerIsSet = true;
      long due = processingTimeService.getCurrentProcessingTime() + lingerMillis;
      processingTimeService.registerTimer(due, this::onTimer);
    }
  }

  @Override
  public void processWatermark(Watermark mark) throws Exception {
    flush();
    if (mark.getTimestamp() == Long.MAX_VALUE) {
      // It is no time, and rows may follow it. It goes on at the end, behind the last bars.
      holdsLastWatermark = true;
      return;
    }
    if (ticksPerMilli != 0) {
      long most = Long.MAX_VALUE / ticksPerMilli;
      long millis = Math.max(-most, Math.min(mark.getTimestamp() + 1, most));
      shard.advance(millis * ticksPerMilli, this::emit);
    }
    super.processWatermark(mark);
  }

  @Override
  public void processWatermarkStatus(WatermarkStatus status) throws Exception {
    flush();
    super.processWatermarkStatus(status);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    flush();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    KeyedStateCheckpointOutputStream stream = context.getRawKeyedOperatorStateOutput();
    DataOutputStream out = new DataOutputStream(stream);
    KeyGroupsList own = stream.getKeyGroupList();
    int first = own.getKeyGroupId(0);
    int all = getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks();
    IntUnaryOperator groupOfHash = keyHash -> {
      int group = KeyGroupRangeAssignment.computeKeyGroupForKeyHash(keyHash, all);
      if (own.contains(group)) return group - first;
      throw new WeirException("the Row.Writer gave an element another key after the shuffle");
    };
    var respeltKeys = respelt.byGroup(own.getNumberOfKeyGroups(), groupOfHash);
    shard.collect(own.getNumberOfKeyGroups(), new Shard.Groups() {
      @Override
      int groupOf(Result key) {
        return groupOfHash.applyAsInt(KeyHash.of(key, program.formerSpelling()));
      }

      @Override
      void write(int group, byte[] state) throws IOException {
        stream.startNewKeyGroup(first + group);
        if (program.formerSpelling() != null) {
          out.writeInt(FORMAT_2);
          respelt.write(respeltKeys.get(group), out);
        }
        out.writeInt(state.length);
        out.write(state);
      }
    });
  }

  @Override
  public void endInput() throws Exception {
    flush();
    shard.finish(this::emit);
    if (holdsLastWatermark) super.processWatermark(Watermark.MAX_WATERMARK);
  }

  @Override
  public void close() throws Exception {
    if (shard != null) shard.close();
    super.close();
  }

  @Override
  protected boolean isUsingCustomRawKeyedState() {
    return true;
  }

  /** weir finds each row's state itself, which spares Flink a second call of the Writer. */
  @Override
  @SuppressWarnings("rawtypes")
  public void setKeyContextElement1(StreamRecord record) {}

  /** Keeps batch execution from sorting the rows, which could change their order within a key. */
  @Override
  public OperatorAttributes getOperatorAttributes() {
    return new OperatorAttributesBuilder().setInternalSorterSupported(true).build();
  }

  private void onTimer(long now) throws Exception {
    timerIsSet = false;
    flush();
  }

  private void flush() throws Exception {
    if (batch.size() == 0) return;
    shard.push(batch, this::emit);
    shard.skipped((place, reason) -> {
      requireLeaveToSkip(elements.get(place), reason);
      skippedRows.inc();
      output.collect(skippedTag, new StreamRecord<>(Tuple2.of(reason, elements.get(place))));
    });
    counters = shard.counters();
    batch.clear();
    elements.clear();
  }

  private void requireLeaveToSkip(I element, String reason) {
    boolean isLate = reason.equals("late");
    if (program.has(isLate ? Option.SKIP_LATE : Option.SKIP_BAD_ROWS)) return;
    throw new WeirException(element + (isLate
        ? ": the row is late, as its key or a watermark has passed its time. Sort the input, or "
            + "skip such rows with --late skip (Option.SKIP_LATE)"
        : ": the row has no key. Skip such rows with --skip-bad-rows (Option.SKIP_BAD_ROWS)"));
  }

  private void emit(Result result) throws Exception {
    respelt.toWritten(result);
    if (ticksPerMilli != 0) emitted.setTimestamp(Math.floorDiv(result.time(), ticksPerMilli));
    output.collect(emitted.replace(reader.read(result)));
  }
}
