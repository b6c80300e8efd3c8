package weir.flink;

import java.util.List;

/**
 * A program of formulas, as {@code weir run --key id --select ...} runs; see docs/streams.md.
 *
 * @param where which results are emitted, or null for all
 * @param ttl how long a key outlives its last row, or null for ever
 */
public record Formulas(List<String> key, List<String> select, String where, String ttl) {
  public Formulas(String key, String... select) {
    this(List.of(key), List.of(select), null, null);
  }

  public String json() {
    return Shard.json(this);
  }
}
