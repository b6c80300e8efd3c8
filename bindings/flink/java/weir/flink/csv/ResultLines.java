package weir.flink.csv;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import weir.flink.Column;
import weir.flink.Output;
import weir.flink.Result;

/** Writes results as the lines that `weir run` writes. */
final class ResultLines implements Result.Reader<String> {
  private static final long serialVersionUID = 1;

  private final Times times;
  private final List<Output> outputs;
  private final List<String> names = new ArrayList<>();
  private final int[][] places; // In a line, by output and column.

  ResultLines(Table table) {
    times = table.times();
    outputs = table.program().outputs();
    names.add(table.timeName().isEmpty() ? "time" : table.timeName());
    if (outputs.size() > 1) place("port", place("operator", 1) + 1);
    int labels = names.size();
    places = new int[outputs.size()][];
    for (int o = 0; o < places.length; o++) {
      List<Column> columns = outputs.get(o).columns();
      places[o] = new int[columns.size()];
      for (int i = 0; i < columns.size(); i++) {
        places[o][i] = place(columns.get(i).name(), i == 0 ? labels : places[o][i - 1] + 1);
      }
    }
  }

  String header() {
    List<String> unique = new ArrayList<>();
    for (String name : names) {
      String candidate = name;
      for (int n = 2; unique.contains(candidate); n++) candidate = name + "_" + n;
      unique.add(candidate);
    }
    return unique.stream().map(ResultLines::cell).collect(Collectors.joining(","));
  }

  @Override
  public String read(Result result) {
    Output output = outputs.get(result.output());
    String[] cells = new String[names.size()];
    Arrays.fill(cells, "");
    cells[0] = times.format(result.time());
    if (outputs.size() > 1) {
      cells[1] = cell(output.operator());
      cells[2] = "o" + (output.port() + 1);
    }
    for (int i = 0; i < output.columns().size(); i++) {
      if (result.has(i)) cells[places[result.output()][i]] = value(result, output, i);
    }
    return String.join(",", cells);
  }

  /** Quoted where a reader could split or trim it, with a ' where a spreadsheet would run it. */
  static String cell(String text) {
    boolean quoted = text.startsWith(" ") || text.endsWith(" ");
    for (int i = 0; i < text.length(); i++) quoted |= "\"\n\r,;\t".indexOf(text.charAt(i)) >= 0;
    String safe = looksLikeFormula(text) ? "'" + text : text;
    return quoted ? '"' + safe.replace("\"", "\"\"") + '"' : safe;
  }

  private static boolean looksLikeFormula(String text) {
    if (text.startsWith("\t") || text.startsWith("\r")) return true;
    String bare = text.trim();
    if (bare.startsWith("=") || bare.startsWith("@")) return true;
    return (bare.startsWith("-") || bare.startsWith("+")) && Numbers.parse(bare) == null;
  }

  private String value(Result result, Output output, int i) {
    Column column = output.columns().get(i);
    return switch (column.kind()) {
      case TEXT -> cell(result.text(i));
      case INT64 ->
        column.isTime() ? times.format(result.int64(i)) : Long.toString(result.int64(i));
      case NUMBER -> output.isBoolean() ? Boolean.toString(result.number(i) != 0)
                                        : Numbers.format(result.number(i));
    };
  }

  /** Outputs share a column of one name, where that keeps the cells of each in their order. */
  private int place(String name, int earliest) {
    int found = names.subList(earliest, names.size()).indexOf(name);
    if (found >= 0) return earliest + found;
    names.add(name);
    return names.size() - 1;
  }
}
