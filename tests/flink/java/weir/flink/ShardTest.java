package weir.flink;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;

public final class ShardTest {
  private static final List<Column> TRADES = List.of(Column.text("id"), Column.number("price"));
  private static final String SUM = new Formulas("id", "s = sum(price)").json();
  private static final int GROUPS = 7;

  private record Trade(long time, String id, Double price) {
    void writeTo(Row row) {
      row.time(time).text(0, id);
      if (price != null) row.number(1, price);
    }
  }

  @Test
  public void refusesWhatCannotBeSplitByKey() {
    String unkeyed = new Formulas(List.of(), List.of("sum(price)"), null, null).json();
    assertRefused("cannot be split by key: ",
        () -> new KeyedProgram(unkeyed, TRADES, Duration.ZERO));

    String totalAfterKeys = """
        {"prototypes": {"p": {
           "operators": [{"id": "x", "type": "VectorExtract", "index": 1}],
           "connections": [], "entry": {"operator": "x"}, "output": {"operator": "x"}}},
         "operators": [{"id": "in", "type": "Input", "portTypes": ["vector_number"]},
                       {"id": "keys", "type": "KeyedPipeline", "key_index": 0, "prototype": "p"},
                       {"id": "value", "type": "VectorExtract", "index": 1},
                       {"id": "total", "type": "CumulativeSum"}],
         "connections": [{"from": "in", "to": "keys"}, {"from": "keys", "to": "value"},
                         {"from": "value", "to": "total"}],
         "entryOperator": "in", "output": {"total": ["o1"]}}""";
    assertRefused("operator 'total' has state that spans all keys",
        () -> new KeyedProgram(totalAfterKeys, TRADES, Duration.ZERO));
  }

  @Test
  public void namesFaultsInProgramsAndTheirUse() {
    String misspelt = new Formulas("id", "sum(pr\u00edce)").json();
    assertRefused("pr\u00edce", () -> new KeyedProgram(misspelt, TRADES, Duration.ZERO));
    assertRefused("divides a millisecond",
        () -> new KeyedProgram(SUM, TRADES, Duration.ofSeconds(1), KeyedProgram.Option.EVENT_TIME));
    assertRefused("set \"id\" as NUMBER, but it is TEXT", () -> new Row(TRADES).number(0, 1));
    assertRefused("did not call time()",
        () -> new Row(TRADES).fill((x, row) -> row.text(0, x), "a"));
    try (Shard shard = new Shard(SUM, TRADES, 0)) {
      RowBatch batch = batch(TRADES, Trade::writeTo, List.of(new Trade(1, "a", 1.0)));
      assertRefused("column 0 as NUMBER", () -> shard.push(batch, result -> result.number(0)));
      List<Result> kept = new ArrayList<>();
      assertRefused("after its Reader had returned", () -> {
        shard.push(batch, kept::add);
        kept.get(0).time();
      });
    }
  }

  @Test
  public void carriesTextAndMissingValuesAndReportsSkippedRows() throws Exception {
    String json = new Formulas("id", "s = sum(price)", "n = count()").json();
    String longId = "\u20ac\0\ud83d\ude00".repeat(20_000);
    try (Shard shard = new Shard(json, TRADES, 0)) {
      assertEquals(List.of("5 a 1.5 1.0", "6 " + longId + " 2.0 1.0", "7 a missing 2.0"),
          push(shard, new Trade(5, "a", 1.5), new Trade(6, longId, 2.0), new Trade(7, "a", null)));
      assertEquals(List.of("8 a 4.5 3.0"),
          push(shard, new Trade(4, "a", 9.0), new Trade(8, "a", 3.0), new Trade(9, null, 9.0)));
      List<String> skipped = new ArrayList<>();
      shard.skipped((place, reason) -> skipped.add(place + " " + reason));
      assertEquals(List.of("0 late", "2 missing_key"), skipped);
    }
  }

