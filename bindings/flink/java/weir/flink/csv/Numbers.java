package weir.flink.csv;

import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.io.NumberOutput;

/** Numbers as text, by the rules of `weir run`. */
final class Numbers {
  private static final Pattern DECIMAL =
      Pattern.compile("[-+]?+(?:\\d++(?:\\.\\d*+)?+|\\.\\d++)(?:[eE][-+]?+\\d++)?+");
  private static final Pattern INTEGER = Pattern.compile("(-?+(?:0|[1-9]\\d{0,15}+))(?:\\.0++)?+");
  /** Leading zeros, and integers beyond 2^53, which a double would lose. */
  private static final Pattern ID = Pattern.compile("[-+]?+(?:0\\d|\\d{17}).*+");
  private static final Pattern ZERO = Pattern.compile("[-+]?+[0.]++(?:[eE].*+)?+");

  private Numbers() {}

  static boolean isDecimal(String text) {
    return DECIMAL.matcher(text).matches();
  }

  /** Null if it is no number. Java's own parser would also take `1d` and `0x1p3`. */
  static Double parse(String text) {
    if (isDecimal(text)) {
      double value = Double.parseDouble(text);
      return Double.isFinite(value) ? value : null;
    }
    return switch (text) {
      case "NaN", "nan", "-nan" -> Double.NaN;
      case "Infinity", "Inf", "inf" -> Double.POSITIVE_INFINITY;
      case "-Infinity", "-Inf", "-inf" -> Double.NEGATIVE_INFINITY;
      default -> null;
    };
  }

  /** The key that a cell stands for: its own text, but `7.0` is `7` and `-0` is `0`. */
  static String key(String cell) {
    Matcher integer = INTEGER.matcher(cell);
    if (!integer.matches() || Math.abs(Long.parseLong(integer.group(1))) > 1L << 53) return cell;
    return integer.group(1).equals("-0") ? "0" : integer.group(1);
  }

  /** The one spelling that savepoints of format 1 have for equal numbers. Null for other text. */
  static String formerKey(String text) {
    Double value = parse(text);
    if (value == null || ID.matcher(text).matches()) return null;
    if (value == 0) return ZERO.matcher(text).matches() ? "0" : text;
    boolean isPlain = text.indexOf('e') < 0 && text.indexOf('E') < 0;
    return isPlain && Double.isFinite(value) && Math.abs(value) >= 0x1p53 ? text : format(value);
  }

  /** The shortest digits that read back exactly, which Java's own are not before release 19. */
  static String format(double value) {
    if (!Double.isFinite(value)) return Double.toString(value);
    String digits = NumberOutput.toString(value, true);
    if (digits.indexOf('E') < 0) {
      return digits.endsWith(".0") ? digits.substring(0, digits.length() - 2) : digits;
    }
    if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e16) {
      return new BigDecimal(digits).stripTrailingZeros().toPlainString();
    }
    String[] parts = digits.replace(".0E", "E").split("E");
    int exponent = Integer.parseInt(parts[1]);
    return parts[0] + (exponent < 0 ? "e-" : "e+") + (Math.abs(exponent) < 10 ? "0" : "")
        + Math.abs(exponent);
  }
}
