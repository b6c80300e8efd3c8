package weir.flink.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.cli.CommandLine;
import org.apache.commons.cli.DefaultParser;
import org.apache.commons.cli.Options;
import org.apache.commons.cli.ParseException;
import org.apache.flink.core.fs.Path;
import weir.flink.Formulas;
import weir.flink.KeyedProgram.Option;
import weir.flink.WeirException;

/**
 * The job's command line.
 *
 * @param program its JSON
 * @param time null for a column with a usual name
 * @param columns empty for all but the time
 */
record Settings(String program, Path input, Path output, boolean watch, Set<Option> options,
    String time, List<String> columns, Duration tick, ZoneId zone, CsvFile.Dialect dialect) {
  static final String USAGE = """
      Usage: flink run weir-flink.jar --input FILE|FOLDER --output FOLDER [OPTION...]
               --program FILE | --key A,B,... --select FORMULA... [--where FORMULA] [--ttl DURATION]
        --watch                    go on reading the files that appear in the input folder
        --allow-changes            accept a savepoint of a program that has changed
        --late stop|skip           what a row does that is earlier than its key's last
        --skip-bad-rows            skip rows that have no time
        --time COLUMN  --time-unit s|ms|us|ns  --timezone ZONE  --columns A,B,...
        --delimiter comma|semicolon|tab|bar  --decimal point|comma  --encoding NAME
      Example: flink run -p 4 weir-flink.jar --input /data/trades --output /data/means \\
                 --key id --select 'm = mean(price, 20)'""";

  private static final Map<String, Duration> TICKS = Map.of("s", Duration.ofSeconds(1),
      "ms", Duration.ofMillis(1), "us", Duration.ofNanos(1000), "ns", Duration.ofNanos(1));
  private static final Map<String, Character> DELIMITERS =
      Map.of("comma", ',', "semicolon", ';', "tab", '\t', "bar", '|');

  static Settings parse(String... arguments) throws IOException {
    CommandLine line = split(arguments);
    Path input = path(line, "input");
    Path output = path(line, "output");
    if ((output + "/").startsWith(input + "/")) throw misuse("--output is within --input");
    Duration tick = choice(line, "time-unit", Duration.ZERO, TICKS);
    var dialect = new CsvFile.Dialect(encoding(line), choice(line, "delimiter", null, DELIMITERS),
        choice(line, "decimal", false, Map.of("point", false, "comma", true)));
    return new Settings(program(line), input, output, line.hasOption("watch"), options(line),
        line.getOptionValue("time"), names(line, "columns"), tick, zone(line), dialect);
  }

  private static Set<Option> options(CommandLine line) {
    Set<Option> options = EnumSet.noneOf(Option.class);
    if (line.hasOption("allow-changes")) options.add(Option.START_AFRESH);
    if (line.hasOption("skip-bad-rows")) options.add(Option.SKIP_BAD_ROWS);
    boolean skipsLate = choice(line, "late", false, Map.of("stop", false, "skip", true));
    if (skipsLate) options.add(Option.SKIP_LATE);
    return options;
  }

  private static CommandLine split(String[] arguments) {
    Options options = new Options();
    Stream.of("watch", "allow-changes", "skip-bad-rows")
        .forEach(name -> options.addOption(null, name, false, ""));
    Stream.of("program", "input", "output", "key", "select", "where", "ttl", "time", "time-unit",
            "timezone", "columns", "delimiter", "decimal", "encoding", "late")
        .forEach(name -> options.addOption(null, name, true, ""));
    try {
      CommandLine line = DefaultParser.builder().setAllowPartialMatching(false)
          .setStripLeadingAndTrailingQuotes(false).build().parse(options, arguments);
      if (line.getArgs().length > 0) throw misuse(line.getArgs()[0] + " follows no option");
      for (var option : line.getOptions()) {
        String name = option.getLongOpt();
        if (option.hasArg() && option.getValue().isEmpty()) throw misuse("--" + name + " is empty");
        if (option.hasArg() && !name.equals("select") && line.getOptionValues(name).length > 1) {
          throw misuse("--" + name + " is given twice");
        }
      }
      return line;
    } catch (ParseException error) {
      throw misuse(error.getMessage());
    }
  }

  private static String program(CommandLine line) throws IOException {
    if (!line.hasOption("program")) {
      if (!line.hasOption("select")) throw misuse("give --program or --select");
      return new Formulas(names(line, "key"), List.of(line.getOptionValues("select")),
          line.getOptionValue("where"), line.getOptionValue("ttl")).json();
    }
    for (String name : List.of("key", "select", "where", "ttl")) {
      if (line.hasOption(name)) throw misuse("--" + name + " does not go with --program");
    }
    Path path = path(line, "program");
    if (!path.getFileSystem().exists(path)) throw new WeirException("there is no " + path);
    try (InputStream file = path.getFileSystem().open(path)) {
      return new String(file.readAllBytes(), UTF_8);
    }
  }

  /** In full, since the cluster has another working folder. */
  private static Path path(CommandLine line, String option) throws IOException {
    if (line.getOptionValue(option, "").isEmpty()) throw misuse("give --" + option);
    Path path = new Path(line.getOptionValue(option));
    return path.makeQualified(path.getFileSystem());
  }

  private static List<String> names(CommandLine line, String option) {
    if (!line.hasOption(option)) return List.of();
    return Arrays.stream(line.getOptionValue(option).split(",")).map(String::strip).toList();
  }

  private static <T> T choice(CommandLine line, String option, T otherwise, Map<String, T> known) {
    String name = line.getOptionValue(option);
    if (name == null) return otherwise;
    if (known.containsKey(name)) return known.get(name);
    throw misuse("--" + option + " is one of " + new TreeSet<>(known.keySet()) + ", not " + name);
  }

  private static String encoding(CommandLine line) {
    try {
      return Charset.forName(line.getOptionValue("encoding", "UTF-8")).name();
    } catch (IllegalArgumentException error) {
      throw misuse("--encoding: Java knows no \"" + line.getOptionValue("encoding") + "\"");
    }
  }

  private static ZoneId zone(CommandLine line) {
    try {
      return ZoneId.of(line.getOptionValue("timezone", "UTC"));
    } catch (DateTimeException error) {
      throw misuse("--timezone: " + error.getMessage());
    }
  }

  private static WeirException misuse(String cause) {
    return new WeirException(cause + "\n" + USAGE);
  }
}
