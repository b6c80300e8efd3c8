package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import weir.flink.Column.Kind;

/**
 * What Flink takes for a row's key. It only picks the key group: keys that share a hash still have
 * their own state. Savepoints are laid out by it, so it must never change.
 */
final class KeyHash {
  private KeyHash() {}

  /** Of a row that is on its way in. */
  static int of(Row row, int[] keyColumns) {
    long hash = 0;
    for (int i : keyColumns) {
      if (!row.present[i]) return 0;
      hash = mix(hash, switch (row.kinds[i]) {
        case NUMBER -> bits(Double.longBitsToDouble(row.cells[i]));
        case INT64 -> row.cells[i];
        case TEXT -> Arrays.hashCode(row.texts[i].getBytes(UTF_8));
      });
    }
    return (int) (hash >>> 32);
  }

  /** Of the same key, as weir has stored it. */
  static int of(Result key) {
    long hash = 0;
    for (int i = 0; i < key.width(); i++) {
      Kind kind = key.kind(i);
      hash = mix(hash, switch (kind) {
        case NUMBER -> bits(key.number(i));
        case INT64 -> key.int64(i);
        case TEXT -> Arrays.hashCode(key.utf8(i));
      });
    }
    return (int) (hash >>> 32);
  }

  /** -0 is 0, and all NaNs are one. */
  private static long bits(double number) {
    return Double.doubleToLongBits(number + 0.0);
  }

  private static long mix(long hash, long cell) {
    return (Long.rotateLeft(hash, 29) + cell) * 0x9E3779B97F4A7C15L;
  }
}
