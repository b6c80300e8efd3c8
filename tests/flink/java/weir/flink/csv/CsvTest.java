package weir.flink.csv;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.connector.file.src.util.CheckpointedPosition.NO_OFFSET;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.util.ExceptionUtils;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import weir.flink.LocalFlink;
import weir.flink.WeirException;

public final class CsvTest {
  private static final List<String> SUM = List.of("--key", "id", "--select", "s = sum(price)");
  private static final Path TRADES = Path.of("examples/trades.csv");
  private static final String PLAIN = "time,id,price\n1,caf\u00e9,1.5\n2,b,-20\n";
  private static final List<String> PLAIN_ROWS = List.of("1 caf\u00e9 1.5", "2 b -20.0");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void readsAFileHoweverItWasSaved() throws Exception {
    for (String text : List.of(PLAIN, PLAIN.strip(), "\ufeff" + PLAIN, PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"), PLAIN.replace(',', ';'), PLAIN.replace(',', '\t'),
        PLAIN.replace(',', '|'), PLAIN.replace(",", " , "), PLAIN.replace("\n", ",\n"),
        "\n" + PLAIN.replace("\n", "\n\n,,\n"), PLAIN.replaceAll("[^,\n]+", "\"$0\""),
        "\"a; b; c; d; e\",PRICE,Id,Timestamp\n\"x\n\"\"y\"\"\",1.5,caf\u00e9,1\n,-2e1,b,2\n",
        "Prices\n\n" + PLAIN, "Prices,,\n" + PLAIN, "sep=;\n" + PLAIN.replace(',', ';'),
        ",time,id,price\n0,1,caf\u00e9,1.5\n1,2,b,-20\n")) {
      assertEquals(text, PLAIN_ROWS, read(text));
    }
    assertEquals(PLAIN_ROWS, read(write(("\ufeff" + PLAIN).getBytes(UTF_16LE)), 0));
    assertEquals(
        PLAIN_ROWS, read(write(PLAIN.getBytes(ISO_8859_1)), 0, "--encoding", "windows-1252"));
    assertEquals(PLAIN_ROWS, read(PLAIN.replace(',', ';').replace('.', ','), "--decimal", "comma"));
  }

  @Test
  public void readsEveryStreamOfAPackedFileAndRefusesOneThatIsCutShort() throws Exception {
    for (String[] format : new String[][] {{"gz", "gz"}, {"bz2", "bzip2"}}) {
      ByteArrayOutputStream packed = new ByteArrayOutputStream();
      List<Integer> ends = new ArrayList<>();
      for (String line : PLAIN.split("(?<=\n)")) {
        var factory = new CompressorStreamFactory();
        try (var out = factory.createCompressorOutputStream(format[1], packed)) {
          out.write(line.getBytes(UTF_8));
        }
        ends.add(packed.size());
      }
      Path file = folder.getRoot().toPath().resolve("in.csv." + format[0]);
      Files.write(file, packed.toByteArray());
      assertEquals(PLAIN_ROWS, read(file, 0));
      assertEquals(PLAIN_ROWS.subList(1, 2), read(file, 1));
      for (int size = 0; size < packed.size(); size++) {
        if (ends.contains(size)) continue;
        Files.write(file, Arrays.copyOf(packed.toByteArray(), size));
        String message = assertThrows(
            format[0] + " of " + size, WeirException.class, () -> read(file, 0)).getMessage();
        assertTrue(message, message.contains("in.csv") && message.contains("cannot be unpacked"));
      }
    }
  }

  @Test
  public void aKeyIsTheTextInItsCell() throws Exception {
    for (String key : List.of("92343E102", "+14155550123", "12E3", "1.10", "1.1", "007", "NA", "",
        "nan", "7.", "9007199254740993.0")) {
      assertEquals(List.of("1 " + key + " 2.0"), read("time,id,price\n1," + key + ",2\n"));
    }
    assertEquals(List.of("1 7 2.0", "2 0 2.0"), read("time,id,price\n1,7.00,2\n2,-0,2\n"));
  }

  @Test
  public void aCopiedCellKeepsItsCharacters() throws Exception {
    Path input = write("time;id;note\n1;a;NA\n2;a;02134\n3;a;2,10\n4;a;x,y\n".getBytes(UTF_8));
    Path output = runJob(input, List.of("--key", "id", "--select", "note", "--decimal", "comma"));
    assertEquals(List.of("1,a,NA", "2,a,02134", "3,a,2.10", "4,a,\"x,y\""),
        lines(output, "time,id,note"));
  }

  @Test
  public void readsTimesExactly() throws Exception {
    for (String time : List.of("2024-01-31T09:30:00.25Z", "2024-01-31 10:30:00.250+01:00",
        "2024/01/31 9:30:00.25", "2024-01-31 04:30:00.25 -0500", "2024-01-31 09:30:00.25 UTC",
        "1706693400.25")) {
      assertEquals(time, List.of("1706693400250000000 a 1.0"), read(at(time)));
    }
    assertEquals(List.of("1706655600 a 1.0"),
        read(at("2024-01-31"), "--timezone", "Europe/Paris", "--time-unit", "s"));
    assertEquals(List.of("9007199254740993 a 1.0"), read(at("9007199254740993")));
  }

