package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import weir.flink.Column.Kind;

/**
 * What Flink takes for a row's key. It only picks the key group: keys that share a hash still have
 * their own state. Savepoints are laid out by it, so it must never change, and text counts in its
 * former spelling where the job has one.
 */
final class KeyHash {
  private KeyHash() {}

  /** Of a row that is on its way in. */
  static int of(Row row, int[] keyColumns, FormerSpelling former) {
    long hash = 0;
    for (int i : keyColumns) {
      if (!row.present[i]) return 0;
      hash = mix(hash, switch (row.kinds[i]) {
        case NUMBER -> bits(Double.longBitsToDouble(row.cells[i]));
        case INT64 -> row.cells[i];
        case TEXT -> Arrays.hashCode(spelt(row.texts[i], former).getBytes(UTF_8));
      });
    }
    return (int) (hash >>> 32);
  }

  /** Of the same key, as weir has stored it. */
  static int of(Result key, FormerSpelling former) {
    return of(key, place -> place, key.width(), former);
  }

  /** Of the key that so many of a result's columns make. */
  static int of(Result result, IntUnaryOperator columnAt, int width, FormerSpelling former) {
    long hash = 0;
    for (int place = 0; place < width; place++) {
      int i = columnAt.applyAsInt(place);
      hash = mix(hash, switch (result.kind(i)) {
        case NUMBER -> bits(result.number(i));
        case INT64 -> result.int64(i);
        case TEXT -> Arrays.hashCode(
            former == null ? result.utf8(i) : spelt(result.text(i), former).getBytes(UTF_8));
      });
    }
    return (int) (hash >>> 32);
  }

  /** Either may be null. */
  static String spelt(String text, FormerSpelling former) {
    String old = text == null || former == null ? null : former.of(text);
    return old != null ? old : text;
  }

  /** -0 is 0, and all NaNs are one. */
  private static long bits(double number) {
    return Double.doubleToLongBits(number + 0.0);
  }

  private static long mix(long hash, long cell) {
    return (Long.rotateLeft(hash, 29) + cell) * 0x9E3779B97F4A7C15L;
  }
}
