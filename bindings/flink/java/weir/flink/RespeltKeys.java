package weir.flink;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.types.StringValue;
import weir.flink.Column.Kind;

/**
 * One subtask's keys whose state was stored under a {@link FormerSpelling}.
 *
 * <p>weir cannot rename a key. So the first spelling that comes for such a key swaps names with it:
 * rows of 1.50 go in as 1.5, those of 1.5 as 1.50, and results are swapped back. All spellings have
 * one KeyHash, so both lie in one key group.
 */
final class RespeltKeys {
  /** The hash stands for the columns that are not text, whose texts are null. */
  record Key(int hash, List<String> texts) {}

  private final FormerSpelling former;
  private final int[] keyColumns;
  private final int[][] copies; // By output and column: the place in the key, or -1.
  private final int[][] places; // By output and place in the key: a column that has it, or -1.
  private final Set<Key> unclaimed = new HashSet<>();
  private final Map<Key, Key> swapped = new HashMap<>();

  RespeltKeys(KeyedProgram program) {
    former = program.formerSpelling();
    keyColumns = program.keyColumns().stream().mapToInt(i -> i).toArray();
    copies = former == null ? new int[0][] : program.copiesOfKey();
    places = Arrays.stream(copies).map(columns -> Arrays.stream(columns).boxed().toList())
        .map(columns -> IntStream.range(0, keyColumns.length).map(columns::indexOf).toArray())
        .toArray(int[][]::new);
  }

  /** Notes a key of state that was stored with former spellings. */
  void inherit(Result stored) {
    List<String> texts = texts(i -> stored.kind(i) == Kind.TEXT ? stored.text(i) : null);
    if (texts.stream().filter(Objects::nonNull).anyMatch(text -> former.of(text) != null)) {
      unclaimed.add(new Key(KeyHash.of(stored, former), texts));
    }
  }

  void toStored(Row row) {
    if (unclaimed.isEmpty() && swapped.isEmpty()) return;
    List<String> texts = texts(i -> row.present[keyColumns[i]] ? row.texts[keyColumns[i]] : null);
    Key key = new Key(KeyHash.of(row, keyColumns, former), texts);
    Key old = new Key(key.hash, texts(i -> KeyHash.spelt(texts.get(i), former)));
    if (unclaimed.remove(old) && !old.equals(key)) {
      swapped.put(key, old);
      swapped.put(old, key);
    }
    Key stored = swapped.get(key);
    for (int i = 0; stored != null && i < keyColumns.length; i++) {
      row.texts[keyColumns[i]] = stored.texts.get(i);
    }
  }

  void toWritten(Result result) {
    if (swapped.isEmpty()) return;
    int[] at = places[result.output()];
    if (Arrays.stream(at).anyMatch(column -> column < 0 || !result.has(column))) return;
    List<String> texts = texts(i -> result.kind(at[i]) == Kind.TEXT ? result.text(at[i]) : null);
    Key written = swapped.get(new Key(KeyHash.of(result, i -> at[i], at.length, former), texts));
    if (written == null) return;
    result.replaceTexts(Arrays.stream(copies[result.output()])
        .mapToObj(place -> place < 0 ? null : written.texts.get(place)).toArray(String[]::new));
  }

  /** The keys of each of so many key groups, for write(). */
  List<List<Key>> byGroup(int groups, IntUnaryOperator groupOfHash) {
    List<List<Key>> all = new ArrayList<>();
    while (all.size() < groups) all.add(new ArrayList<>());
    for (Set<Key> keys : List.of(unclaimed, swapped.keySet())) {
      for (Key key : keys) all.get(groupOfHash.applyAsInt(key.hash)).add(key);
    }
    return all;
  }

  /** Their count and width; then each one's hash, its texts, a flag, and any partner's texts. */
  void write(List<Key> keys, DataOutput out) throws IOException {
    out.writeInt(keys.size());
    out.writeInt(keyColumns.length);
    for (Key key : keys) {
      out.writeInt(key.hash);
      for (String text : key.texts) StringValue.writeString(text, out);
      Key partner = swapped.get(key);
      out.writeBoolean(partner != null);
      if (partner == null) continue;
      for (String text : partner.texts) StringValue.writeString(text, out);
    }
  }

  void read(DataInput in) throws IOException {
    int count = in.readInt();
    int width = in.readInt(); // Another program's, if it starts afresh.
    for (int i = 0; i < count; i++) {
      Key key = readKey(in.readInt(), width, in);
      if (in.readBoolean()) {
        swapped.put(key, readKey(key.hash, width, in));
      } else {
        unclaimed.add(key);
      }
    }
  }

  private static Key readKey(int hash, int width, DataInput in) throws IOException {
    String[] texts = new String[width];
    for (int i = 0; i < width; i++) texts[i] = StringValue.readString(in);
    return new Key(hash, Arrays.asList(texts));
  }

  private List<String> texts(IntFunction<String> atPlace) {
    return IntStream.range(0, keyColumns.length).mapToObj(atPlace).toList();
  }
}
