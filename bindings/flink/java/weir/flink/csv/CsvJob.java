package weir.flink.csv;

import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import weir.flink.KeyedProgram;

/** The jar's own job: a program and CSV in, CSV out, exactly once. See docs/flink.md. */
public final class CsvJob {
  private static final long CHECKPOINT_EVERY_MILLIS = 10_000;

  private CsvJob() {}

  public static void main(String[] arguments) throws Exception {
    if (List.of(arguments).contains("--help")) {
      System.out.println(Settings.USAGE);
      return;
    }
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    define(flink, Settings.parse(arguments));
    flink.execute("weir");
  }

  static void define(StreamExecutionEnvironment flink, Settings settings) throws IOException {
    Table table = Table.of(settings, CsvSource.files(settings.input()));
    if (!flink.getCheckpointConfig().isCheckpointingEnabled()) {
      flink.enableCheckpointing(CHECKPOINT_EVERY_MILLIS);
    }
    flink.getConfig().enableObjectReuse();

    var files = new CsvSource(table).of(settings.input(), settings.watch());
    DataStream<CsvRow> rows = flink.fromSource(files, WatermarkStrategy.noWatermarks(), "csv")
        .uid("weir-input").setParallelism(1).setMaxParallelism(1);
    ResultLines lines = new ResultLines(table);
    var results = table.program().run(rows, CsvRow::writeTo, lines, Types.STRING).uid("weir");
    results.sinkTo(new CsvSink(lines.header()).in(settings.output()))
        .name("results").uid("weir-results");
    results.getSideOutput(KeyedProgram.skipped(rows))
        .map(CsvJob::describe, Types.STRING).uid("weir-reasons")
        .sinkTo(new CsvSink("file,line,reason").in(new Path(settings.output(), "_skipped")))
        .name("skipped").uid("weir-skipped");
  }

  private static String describe(Tuple2<String, CsvRow> skip) {
    CsvRow row = skip.f1;
    return ResultLines.cell(row.file) + "," + row.line + ","
        + (row.time == null ? "missing_time" : skip.f0);
  }
}
