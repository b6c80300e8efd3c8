package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.util.function.BiConsumerWithException;
import org.apache.flink.util.function.ThrowingConsumer;
import weir.flink.Column.Kind;

/** One weir::Engine, for one thread at a time. All native calls are here (native/jni.cpp). */
final class Shard implements AutoCloseable {
  static {
    NativeLibrary.load();
  }

  /** What compiling a program shows. */
  record Plan(int[] keyColumns, int[] readColumns, List<Output> outputs) implements Serializable {}

  record Counters(long keys, long stateBytes) {}

  /** Where collect() puts the keys. Native code calls it. */
  abstract static class Groups {
    abstract int groupOf(Result key);

    abstract void write(int group, byte[] state) throws IOException;

    private int groupOfKey(ByteBuffer page) {
      Result key = new Result(page);
      key.next();
      return groupOf(key);
    }
  }

  private long handle;

  Shard(String json, List<Column> columns, long tickNanos) {
    byte[] kinds = new byte[columns.size()];
    for (int i = 0; i < kinds.length; i++) kinds[i] = (byte) columns.get(i).kind().ordinal();
    handle = open(utf8(json), utf8(columns.stream().map(Column::name).toList()), kinds, tickNanos);
  }

  static String json(Formulas of) {
    byte[] json = formulas(utf8(of.key()), utf8(of.select()), utf8(of.where()), utf8(of.ttl()));
    return new String(json, UTF_8);
  }

  Plan plan() {
    Result row = new Result(describe(handle()));
    int[] keyColumns = nextIntegers(row);
    int[] readColumns = nextIntegers(row);
    List<Output> outputs = new ArrayList<>();
    while (row.next()) {
      List<Column> columns = new ArrayList<>();
      for (int i = 3; i < row.width(); i += 3) {
        Kind kind = Kind.values()[(int) row.int64(i + 1)];
        columns.add(new Column(row.text(i), kind, row.int64(i + 2) != 0));
      }
      outputs.add(
          new Output(row.text(0), (int) row.int64(1), row.int64(2) != 0, List.copyOf(columns)));
    }
    return new Plan(keyColumns, readColumns, List.copyOf(outputs));
  }

  void push(RowBatch rows, ThrowingConsumer<Result, Exception> sink) throws Exception {
    read(push(handle(), rows.size(), RowBatch.CAPACITY, rows.cells, rows.present, rows.text), sink);
  }

  void advance(long time, ThrowingConsumer<Result, Exception> sink) throws Exception {
    read(advance(handle(), time), sink);
  }

  void finish(ThrowingConsumer<Result, Exception> sink) throws Exception {
    read(finish(handle()), sink);
  }

  /** Gives the place in the last batch of each row that was skipped, and the reason. */
  void skipped(BiConsumerWithException<Integer, String, Exception> sink) throws Exception {
    for (Result row = new Result(skipped(handle())); row.next(); ) {
      sink.accept((int) row.int64(0), row.text(1));
    }
  }

  Counters counters() {
    Result row = new Result(counters(handle()));
    row.next();
    return new Counters(row.int64(0), row.int64(1));
  }

  /** Writes groups 0 to count - 1, in order. */
  void collect(int count, Groups groups) throws IOException {
    collect(handle(), count, groups);
  }

  /** The keys are spread over so many groups, since one group's size is limited. */
  void forEachKey(int groups, Consumer<Result> action) throws IOException {
    collect(groups, new Groups() {
      private int next;

      @Override
      int groupOf(Result key) {
        action.accept(key);
        return next = (next + 1) % groups;
      }

      @Override
      void write(int group, byte[] state) {}
    });
  }

  /** Keeps a group that collect() wrote, until restore(). */
  void stage(byte[] group) {
    stage(handle(), group);
  }

  /** Replaces all state. Returns a line for each operator that starts afresh. */
  List<String> restore(boolean mayStartAfresh) {
    List<String> changes = new ArrayList<>();
    for (Result row = new Result(restore(handle(), mayStartAfresh)); row.next(); ) {
      changes.add(row.text(0));
    }
    return changes;
  }

  @Override
  public void close() {
    if (handle != 0) close(handle);
    handle = 0;
  }

  private void read(long count, ThrowingConsumer<Result, Exception> sink) throws Exception {
    for (long done = 0; done < count; ) {
      Result result = new Result(results(handle(), done));
      try {
        for (; result.next(); done++) sink.accept(result);
      } finally {
        result.release();
      }
    }
  }

  private long handle() {
    if (handle == 0) throw new IllegalStateException("the shard is closed");
    return handle;
  }

  private static int[] nextIntegers(Result row) {
    row.next();
    return IntStream.range(0, row.width()).map(i -> (int) row.int64(i)).toArray();
  }

  private static byte[] utf8(String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }

  private static byte[][] utf8(List<String> texts) {
    return texts.stream().map(text -> text.getBytes(UTF_8)).toArray(byte[][]::new);
  }

  /** Native code throws through this. What may pass, such as low memory, is worth a restart. */
  private static void fail(byte[] message, boolean mayPass) {
    String text = new String(message, UTF_8);
    throw mayPass ? new IllegalStateException(text) : new WeirException(text);
  }

  private static native byte[] formulas(byte[][] key, byte[][] select, byte[] where, byte[] ttl);

  private static native long open(byte[] json, byte[][] names, byte[] kinds, long tickNanos);

  private static native void close(long handle);

  private static native long push(
      long handle, int rows, int capacity, ByteBuffer cells, ByteBuffer present, ByteBuffer text);

  private static native long advance(long handle, long time);

  private static native long finish(long handle);

  private static native ByteBuffer results(long handle, long first);

  private static native ByteBuffer skipped(long handle);

  private static native ByteBuffer counters(long handle);

  private static native ByteBuffer describe(long handle);

  private static native void collect(long handle, int count, Groups groups) throws IOException;

  private static native void stage(long handle, byte[] group);

  private static native ByteBuffer restore(long handle, boolean mayStartAfresh);
}
