#include "io/state/input_history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "io/state/recognise.hpp"

namespace weir::io {

InputHistory::InputHistory(InputLog& input_log, std::optional<std::uint64_t> restored,
                           bool inherits_layouts, bool may_resume, OnOverlap overlap)
    : input_log_(input_log),
      may_resume_(may_resume),
      overlap_(overlap),
      delivery_{.base = restored} {
  if (inherits_layouts) inherited_layouts_ = input_log.layouts;
}

void InputHistory::enter(std::unique_ptr<Input>& input, const Binding& binding) {
  const std::optional<std::size_t> known = recognise(input, binding);
  // A search that Ctrl-C cut short proves nothing, so no row may be read on the strength of it.
  if (binding.options.stop.requested()) return input->abandon();
  if (!entered_) begin_delivery(input->name(), known.has_value());
  const bool has_more = !known || input->has_more();
  if (!has_more) {
    binding.options.notes(input->name() + " has been read before, and has no new rows");
    // One file of a merge may stand still while the others go on.
    if (!binding.options.port || !is_of_last_delivery(input_log_.inputs[*known])) {
      named_.insert(*known);
      return;
    }
  } else if (known) {
    binding.options.notes(fmt::format("{}: going on after line {}", input->name(),
                                      input_log_.inputs[*known].end.lines));
  }
  const std::size_t entry = entries_[binding.number] = entry_for(known);
  named_.insert(entry);
  input_log_.inputs[entry].name = input->name();
  input_log_.inputs[entry].port = binding.port;
}

// Without times, equal text does not show that the rows are the same ones, but the name may.
std::optional<std::size_t> InputHistory::recognise(std::unique_ptr<Input>& input,
                                                   const Binding& binding) const {
  const bool needs_name = !binding.layout.has_time() && overlap_ != OnOverlap::kSkip;
  const std::optional<std::size_t> known = skip_known_text(
      input, binding.options, input_log_.inputs, needs_name && overlap_ == OnOverlap::kAllow);
  if (!known || !needs_name || input_log_.inputs[*known].name == input->name()) return known;
  throw run_failure(fmt::format(
      "{} begins with the text of {}, and has no times to show whether those are the same rows; "
      "--overlap skip leaves them out, and --overlap allow takes them",
      input->name(), input_log_.inputs[*known].name));
}

// A run that was stopped and is started again must judge its rows as it would have.
void InputHistory::begin_delivery(const std::string& first_input, bool is_known) {
  entered_ = true;
  resumes_ = may_resume_ && !input_log_.finished && !input_log_.deliveries.empty() &&
             (is_known || input_log_.sorted.records > 0);
  delivery_.first_input = first_input;
  if (!resumes_) return;
  delivery_ = input_log_.deliveries.back();
  input_log_.deliveries.pop_back();
  had_rows_ = true;
}

bool InputHistory::is_of_last_delivery(const InputRead& read) const {
  return read.delivery == delivery_.base ||
         (!input_log_.deliveries.empty() && read.delivery == input_log_.deliveries.back().base);
}

std::size_t InputHistory::entry_for(std::optional<std::size_t> known) {
  // Merged files may begin alike.
  if (known && !named_.contains(*known) && is_of_last_delivery(input_log_.inputs[*known])) {
    // What the last run's file has gained is judged as if it had been there from the start. If
    // other runs came between, it may be their rows: Monday's and Tuesday's in one file, say.
    InputRead& read = input_log_.inputs[*known];
    if (read.delivery != delivery_.base) read.may_overlap = false;
    return *known;
  }
  input_log_.inputs.emplace_back();
  return input_log_.inputs.size() - 1;
}

bool InputHistory::may_overlap(const Origin& input) const {
  const auto entry = entries_.find(input.number);
  return entry == entries_.end() || input_log_.inputs[entry->second].may_overlap;
}

void InputHistory::advance(const RowBlock& block, Time highest) {
  for (const auto& [origin, end, at_end] : block.positions) {
    const auto [entry, is_new] = entries_.try_emplace(origin->number, input_log_.inputs.size());
    if (is_new) input_log_.inputs.push_back({origin->name, origin->port});  // It is a row log's.
    input_log_.inputs[entry->second].end = end;
    input_log_.inputs[entry->second].was_finished = at_end;
  }
  input_log_.sorted = block.sorted;
  if (block.passages.empty()) return;
  if (!entered_) begin_delivery(block.passages.front().start.origin->name, false);
  had_rows_ = had_rows_ || block.size() + block.rejected.size() > 0;
  delivery_.highest = std::max(delivery_.highest, highest);
}

InputLog InputHistory::save(bool inputs_ended) const {
  InputLog input_log = input_log_;
  if (had_rows_) {
    input_log.finished = inputs_ended && input_log.sorted.records == 0;
    input_log.deliveries.push_back(delivery_);
    for (const auto& [number, entry] : entries_) input_log.inputs[entry].delivery = delivery_.base;
  }
  std::vector<InputRead> inputs = std::exchange(input_log.inputs, {});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_kept = inputs.size() - i <= InputLog::kMostEntries || named_.contains(i);
    if (is_kept && inputs[i].end.bytes > 0) input_log.inputs.push_back(std::move(inputs[i]));
  }
  return input_log;
}

}  // namespace weir::io
