package weir.flink;

import java.io.Serializable;

/**
 * A column of a program's input or output.
 *
 * @param isTime in an Output: an int64 that counts ticks, such as a bar's start
 */
public record Column(String name, Kind kind, boolean isTime) implements Serializable {
  /** What a column holds. The order is that of weir::Kind. */
  public enum Kind {
    /** A double. A boolean is a number that is 1 or 0. */
    NUMBER,
    /** Exact as a key and when copied; the nearest double in arithmetic. */
    INT64,
    /** May be a key or be copied; arithmetic on it is an error. */
    TEXT
  }

  public static Column number(String name) {
    return new Column(name, Kind.NUMBER, false);
  }

  public static Column int64(String name) {
    return new Column(name, Kind.INT64, false);
  }

  public static Column text(String name) {
    return new Column(name, Kind.TEXT, false);
  }
}
