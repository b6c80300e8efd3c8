package weir.flink;

import java.io.Serializable;
import java.util.List;

/**
 * One port that a program reports, and the columns of its results.
 *
 * @param port 0 is o1
 * @param isBoolean whether its numbers stand for true and false
 */
public record Output(String operator, int port, boolean isBoolean, List<Column> columns)
    implements Serializable {}
