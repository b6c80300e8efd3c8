#include "tools/replay/lines.hpp"

#include "tools/io/failure.hpp"
#include "tools/replay/waiting.hpp"
#include "tools/text/names.hpp"
#include "tools/write/quoting.hpp"

namespace weir::tools {
namespace {

/// Where a record spells its time, or npos.
std::size_t place_of_time(const Binding& binding, std::string_view record, std::string_view time) {
  const Syntax& syntax = binding.syntax;
  if (syntax.kind == Syntax::kCsv) {
    const bool in_place = std::less_equal()(record.data(), time.data()) &&
                          std::less_equal()(&time.back(), &record.back());
    return in_place ? static_cast<std::size_t>(time.data() - record.data()) : record.find(time);
  }
  const std::string name =
      json_text(syntax.kind == Syntax::kMessages ? "time" : syntax.names[binding.time_field]);
  for (std::size_t at = record.find(name); at != record.npos; at = record.find(name, at + 1)) {
    const std::size_t value = record.find_first_not_of(" \t:\"", at + name.size());
    if (value != record.npos && record.substr(value).starts_with(time)) return value;
  }
  return record.npos;
}

}  // namespace

void Lines::assign(const DueRows& rows) {
  text_.clear();
  ends_.clear();
  const auto [port, first, count] = rows.stretch;
  const PortRows& all = rows.block.ports[port];
  for (std::size_t i = first; i < first + count; ++i) {
    const std::string_view record =
        rows.block.text.view().substr(all.records[i].offset, all.records[i].size);
    if (retime_ && rows.shift != 0) {
      append_retimed(*rows.block.binding, record, all.times[i] + rows.shift);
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

void Lines::append_retimed(const Binding& binding, std::string_view record, Time time) {
  const auto cells = cursor(binding.syntax, record);
  const std::string_view old = trimmed(cells->next()->cells[binding.time_field].text);
  const std::size_t at = place_of_time(binding, record, old);
  if (at == record.npos) throw run_failure("--retime cannot find the time in " + shown(record));
  text_.append(record.substr(0, at));
  text_.end_at(TimeWriter(binding.layout.time).write(text_.room(TimeWriter::kMostBytes), time));
  text_.append(record.substr(at + old.size()));
}

void Lines::end_row() {
  text_.append('\n');
  ends_.push_back(text_.size());
}

OutputTarget::OutputTarget(FilesInUse& files, std::string_view header, bool retime, Meter& meter)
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

}  // namespace weir::tools
