package weir.flink;

import java.io.Serializable;

/**
 * For a job that once gave several spellings of a text key, such as 1.5 and 1.50, as one, and now
 * tells them apart. In a savepoint from then, a key's state goes to the first spelling that comes.
 */
@FunctionalInterface
public interface FormerSpelling extends Serializable {
  /** What the job gave for this text, or null if it shared that with no other. */
  String of(String text);
}
