package weir.flink;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import weir.flink.Column.Kind;

/** A row on its way into a program. Columns count from 0, and one that is not set is missing. */
public final class Row {
  /**
   * Fills a row from an element of the stream. It is called before the shuffle and again after it,
   * and must give the same key both times.
   */
  @FunctionalInterface
  public interface Writer<T> extends Serializable {
    void write(T element, Row row) throws Exception;
  }

  final Kind[] kinds;
  final boolean[] present;
  final long[] cells; // A number's bits, or an int64.
  final String[] texts;
  long time;
  private boolean hasTime;
  private final List<Column> columns;

  Row(List<Column> columns) {
    this.columns = columns;
    kinds = columns.stream().map(Column::kind).toArray(Kind[]::new);
    present = new boolean[kinds.length];
    cells = new long[kinds.length];
    texts = new String[kinds.length];
  }

  /** Every row needs one. */
  public Row time(long ticks) {
    time = ticks;
    hasTime = true;
    return this;
  }

  public Row number(int column, double value) {
    return set(column, Kind.NUMBER, Double.doubleToRawLongBits(value));
  }

  public Row int64(int column, long value) {
    return set(column, Kind.INT64, value);
  }

  /** Null is a missing value. */
  public Row text(int column, String value) {
    set(column, Kind.TEXT, 0);
    texts[column] = value;
    present[column] = value != null;
    return this;
  }

  <T> Row fill(Writer<T> writer, T element) throws Exception {
    Arrays.fill(present, false);
    hasTime = false;
    writer.write(element, this);
    if (!hasTime) throw new WeirException("the Row.Writer did not call time() for " + element);
    return this;
  }

  private Row set(int column, Kind kind, long cell) {
    if (column < 0 || column >= kinds.length) {
      throw new WeirException("the Row.Writer set column " + column + " of " + kinds.length);
    }
    if (kinds[column] != kind) {
      throw new WeirException("the Row.Writer set \"%s\" as %s, but it is %s"
          .formatted(columns.get(column).name(), kind, kinds[column]));
    }
    cells[column] = cell;
    present[column] = true;
    return this;
  }
}