  /** If a row and its stored key hashed apart, a rescaled job would forget that key. */
  @Test
  public void everyKindOfKeyIsStoredInTheGroupThatItsRowsGoTo() throws Exception {
    List<Column> columns = List.of(
        Column.number("n"), Column.int64("i"), Column.text("t"), Column.number("one"));
    double[] odd = {0.0, -0.0, Double.NaN, Double.longBitsToDouble(0xFFF8000000000123L), 1e300};
    String[] texts = {"", "short", "longer than a cell \u00e9", "\ud83d", "?"};
    Row.Writer<Integer> writer = (k, row) -> row.time(0).number(0, k < 50 ? odd[k % 5] : k)
        .int64(1, Long.MAX_VALUE - k / 10).text(2, k < 50 ? texts[k % 5] : "k" + k).number(3, 1);
    List<Integer> all = IntStream.range(0, 200).boxed().toList();

    for (String key : List.of("n", "i", "t", "t,n,i")) {
      String json = new Formulas(List.of(key.split(",")), List.of("sum(one)"), null, null).json();
      try (Shard whole = new Shard(json, columns, 0)) {
        push(whole, columns, writer, all);
        List<byte[]> groups = collect(whole);
        int[] keyColumns = whole.plan().keyColumns();
        for (int group = 0; group < GROUPS; group++) {
          List<Integer> own = new ArrayList<>();
          for (int k : all) {
            int hash = KeyHash.of(new Row(columns).fill(writer, k), keyColumns, null);
            if (Math.floorMod(hash, GROUPS) == group) own.add(k);
          }
          try (Shard part = new Shard(json, columns, 0)) {
            part.stage(groups.get(group));
            assertEquals(List.of(), part.restore(false));
            assertEquals(push(whole, columns, writer, own), push(part, columns, writer, own));
          }
        }
      }
    }
  }

  @Test
  public void findsEachCopyOfTheKeyInTheResults() {
    List<Column> columns = List.of(Column.text("id"), Column.text("note"), Column.number("n"));
    String json =
        new Formulas(List.of("n", "id"), List.of("note", "k = id", "sum(n)"), null, null).json();
    assertArrayEquals(new int[][] {{0, 1, -1, 1, -1}},
        new KeyedProgram(json, columns, Duration.ZERO).copiesOfKey());
  }

  /** Savepoints depend on these values. */
  @Test
  public void theHashOfAKeyNeverChanges() {
    Row row = new Row(List.of(Column.text("t"), Column.number("n"), Column.int64("i")))
        .text(0, "AAPL").number(1, 2.5).int64(2, 7);
    assertEquals(0x6555BEC7, KeyHash.of(row, new int[] {0, 1, 2}, null));
  }

  @Test
  public void aChangedProgramIsRefusedOrStartsAfresh() throws Exception {
    String changed = new Formulas("id", "s = max(price)").json();
    try (Shard before = new Shard(SUM, TRADES, 0); Shard after = new Shard(changed, TRADES, 0)) {
      push(before, new Trade(1, "a", 9.0));
      collect(before).forEach(after::stage);
      assertThrows(WeirException.class, () -> after.restore(false));
      collect(before).forEach(after::stage);
      assertTrue(after.restore(true).size() > 0);
      assertEquals(List.of("2 a 1.0"), push(after, new Trade(2, "a", 1.0)));
    }
  }

  private static void assertRefused(String cause, ThrowingRunnable action) {
    String message = assertThrows(WeirException.class, action).getMessage();
    assertTrue(message, message.contains(cause));
  }

  private static List<byte[]> collect(Shard shard) throws Exception {
    List<byte[]> states = new ArrayList<>();
    shard.collect(GROUPS, new Shard.Groups() {
      @Override
      int groupOf(Result key) {
        return Math.floorMod(KeyHash.of(key, null), GROUPS);
      }

      @Override
      void write(int group, byte[] state) {
        states.add(group, state);
      }
    });
    return states;
  }

  private static <T> RowBatch batch(List<Column> columns, Row.Writer<T> writer, List<T> elements) {
    RowBatch batch = new RowBatch(columns.size());
    Row row = new Row(columns);
    try {
      for (T element : elements) batch.add(row.fill(writer, element));
    } catch (Exception error) {
      throw new AssertionError(error);
    }
    return batch;
  }

  private static List<String> push(Shard shard, Trade... trades) throws Exception {
    return push(shard, TRADES, Trade::writeTo, List.of(trades));
  }

  private static <T> List<String> push(Shard shard, List<Column> columns, Row.Writer<T> writer,
      List<T> elements) throws Exception {
    List<String> lines = new ArrayList<>();
    shard.push(batch(columns, writer, elements), result -> {
      StringBuilder line = new StringBuilder().append(result.time());
      for (int i = 0; i < result.width(); i++) {
        line.append(' ').append(!result.has(i) ? "missing" : switch (result.kind(i)) {
          case NUMBER -> Double.toString(result.number(i));
          case INT64 -> Long.toString(result.int64(i));
          case TEXT -> result.text(i);
        });
      }
      lines.add(line.toString());
    });
    return lines;
  }
}
