package weir.flink;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Flink in this process, listening on loopback alone. */
public final class LocalFlink {
  private LocalFlink() {}

  public static StreamExecutionEnvironment environment(int parallelism) {
    Configuration loopback = Configuration.fromMap(Map.of(
        "jobmanager.bind-host", "127.0.0.1",
        "taskmanager.bind-host", "127.0.0.1",
        "taskmanager.host", "127.0.0.1",
        "rest.address", "127.0.0.1",
        "rest.bind-address", "127.0.0.1",
        "rest.bind-port", "0"));
    return StreamExecutionEnvironment.createLocalEnvironment(parallelism, loopback);
  }
}