  @Test
  public void refusesWhatItCannotReadRight() throws Exception {
    assertRefused("line 4: \"1d\" in column \"price\" is not a number", PLAIN + "3,a,1d\n");
    assertRefused("line 6: it has 2 cells, and the header has 3", PLAIN + "3,\"a\nb\",1\n4,a\n");
    assertRefused("line 5: it has 4 cells", PLAIN.replace("\n", "\r\n") + "\r\n3,a,1,234\r\n");
    assertRefused("line 4: Missing closing quote", PLAIN + "3,\"a,1\n");
    assertRefused("give --decimal comma", "time;id;price\n1;a;1,5\n");
    assertRefused("has a point", "time;id;price\n1;a;1.500\n", "--decimal", "comma");
    assertRefused("line 4: \"2.5\" in column \"time\" is not an integer", PLAIN + "2.5,a,1\n");
    assertRefused("see --delimiter", PLAIN.replace(',', ' '));
    assertRefused("line 4: the row has no time. Skip such rows with --skip-bad", PLAIN + ",a,1\n");
    assertRefused("--time is empty", PLAIN, "--time", "");
    assertRefused("ISO 8601", at("01/02/2024"));
    assertRefused("is not a date", at("2023-02-29"));
    assertRefused("is not a date", at("2024-01-31 9:30 PM"));
    assertRefused("does not fit 64 bits", at("9999-01-01"));
    assertRefused("skipped or repeated", at("2024-10-27 02:30"), "--timezone", "Europe/Paris");
    assertRefused("no column is called \"when\"", PLAIN, "--time", "when");
    assertRefused("--time-unit is one of", PLAIN, "--time-unit", "h");
    assertRefused("Unrecognized option: --colums", PLAIN, "--colums", "id");
    Path latin = write(PLAIN.getBytes(ISO_8859_1));
    String message = assertThrows(WeirException.class, () -> read(latin, 0)).getMessage();
    assertTrue(message, message.contains("Give --encoding"));
  }

  @Test
  public void writesWhatWeirRunWritesForTheExample() throws Exception {
    assertAsWeirRun(TRADES, "--key", "id", "--select",
        "z = (price - mean(price, 20)) / std(price, 20)", "--select", "sum(volume, 5m)");
  }

  @Test
  public void writesWhatWeirRunWritesForOddKeysAndNumbers() throws Exception {
    String[] keys = {"7", "7.0", "007", "NA", "-0", "0", "1e3", "1000", "9007199254740992",
        "9007199254740993", "12e-999", "1.10", "1.1", "+7", "7.", "-0.0", "=1+1",
        "-x", "\"a,\"\"b\"\"\"", "\" c\"", "\u6771\u4eac"};
    StringBuilder text = new StringBuilder("time,id,price\n1,a,NaN\n2,,1\n3,a,NA\n");
    Random random = new Random(1);
    for (int i = 0; i < 3000; i++) {
      double price =
          (i % 3 == 0 ? 1 : random.nextGaussian()) * Math.pow(10, random.nextInt(-25, 25));
      text.append((10 + i) + "," + keys[i % keys.length] + "," + price + "\n");
    }
    Path input = write(text.toString().getBytes(UTF_8));
    assertAsWeirRun(input, "--key", "id", "--select", "p = price * 1", "--select", "count()");
  }

  @Test
  public void listsTheRowsThatItWasAskedToSkip() throws Exception {
    Path input = write("time,id,price\n2,a,1\n,a,2\n1,a,4\n3,a,8\n".getBytes(UTF_8));
    List<String> options = new ArrayList<>(SUM);
    options.addAll(List.of("--late", "skip", "--skip-bad-rows"));
    Path output = runJob(input, options);
    assertEquals(List.of("2,a,1", "3,a,9"), lines(output, "time,id,s"));
    String name = input.getFileName().toString();
    assertEquals(List.of(name + ",3,missing_time", name + ",4,late"),
        lines(output.resolve("_skipped"), "file,line,reason").stream().sorted().toList());
  }

  @Test
  public void writesWhatWeirRunWritesForBarsAndSeveralPorts() throws Exception {
    String json = """
        {"prototypes": {"p": {
           "operators": [{"id": "x", "type": "VectorExtract", "index": 1},
                         {"id": "bars", "type": "Bars", "interval": "1m"}],
           "connections": [{"from": "x", "to": "bars"}],
           "entry": {"operator": "x"}, "output": {"operator": "bars"}}},
         "operators": [{"id": "in", "type": "Input", "portTypes": ["vector_number"]},
                       {"id": "keys", "type": "KeyedPipeline", "key": "id", "prototype": "p"}],
         "connections": [{"from": "in", "to": "keys"}],
         "entryOperator": "in", "output": {"in": ["o1"], "keys": ["o1"]}}""";
    Path program = write(json.getBytes(UTF_8));
    assertAsWeirRun(TRADES, "--program", program.toString(), "--columns", "id,price");
  }

