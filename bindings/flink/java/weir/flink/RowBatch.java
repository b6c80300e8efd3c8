package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import weir.flink.Column.Kind;

/** Rows gathered as columns, in memory that weir reads in place (native/shard.hpp). */
final class RowBatch {
  static final int CAPACITY = 1024;
  private static final int ENOUGH_TEXT_BYTES = 1 << 20;

  final ByteBuffer cells;
  final ByteBuffer present;
  ByteBuffer text = ByteBuffer.allocateDirect(16 * CAPACITY);
  private int size;

  RowBatch(int columns) {
    cells = ByteBuffer.allocateDirect((columns + 1) * CAPACITY * Long.BYTES)
        .order(ByteOrder.LITTLE_ENDIAN);
    present = ByteBuffer.allocateDirect(columns * CAPACITY);
  }

  int size() {
    return size;
  }

  boolean isFull() {
    return size == CAPACITY || text.position() >= ENOUGH_TEXT_BYTES;
  }

  void add(Row row) {
    cells.putLong(size * Long.BYTES, row.time);
    for (int i = 0; i < row.kinds.length; i++) {
      long cell = 0;
      if (row.present[i]) cell = row.kinds[i] == Kind.TEXT ? addText(row.texts[i]) : row.cells[i];
      present.put(i * CAPACITY + size, (byte) (row.present[i] ? 1 : 0));
      cells.putLong(((i + 1) * CAPACITY + size) * Long.BYTES, cell);
    }
    size++;
  }

  void clear() {
    size = 0;
    text.clear();
  }

  private long addText(String value) {
    byte[] bytes = value.getBytes(UTF_8);
    if (bytes.length > text.remaining()) {
      int needed = Math.addExact(text.position(), bytes.length);
      text = ByteBuffer.allocateDirect(Math.max(needed, 2 * needed)).put(text.flip());
    }
    long cell = (long) text.position() << 32 | bytes.length;
    text.put(bytes);
    return cell;
  }
}
