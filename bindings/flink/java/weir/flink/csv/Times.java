package weir.flink.csv;

import java.io.Serializable;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.DateTimeParseException;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** How a column spells its times. They are exact, and go out in the form they came in. */
record Times(Form form, Duration tick, ZoneId zone) implements Serializable {
  enum Form {
    TICKS("[-+]?\\d+", "an integer"),
    SECONDS("[-+]?\\d{1,11}(\\.\\d{0,30})?", "decimal seconds"),
    DATE("\\d{4}[-/]\\d\\d[-/]\\d\\d.*", "a date such as 2024-01-31 09:30:00");

    private final Pattern pattern;
    private final String description;

    Form(String pattern, String description) {
      this.pattern = Pattern.compile(pattern);
      this.description = description;
    }

    /** Null if the text is no time. */
    static Form of(String text) {
      for (Form form : values()) {
        if (form.pattern.matcher(text).matches()) return form;
      }
      return null;
    }
  }

  private static final DateTimeFormatter ISO_8601 = new DateTimeFormatterBuilder()
      .parseCaseInsensitive()
      .appendPattern("uuuu-MM-dd[['T'][' ']H:mm[:ss[")
      .appendFraction(ChronoField.NANO_OF_SECOND, 1, 9, true)
      .appendPattern("]][[' ']")
      .parseLenient()
      .appendOffset("+HH", "Z")
      .appendPattern("]]")
      .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
      .toFormatter(Locale.ROOT)
      .withResolverStyle(ResolverStyle.STRICT);

  /** Throws a DateTimeException whose message goes on from the text: "is not ...". */
  long parse(String text) {
    try {
      if (form.pattern.matcher(text).matches()) {
        return switch (form) {
          case TICKS -> Long.parseLong(text);
          case SECONDS -> ticks(new BigDecimal(text));
          case DATE -> ticks(seconds(text));
        };
      }
    } catch (ArithmeticException | NumberFormatException error) {
      throw new DateTimeException("does not fit 64 bits of ticks; see --time-unit");
    } catch (DateTimeParseException error) {
      throw new DateTimeException("is not " + form.description);
    }
    throw new DateTimeException("is not " + form.description + ", as the first time is");
  }

  String format(long time) {
    if (form == Form.TICKS) return Long.toString(time);
    if (form == Form.DATE) {
      long perSecond = 1_000_000_000 / tick.toNanos();
      long nanos = Math.floorMod(time, perSecond) * tick.toNanos();
      return Instant.ofEpochSecond(Math.floorDiv(time, perSecond), nanos).toString();
    }
    BigDecimal seconds = BigDecimal.valueOf(time).multiply(tickSeconds()).stripTrailingZeros();
    return seconds.setScale(Math.max(seconds.scale(), 1)).toPlainString();
  }

  private BigDecimal seconds(String date) {
    TemporalAccessor fields = ISO_8601.parse(date.replace('/', '-').replace(" UTC", "Z"));
    LocalDateTime local = LocalDateTime.from(fields);
    ZoneOffset named = fields.query(TemporalQueries.offset());
    List<ZoneOffset> offsets =
        named != null ? List.of(named) : zone.getRules().getValidOffsets(local);
    if (offsets.size() != 1) {
      throw new DateTimeException("was skipped or repeated by the clocks of " + zone);
    }
    return BigDecimal.valueOf(local.getNano(), 9)
        .add(BigDecimal.valueOf(local.toEpochSecond(offsets.get(0))));
  }

  private long ticks(BigDecimal seconds) {
    return seconds.divide(tickSeconds(), 0, RoundingMode.HALF_UP).longValueExact();
  }

  private BigDecimal tickSeconds() {
    return BigDecimal.valueOf(tick.toNanos(), 9);
  }
}
