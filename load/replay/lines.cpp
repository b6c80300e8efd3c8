#include "load/replay/lines.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/write/quoting.hpp"
#include "load/replay/waiting.hpp"

namespace weir::load {
namespace {

/// Where a record spells the time that is in one of its fields, or npos.
std::size_t place_of_time(const io::Syntax& syntax, std::size_t field, std::string_view record,
                          std::string_view time) {
  if (syntax.kind == io::Syntax::kCsv) {
    const bool in_place = std::less_equal()(record.data(), time.data()) &&
                          std::less_equal()(&time.back(), &record.back());
    return in_place ? static_cast<std::size_t>(time.data() - record.data()) : record.find(time);
  }
  const std::string name =
      io::json_text(syntax.kind == io::Syntax::kMessages ? "time" : syntax.names[field]);
  for (std::size_t at = record.find(name); at != record.npos; at = record.find(name, at + 1)) {
    const std::size_t value = record.find_first_not_of(" \t:\"", at + name.size());
    if (value != record.npos && record.substr(value).starts_with(time)) return value;
  }
  return record.npos;
}

struct Rewrite {
  std::size_t at = 0;
  std::size_t old_size = 0;
  std::string text;
};

/// Puts `text` in a field, in quotes if it needs them there.
Rewrite rewrite(const io::Syntax& syntax, const io::Record& row, std::size_t field,
                std::string text) {
  const io::Cell& cell = row.cells[field];
  const std::string_view old = io::trimmed(cell.text);
  const std::size_t at = place_of_time(syntax, field, row.text, old);
  if (at == old.npos)
    throw io::run_failure("--retime cannot find the time in " + io::shown(row.text));
  const bool needs_quotes =
      syntax.kind == io::Syntax::kCsv
          ? text.find(syntax.delimiter) != text.npos &&
                !io::trimmed(row.text.substr(0, at)).ends_with('"')
          : cell.type == io::Cell::kPlain && io::time_form(text) == io::TimeForm::kDate;
  return {at, old.size(), needs_quotes ? '"' + text + '"' : std::move(text)};
}

std::string spell_time(const io::Binding& binding, Time time) {
  std::array<char, io::TimeWriter::kMostBytes> bytes;
  std::string text(bytes.data(), io::TimeWriter(binding.layout.time).write(bytes.data(), time));
  if (binding.layout.time.form == io::TimeForm::kSeconds &&
      binding.syntax.mark_of(binding.time_field) == io::DecimalMark::kComma) {
    std::ranges::replace(text, '.', ',');
  }
  return text;
}

/// The day and the time of day. The latter keeps its Z only where --timezone would mislead.
std::pair<std::string, std::string> split_date(const io::Binding& binding, std::string date,
                                               Time time) {
  const std::string_view bare = std::string_view(date).substr(0, date.size() - 1);
  Time local = 0;
  if (io::TimeParser(binding.layout.time, binding.options.zone).parse(bare, local) == nullptr &&
      local == time) {
    date.pop_back();
  }
  const std::size_t middle = date.find('T');
  return {date.substr(0, middle), date.substr(middle + 1)};
}

}  // namespace

void Lines::assign(const DueRows& rows) {
  text_.clear();
  ends_.clear();
  const auto [port, first, count] = rows.stretch;
  const io::PortRows& all = rows.block.ports[port];
  for (std::size_t i = first; i < first + count; ++i) {
    const std::string_view record =
        rows.block.text.view().substr(all.records[i].offset, all.records[i].size);
    if (retime_ && rows.shift != 0) {
      append_retimed(io::binding_of(rows.block, all.records[i]), record, all.times[i] + rows.shift);
    } else {
      text_.append(record);
    }
    end_row();
  }
}

void Lines::assign(std::string_view line) {
  text_.clear();
  ends_.clear();
  text_.append(line);
  end_row();
}

void Lines::append_retimed(const io::Binding& binding, std::string_view record, Time time) {
  const auto cells = io::cursor(binding.syntax, record);
  const io::Record& row = *cells->next();
  std::size_t copied = 0;
  const auto apply = [&](const Rewrite& change) {
    text_.append(record.substr(copied, change.at - copied));
    text_.append(change.text);
    copied = change.at + change.old_size;
  };
  if (binding.day_field) {
    const auto [day, clock] = split_date(binding, spell_time(binding, time), time);
    Rewrite first = rewrite(binding.syntax, row, *binding.day_field, day);
    Rewrite second = rewrite(binding.syntax, row, binding.time_field, clock);
    if (second.at < first.at) std::swap(first, second);
    apply(first);
    apply(second);
  } else {
    apply(rewrite(binding.syntax, row, binding.time_field, spell_time(binding, time)));
  }
  text_.append(record.substr(copied));
}

void Lines::end_row() {
  text_.append('\n');
  ends_.push_back(text_.size());
}

OutputTarget::OutputTarget(io::FilesInUse& files, std::string_view header, bool retime,
                           Meter& meter)
    : output_("-", files), lines_(retime), meter_(meter) {
  if (header.empty()) return;
  lines_.assign(header);
  output_.write(lines_.text());
}

void OutputTarget::send(const DueRows& rows) {
  lines_.assign(rows);
  output_.write(lines_.text());
  meter_.sent(rows.due, meter_.now());
}

void OutputTarget::watch(Nanos patience) { doze(patience); }

}  // namespace weir::load
