package weir.flink.csv;

import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.core.fs.Path;
import weir.flink.Column;
import weir.flink.KeyedProgram;
import weir.flink.KeyedProgram.Option;
import weir.flink.WeirException;

/** The input's columns, and the program compiled for them. */
record Table(CsvFile.Dialect dialect, String timeName, Times times, List<Column> columns,
    KeyedProgram program, boolean skipsBadRows) implements Serializable {
  private static final List<String> USUAL_TIME_NAMES = List.of("time", "timestamp", "datetime",
      "date_time", "time_stamp", "ts", "date", "event_time", "epoch");
  private static final Set<String> MISSING =
      Set.of("", "NA", "null", "NULL", "NaN", "nan", "n/a", "N/A", "#N/A");

  /** From the first of the files that has a time; if none has, from the first header. */
  static Table of(Settings settings, List<Path> files) throws IOException {
    Table withoutRows = null;
    for (Path path : files) {
      try (CsvFile file = new CsvFile(path, settings.dialect())) {
        if (file.header().isEmpty()) continue;
        int time = settings.time() != null ? find(file, settings.time()) : usualTime(file.header());
        List<String> names = valueNames(file, settings.columns(), time);
        String timeName = file.header().get(time);
        Times.Form form = firstForm(file, time);
        if (form != null) return of(settings, timeName, form, names);
        if (withoutRows == null) withoutRows = of(settings, timeName, Times.Form.DATE, names);
      }
    }
    if (withoutRows != null && !settings.watch()) return withoutRows;
    throw new WeirException(settings.input() + " holds no rows yet to show what the columns are");
  }

  /** Case matters only if two names differ in it. */
  static int find(CsvFile file, String name) {
    List<String> header = file.header();
    int[] found = IntStream.range(0, header.size())
        .filter(i -> header.contains(name) ? header.get(i).equals(name)
                                           : header.get(i).equalsIgnoreCase(name))
        .toArray();
    if (found.length == 1) return found[0];
    throw file.error("%s is called \"%s\"; there are %s".formatted(
        found.length == 0 ? "no column" : "more than one column", name, String.join(", ", header)));
  }

  /** Of a number or a time. Among text, only an empty cell is. */
  static boolean isMissing(String cell) {
    return MISSING.contains(cell);
  }

  /** Those chosen; or else all but the time, and row numbers that come first with no name. */
  private static List<String> valueNames(CsvFile file, List<String> chosen, int time) {
    List<String> header = file.header();
    IntStream places = chosen.isEmpty()
        ? IntStream.range(header.get(0).isEmpty() ? 1 : 0, header.size()).filter(i -> i != time)
        : chosen.stream().mapToInt(name -> find(file, name));
    return places.mapToObj(header::get).toList();
  }

  private static int usualTime(List<String> header) {
    for (String usual : USUAL_TIME_NAMES) {
      for (int i = 0; i < header.size(); i++) {
        if (header.get(i).equalsIgnoreCase(usual)) return i;
      }
    }
    return header.get(0).isEmpty() ? 1 : 0;
  }

  private static Times.Form firstForm(CsvFile file, int time) throws IOException {
    for (List<String> row; (row = file.next()) != null; ) {
      if (isMissing(row.get(time))) continue;
      Times.Form form = Times.Form.of(row.get(time));
      if (form != null) return form;
      throw file.error(row, time,
          "is not an integer, decimal seconds or an ISO 8601 date. --time names another column");
    }
    return null;
  }

  /**
   * A column is text unless the program computes with it. Its cells have no say, so a savepoint
   * still fits when later files look different.
   */
  private static Table of(Settings settings, String timeName, Times.Form form, List<String> names) {
    Duration tick = settings.tick();
    if (tick.isZero() && form != Times.Form.TICKS) tick = Duration.ofNanos(1);
    Option[] options = settings.options().toArray(Option[]::new);

    List<Column> columns = new ArrayList<>(names.stream().map(Column::number).toList());
    KeyedProgram program = new KeyedProgram(settings.program(), columns, tick, options);
    for (int i = 0; i < columns.size(); i++) {
      if (!program.reads(i)) continue;
      Column number = columns.set(i, Column.text(names.get(i)));
      try {
        program = new KeyedProgram(settings.program(), columns, tick, options);
      } catch (WeirException computesWithIt) {
        columns.set(i, number);
      }
    }
    Times times = new Times(form, tick, settings.zone());
    return new Table(settings.dialect(), timeName, times, List.copyOf(columns),
        program.withFormerSpelling(Numbers::formerKey),
        settings.options().contains(Option.SKIP_BAD_ROWS));
  }
}
