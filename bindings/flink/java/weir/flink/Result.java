package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import weir.flink.Column.Kind;

/**
 * A row that a program has emitted. Columns count from 0, and are read as their own kind.
 *
 * <p>It is a view of native memory (native/page.hpp), valid until the Reader returns.
 */
public final class Result {
  /** Makes an element of the stream from a result. */
  @FunctionalInterface
  public interface Reader<T> extends Serializable {
    T read(Result result) throws Exception;
  }

  private static final int HEAD_BYTES = 24;
  private static final int CELL_BYTES = 9;
  private static final Kind[] KINDS = Kind.values();

  private ByteBuffer page;
  private int start;
  private int end;
  private String[] replacedTexts; // Of this row, by column; null where a text stands.

  /** Before the page's first row. */
  Result(ByteBuffer page) {
    this.page = page.order(ByteOrder.LITTLE_ENDIAN);
  }

  /** After the last row it lets go of the page, so a Result that was kept reads no stale memory. */
  boolean next() {
    if (end == page.limit()) {
      release();
      return false;
    }
    replacedTexts = null;
    start = end;
    end += page.getInt(start);
    return true;
  }

  void release() {
    page = null;
  }

  public long time() {
    return page().getLong(start + 8);
  }

  /** Which of {@link KeyedProgram#outputs} this row belongs to. */
  public int output() {
    return (int) page().getLong(start + 16);
  }

  /** False for a missing value, which reads as NaN, 0 or null. */
  public boolean has(int column) {
    return kind(column) != null;
  }

  public double number(int column) {
    return holds(column, Kind.NUMBER) ? page.getDouble(offset(column) + 1) : Double.NaN;
  }

  public long int64(int column) {
    return holds(column, Kind.INT64) ? page.getLong(offset(column) + 1) : 0;
  }

  public String text(int column) {
    if (!holds(column, Kind.TEXT)) return null;
    if (replacedTexts != null && replacedTexts[column] != null) return replacedTexts[column];
    return new String(utf8(column), UTF_8);
  }

  void replaceTexts(String[] texts) {
    replacedTexts = texts;
  }

  int width() {
    return page().getInt(start + 4);
  }

  /** Null if the value is missing. */
  Kind kind(int column) {
    if (column < 0 || column >= width()) {
      throw new WeirException("the Result.Reader read column " + column + " of " + width());
    }
    int tag = page.get(offset(column));
    return tag == 0 ? null : KINDS[tag - 1];
  }

  byte[] utf8(int column) {
    long cell = page.getLong(offset(column) + 1);
    byte[] bytes = new byte[(int) cell];
    page.get((int) (cell >>> 32), bytes);
    return bytes;
  }

  private boolean holds(int column, Kind wanted) {
    Kind kind = kind(column);
    if (kind == wanted) return true;
    if (kind == null) return false;
    throw new WeirException(
        "the Result.Reader read column %d as %s, but it is %s".formatted(column, wanted, kind));
  }

  private int offset(int column) {
    return start + HEAD_BYTES + column * CELL_BYTES;
  }

  private ByteBuffer page() {
    if (page == null) throw new WeirException("a Result was used after its Reader had returned");
    return page;
  }
}
