package weir.flink.csv;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.TaggedInputStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonProcessingException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonToken;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.dataformat.csv.CsvFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.dataformat.csv.CsvParser;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.dataformat.csv.CsvSchema;
import org.apache.flink.util.IOUtils;
import weir.flink.WeirException;

/** The header and the rows of one file, as text. */
final class CsvFile implements Closeable {
  /** A null delimiter is found from the first lines. */
  record Dialect(String encoding, Character delimiter, boolean decimalComma)
      implements Serializable {}

  private static final List<Character> DELIMITERS = List.of('\t', ';', ',', '|');
  private static final int MOST_HEADER_CHARACTERS = 1 << 20;
  private static final int MOST_CELLS = 1_000_000;

  private final Path path;
  private final TaggedInputStream bytes;
  private Charset charset;
  private CsvParser parser;
  private List<String> header = List.of();
  private List<String> firstRow; // Of a file with no header, until next() gives it.
  private long line = 1;

  CsvFile(Path path, Dialect dialect) throws IOException {
    this.path = path;
    bytes = new TaggedInputStream(path.getFileSystem().open(path));
    try {
      start(dialect);
    } catch (IOException | RuntimeException error) {
      IOUtils.closeQuietly(this);
      if (error instanceof IOException failure) throw explained(failure);
      throw error;
    }
  }

  /** Empty only if the file is. */
  List<String> header() {
    return header;
  }

  /** A cell for each name in the header, or null at the end. */
  List<String> next() throws IOException {
    List<String> cells = firstRow != null ? firstRow : nextCells();
    firstRow = null;
    if (cells != null && (cells.size() < header.size() || filled(cells) > header.size())) {
      throw error("it has " + cells.size() + " cells, and the header has " + header.size());
    }
    return cells;
  }

  /** Where the last row began. */
  long line() {
    return line;
  }

  WeirException error(String cause) {
    return new WeirException(path + ", line " + line + ": " + cause);
  }

  WeirException error(List<String> row, int place, String cause) {
    String cell = StringUtils.abbreviate(row.get(place), 60);
    return error("\"%s\" in column \"%s\" %s".formatted(cell, header.get(place), cause));
  }

  @Override
  public void close() throws IOException {
    try (bytes) {
      if (parser != null) parser.close();
    }
  }

  private void start(Dialect dialect) throws IOException {
    BOMInputStream marked = BOMInputStream.builder()
        .setInputStream(Unpacker.open(path.getName(), bytes))
        .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE,
            ByteOrderMark.UTF_32LE, ByteOrderMark.UTF_32BE)
        .get();
    charset = Charset.forName(marked.hasBOM() ? marked.getBOMCharsetName() : dialect.encoding());
    BufferedReader text = new BufferedReader(new InputStreamReader(marked, charset.newDecoder()));
    char delimiter = dialect.delimiter() != null ? dialect.delimiter() : findDelimiter(text);
    parser = new CsvFactory().enable(CsvParser.Feature.TRIM_SPACES).createParser(text);
    parser.setSchema(CsvSchema.emptySchema().withColumnSeparator(delimiter));

    List<String> first = nextCells();
    if (first == null) return;
    while (first != null && filled(first) < 2) first = nextCells(); // Titles.
    if (first == null) throw error("no line up to here has two cells; see --delimiter");
    header = first.subList(0, filled(first));
    if (Times.Form.of(first.get(0)) != null) {
      firstRow = first;
      header = IntStream.range(0, first.size()).mapToObj(i -> i == 0 ? "time" : "x" + (i - 1))
          .toList();
    }
  }

  /** The commonest outside quotes, in the first line that has any. */
  private static char findDelimiter(BufferedReader text) throws IOException {
    text.mark(MOST_HEADER_CHARACTERS + 1);
    StringBuilder found = new StringBuilder();
    boolean quoted = false;
    for (int i = 0, c; i < MOST_HEADER_CHARACTERS && (c = text.read()) >= 0; i++) {
      if (!found.isEmpty() && !quoted && (c == '\n' || c == '\r')) break;
      quoted ^= c == '"';
      if (!quoted && DELIMITERS.contains((char) c)) found.append((char) c);
    }
    text.reset();
    return DELIMITERS.stream()
        .max(Comparator.comparingLong(mark -> found.chars().filter(c -> c == mark).count()))
        .orElseThrow();
  }

  /** Passes by blank lines, and rows of empty cells. */
  private List<String> nextCells() throws IOException {
    try {
      while (parser.nextToken() == JsonToken.START_ARRAY) {
        line = parser.currentLocation().getLineNr();
        List<String> cells = new ArrayList<>();
        while (parser.nextToken() == JsonToken.VALUE_STRING) {
          if (cells.size() == MOST_CELLS) throw error("it has more than a million cells");
          cells.add(parser.getText());
        }
        if (filled(cells) > 0) return cells;
      }
      return null;
    } catch (IOException error) {
      throw explained(error);
    }
  }

  /** Only a failure of the file system may pass, and so is thrown as it is, for Flink to retry. */
  private WeirException explained(IOException failure) throws IOException {
    bytes.throwIfCauseOf(failure);
    if (failure instanceof JsonProcessingException csv) return error(csv.getOriginalMessage());
    if (failure instanceof CharacterCodingException) {
      return error("from here on, not all is " + charset
          + ". Give --encoding, such as windows-1252");
    }
    String cause = failure instanceof EOFException ? "it is cut short" : failure.getMessage();
    return error("the file cannot be unpacked: " + cause);
  }

  /** How many there are up to the last that is not empty. */
  private static int filled(List<String> cells) {
    int count = cells.size();
    while (count > 0 && cells.get(count - 1).isEmpty()) count--;
    return count;
  }
}