  /** Checkpoints are on, so Flink would otherwise restart it for ever. */
  @Test(timeout = 180_000)
  public void aBadRowFailsTheJob() throws Exception {
    Path input = write((PLAIN + "3,a,x\n").getBytes(UTF_8));
    Exception failure = assertThrows(Exception.class, () -> runJob(input, SUM));
    assertTrue(ExceptionUtils.findThrowableWithMessage(failure, "line 4: \"x\"").isPresent());
  }

  @Test(timeout = 180_000)
  public void aLateRowFailsTheJob() throws Exception {
    Path input = write((PLAIN + "1,b,1\n").getBytes(UTF_8));
    Exception failure = assertThrows(Exception.class, () -> runJob(input, SUM));
    String cause = input.getFileName() + ", line 4: the row is late";
    assertTrue(ExceptionUtils.findThrowableWithMessage(failure, cause).isPresent());
  }

  private static String at(String time) {
    return "time,id,price\n" + time + ",a,1\n";
  }

  private void assertRefused(String cause, String text, String... options) {
    String message = assertThrows(WeirException.class, () -> read(text, options)).getMessage();
    assertTrue(message, message.contains(cause));
  }

  private void assertAsWeirRun(Path input, String... options) throws Exception {
    List<String> command = new ArrayList<>(List.of(System.getProperty("weir"), "run"));
    command.addAll(List.of(options));
    command.remove("--program");
    command.add(input.toString());
    Process weir =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    List<String> expected = weir.inputReader(UTF_8).lines().toList();
    assertEquals(0, weir.waitFor());
    assertTrue(expected.size() > 100);

    Path output = runJob(input, List.of(options));
    int key = List.of(expected.get(0).split(",")).indexOf("id");
    Comparator<String> byKey = Comparator.comparing(line -> line.split(",", -1)[key]);
    List<String> actual = lines(output, expected.get(0)).stream().sorted(byKey).toList();
    List<String> wanted = expected.stream().skip(1).sorted(byKey).toList();
    for (int i = 0; i < Math.min(wanted.size(), actual.size()); i++) {
      assertEquals(wanted.get(i), actual.get(i));
    }
    assertEquals(wanted.size(), actual.size());
  }

  private Path runJob(Path input, List<String> options) throws Exception {
    Path output = folder.newFolder().toPath();
    var flink = LocalFlink.environment(2);
    flink.enableCheckpointing(3_600_000); // Only at the end, so each subtask writes one file.
    CsvJob.define(flink, settings(input, output, options));
    flink.execute();
    return output;
  }

  static List<String> lines(Path folder, String header) throws IOException {
    List<String> all = new ArrayList<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.filter(path -> path.toString().endsWith(".csv")).toList()) {
        List<String> lines = Files.readAllLines(file);
        assertEquals(header, lines.get(0));
        all.addAll(lines.subList(1, lines.size()));
      }
    }
    return all;
  }

  private static Settings settings(Path input, Path output, List<String> options)
      throws IOException {
    Stream<String> paths = Stream.of("--input", input.toString(), "--output", output.toString());
    return Settings.parse(Stream.concat(paths, options.stream()).toArray(String[]::new));
  }

  private Path write(byte[] bytes) throws IOException {
    return Files.write(folder.newFile().toPath(), bytes);
  }

  private List<String> read(String text, String... options) throws IOException {
    return read(write(text.getBytes(UTF_8)), 0, options);
  }

  /** Each row's time, id and price, as the source gives them after a checkpoint at `done` rows. */
  private List<String> read(Path input, long done, String... options) throws IOException {
    Settings settings = settings(
        input, Path.of("unused"), Stream.concat(SUM.stream(), Stream.of(options)).toList());
    Table table = Table.of(settings, CsvSource.files(settings.input()));
    List<String> names =
        table.columns().stream().map(column -> column.name().toLowerCase()).toList();
    FileSourceSplit split = new FileSourceSplit("1", settings.input(), 0, 0, 0, 0)
        .updateWithCheckpointedPosition(new CheckpointedPosition(NO_OFFSET, done));
    List<String> rows = new ArrayList<>();
    try (var reader = new CsvSource(table).restoreReader(new Configuration(), split)) {
      for (var batch = reader.readBatch(); batch != null; batch = reader.readBatch()) {
        for (var next = batch.next(); next != null; next = batch.next()) {
          CsvRow row = next.getRecord();
          rows.add(row.time + " " + row.texts[names.indexOf("id")] + " "
              + row.numbers[names.indexOf("price")]);
          assertEquals(done + rows.size(), next.getRecordSkipCount());
        }
      }
    }
    return rows;
  }
}
