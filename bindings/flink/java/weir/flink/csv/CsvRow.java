package weir.flink.csv;

import weir.flink.Row;

/** A parsed row as it crosses the shuffle. It is public only for Flink's serializer. */
public final class CsvRow {
  public String file;
  public long line;
  /** Null if it is missing. */
  public Long time;
  /** These three are by the program's column. A cell is text, a number, or else missing. */
  public String[] texts;
  public double[] numbers;
  public boolean[] isNumber;

  @Override
  public String toString() {
    return file + ", line " + line;
  }

  /** A row with no time is given no key either, so that weir skips it. */
  void writeTo(Row row) {
    row.time(time != null ? time : 0);
    for (int i = 0; time != null && i < texts.length; i++) {
      if (isNumber[i]) row.number(i, numbers[i]);
      if (texts[i] != null) row.text(i, texts[i]);
    }
  }
}
