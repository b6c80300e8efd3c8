package weir.flink.csv;

import java.time.DateTimeException;
import java.util.List;
import weir.flink.Column.Kind;

/** Turns one file's cells into rows. Files may order their columns differently. */
final class RowParser {
  private static final int UNREAD = -1;

  private final Table table;
  private final CsvFile file;
  private final String fileName;
  private final int timePlace;
  private final int[] places;
  private final boolean[] isKey;

  RowParser(Table table, CsvFile file, String fileName) {
    this.table = table;
    this.file = file;
    this.fileName = fileName;
    timePlace = Table.find(file, table.timeName());
    places = new int[table.columns().size()];
    for (int i = 0; i < places.length; i++) {
      boolean isRead = table.program().reads(i);
      places[i] = isRead ? Table.find(file, table.columns().get(i).name()) : UNREAD;
    }
    isKey = new boolean[places.length];
    for (int column : table.program().keyColumns()) isKey[column] = true;
  }

  CsvRow parse(List<String> cells) {
    CsvRow row = new CsvRow();
    row.file = fileName;
    row.line = file.line();
    row.time = time(cells);
    row.texts = new String[places.length];
    row.numbers = new double[places.length];
    row.isNumber = new boolean[places.length];
    for (int i = 0; i < places.length; i++) {
      if (places[i] == UNREAD) continue;
      String cell = cells.get(places[i]);
      if (table.columns().get(i).kind() == Kind.TEXT) {
        row.texts[i] = isKey[i] ? Numbers.key(cell) : copy(cell);
      } else if (!Table.isMissing(cell)) {
        row.numbers[i] = number(cells, places[i]);
        row.isNumber[i] = true;
      }
    }
    return row;
  }

  /** Null if it is empty. Only a decimal comma is rewritten. */
  private String copy(String cell) {
    if (cell.isEmpty()) return null;
    String pointed = table.dialect().decimalComma() ? cell.replace(',', '.') : cell;
    return !pointed.equals(cell) && Numbers.isDecimal(pointed) ? pointed : cell;
  }

  private Long time(List<String> cells) {
    String cell = cells.get(timePlace);
    if (Table.isMissing(cell)) {
      if (table.skipsBadRows()) return null;
      throw file.error("the row has no time. Skip such rows with --skip-bad-rows");
    }
    try {
      return table.times().parse(cell);
    } catch (DateTimeException error) {
      throw file.error(cells, timePlace, error.getMessage());
    }
  }

  private double number(List<String> cells, int place) {
    String cell = cells.get(place);
    boolean decimalComma = table.dialect().decimalComma();
    if (decimalComma && cell.indexOf('.') >= 0) {
      throw file.error(cells, place, "has a point, but --decimal is comma");
    }
    Double value = Numbers.parse(decimalComma ? cell.replace(',', '.') : cell);
    if (value != null) return value;
    if (cell.equalsIgnoreCase("true")) return 1;
    if (cell.equalsIgnoreCase("false")) return 0;
    boolean mayHaveComma = cell.indexOf(',') >= 0 && Numbers.isDecimal(cell.replace(',', '.'));
    String advice = mayHaveComma ? ". If that is a decimal comma, give --decimal comma" : "";
    throw file.error(cells, place, "is not a number" + advice);
  }
}
