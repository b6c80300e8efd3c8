package weir.flink.csv;

import static org.junit.Assert.assertEquals;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import weir.flink.LocalFlink;

/**
 * Each fixture is a savepoint of the job below. Format 1 has seen the keys 1.50, 12E3, 007, 7.0,
 * +14155550123, 2.5 and a, each with the price 1. Format 2 went on from it with FIRST_ROWS.
 */
public final class SavepointTest {
  private static final String HEADER = "time,id,s";
  private static final String FIRST_ROWS = "11,1.50,1\n12,1.5,1\n13,007,1\n14,7,1\n15,a,1\n16,,1\n";
  private static final String LATER_ROWS = "21,1.5,1\n22,1.50,1\n23,12E3,1\n24,12000,1\n"
      + "25,+14155550123,1\n26,2.5,1\n27,2.50,1\n28,,1\n";
  private static final List<String> LATER_RESULTS = List.of("21,1.5,2", "22,1.50,3", "23,12E3,2",
      "24,12000,1", "25,+14155550123,2", "26,2.5,2", "27,2.50,1", "28,,2");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test(timeout = 300_000)
  public void keysOfFormat1GoOnAsTheyWereWrittenAcrossRescaling() throws Exception {
    String next = run("tests/fixtures/flink-1", 3, FIRST_ROWS,
        List.of("11,1.50,2", "12,1.5,1", "13,007,2", "14,7,2", "15,a,2", "16,,1"));
    run(next, 1, LATER_ROWS, LATER_RESULTS);
  }

  @Test(timeout = 300_000)
  public void format2Opens() throws Exception {
    run("tests/fixtures/flink-2", 2, LATER_ROWS, LATER_RESULTS);
  }

  /** Goes on from a savepoint until the rows' results are out, and returns a new savepoint. */
  private String run(String savepoint, int parallelism, String rows, List<String> expected)
      throws Exception {
    Path input = folder.newFolder().toPath();
    Path output = folder.newFolder().toPath();
    Files.writeString(input.resolve("rows.csv"), "time,id,price\n" + rows);
    var flink = LocalFlink.environment(parallelism);
    flink.configure(Configuration.fromMap(Map.of(
        "execution.state-recovery.path", Path.of(savepoint).toAbsolutePath().toString())));
    flink.enableCheckpointing(100);
    CsvJob.define(flink, Settings.parse("--input", input.toString(), "--output", output.toString(),
        "--watch", "--key", "id", "--select", "s = sum(price)"));
    JobClient job = flink.executeAsync();
    while (CsvTest.lines(output, HEADER).size() < expected.size()) {
      if (job.getJobExecutionResult().isDone()) job.getJobExecutionResult().get();
      Thread.sleep(100);
    }
    assertEquals(expected, CsvTest.lines(output, HEADER).stream().sorted().toList());
    String target = folder.newFolder().toString();
    return job.stopWithSavepoint(false, target, SavepointFormatType.CANONICAL).get()
        .replaceFirst("^file:", "");
  }
}
