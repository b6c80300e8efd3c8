#include "io/read/marks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text/names.hpp"

namespace weir::io {
namespace {

using Evidence = std::vector<NotationEvidence>;  // By field.

constexpr const char* kMarkAdvice = "--decimal point or --decimal comma";

/// The mark that some cells show beyond doubt.
DecimalMark shown_mark(const NotationEvidence& cells) {
  if ((cells.points > 0) == (cells.commas > 0)) return DecimalMark::kUnknown;
  if (cells.points > 0) return DecimalMark::kPoint;
  // One mistyped 2,5 must not make thousands of a column of three decimal places.
  const bool stray = cells.both_marks == 0 && cells.point_groups > 4 * cells.commas;
  return stray ? DecimalMark::kUnknown : DecimalMark::kComma;
}

DecimalMark column_mark(const NotationEvidence& column, DecimalMark of_file, bool thousands) {
  if (thousands && column.point_groups > column.points) return DecimalMark::kComma;
  if (thousands && column.comma_groups > column.commas) return DecimalMark::kPoint;
  return column.points + column.commas > 0 ? shown_mark(column) : of_file;
}

void add_evidence(Evidence& columns, const Syntax& syntax, std::string_view rows) {
  columns.resize(syntax.names.size());
  for (const auto records = cursor(syntax, rows); const Record* row = records->next();) {
    for (std::size_t i = 0; row->cells.size() == columns.size() && i < columns.size(); ++i) {
      if (!is_missing(row->cells[i].text)) columns[i].add(trimmed(row->cells[i].text));
    }
  }
}

void set_marks(Syntax& syntax, const Evidence& columns, bool thousands) {
  NotationEvidence all;
  for (const NotationEvidence& column : columns) {
    if (column.numbers > column.others) all.add(column);
  }
  syntax.mark = shown_mark(all);
  // Between commas, a quoted "1,2" may well be a list, and says nothing of other columns.
  if (syntax.mark == DecimalMark::kComma && syntax.delimiter == ',' && all.both_marks == 0) {
    syntax.mark = DecimalMark::kUnknown;
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    syntax.marks[i] = column_mark(columns[i], syntax.mark, thousands);
  }
}

/// A file that shows no decimal mark of its own has that of the first, if they are written alike.
void inherit_marks(Binding& binding) {
  Syntax& syntax = binding.syntax;
  if (syntax.mark != DecimalMark::kUnknown || syntax.delimiter != binding.layout.delimiter) return;
  std::ranges::replace(syntax.marks, DecimalMark::kUnknown, binding.layout.mark);
}

/// The fields whose meaning a mark would change, and that have none yet.
std::vector<std::size_t> unmarked_fields(const Binding& binding) {
  std::vector<std::size_t> fields;
  const TimeForm time = binding.layout.time.form;
  if (time == TimeForm::kTicks || time == TimeForm::kSeconds) fields.push_back(binding.time_field);
  const auto& columns = binding.layout.ports[binding.options.port.value_or(0)].columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].may_hold_numbers()) fields.push_back(binding.fields[i]);
  }
  std::erase_if(fields, [&](std::size_t field) {
    return binding.syntax.mark_of(field) != DecimalMark::kUnknown;
  });
  return fields;
}

/// Between commas 1.250 is taken at its word, or every stream of prices would have to wait.
bool is_in_doubt(const NotationEvidence& column, char delimiter) {
  return column.points + column.commas == 0 &&
         (column.comma_groups > 0 || (column.point_groups > 0 && delimiter != ','));
}

/// The first cell of the field that reads differently under the two marks, and its place.
std::string find_grouped(const Block& block, std::size_t field) {
  const Syntax& syntax = block.binding->syntax;
  const std::string_view text = block.text.view();
  for (const auto rows = cursor(syntax, text); const Record* row = rows->next();) {
    NotationEvidence cell;
    if (field < row->cells.size()) cell.add(trimmed(row->cells[field].text));
    if (cell.point_groups + cell.comma_groups == 0) continue;
    const Extent record{static_cast<std::uint32_t>(row->text.data() - text.data())};
    return fmt::format("{}: {}", block.place(record), shown(row->cells[field].text));
  }
  return block.place({});
}

}  // namespace

void learn_marks(Syntax& syntax, std::string_view rows, const ReadOptions& options) {
  if (syntax.kind != Syntax::kCsv) return;
  syntax.mark = options.decimal;
  syntax.marks.assign(syntax.names.size(), options.decimal);
  if (options.decimal != DecimalMark::kUnknown) return;
  Evidence columns;
  add_evidence(columns, syntax, rows);
  set_marks(syntax, columns, options.thousands);
}

void settle_marks(Input& input, Binding& binding) {
  Syntax& syntax = binding.syntax;
  if (syntax.kind != Syntax::kCsv) return;
  inherit_marks(binding);
  while (input.sample_may_grow()) {
    Evidence columns;
    add_evidence(columns, syntax, input.sample());
    const std::vector<std::size_t> fields = unmarked_fields(binding);
    const auto doubtful = std::ranges::find_if(
        fields, [&](std::size_t field) { return is_in_doubt(columns[field], syntax.delimiter); });
    if (doubtful == fields.end()) {
      binding.marks_may_change = !fields.empty();
      return;
    }
    input.extend_sample(fmt::format("the decimal mark of {}", shown(syntax.names[*doubtful])),
                        kMarkAdvice);
    learn_marks(syntax, input.sample(), binding.options);
    inherit_marks(binding);
  }
}

LiveMarks::LiveMarks(const Binding& binding)
    : binding_(binding), columns_(binding.syntax.names.size()) {}

std::string LiveMarks::learn(const Block& block) {
  if (bytes_ >= kSampleBytes) return {};
  bytes_ += block.text.size();
  const std::vector<std::size_t> fields = unmarked_fields(binding_);
  if (fields.empty()) bytes_ = kSampleBytes;

  const Evidence before = columns_;
  Syntax shown_so_far = binding_.syntax;
  add_evidence(columns_, shown_so_far, block.text.view());
  set_marks(shown_so_far, columns_, binding_.options.thousands);
  for (const std::size_t field : fields) {
    const DecimalMark mark = binding_.syntax.marks[field] = shown_so_far.marks[field];
    if (mark == DecimalMark::kComma && before[field].point_groups > 0) {
      return fmt::format(
          "{}: a decimal comma shows by here, but points in {} have been read as decimal marks; "
          "give {}",
          block.place({}), shown(shown_so_far.names[field]), kMarkAdvice);
    }
    if (mark == DecimalMark::kUnknown && is_in_doubt(columns_[field], shown_so_far.delimiter)) {
      return fmt::format("{} may have a decimal mark or a separator of thousands; give {}",
                         find_grouped(block, field), kMarkAdvice);
    }
    found_point_ = found_point_ || mark == DecimalMark::kPoint;
    found_comma_ = found_comma_ || mark == DecimalMark::kComma;
  }
  return {};
}

// A decimal point changes only the cells that have a comma.
bool LiveMarks::would_read_otherwise(std::string_view text) const {
  const char sign_of_comma = binding_.syntax.delimiter == ',' ? '"' : ',';
  return found_comma_ || (found_point_ && text.find(sign_of_comma) != std::string_view::npos);
}

}  // namespace weir::io
