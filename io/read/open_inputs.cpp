#include "io/read/open_inputs.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <numeric>

#include "io/failure.hpp"
#include "io/read/history.hpp"
#include "io/read/reader.hpp"
#include "io/sources/in_time_order.hpp"
#include "io/sources/merged.hpp"
#include "io/sources/screened.hpp"
#include "io/text/names.hpp"
#include "weir/inspect.hpp"

namespace weir::io {
namespace {

using namespace std::chrono_literals;

/// As --lateness takes it, rounded up to the largest unit that it has ten of or is whole in.
std::string spell_lateness(std::uint64_t ticks, std::chrono::nanoseconds tick) {
  constexpr std::array<std::pair<std::chrono::nanoseconds, const char*>, 7> kUnits{
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}, {1us, "us"}, {1ns, "ns"}}};
  const auto span = static_cast<unsigned __int128>(ticks) * tick.count();
  for (const auto& [length, name] : kUnits) {
    const auto unit = static_cast<std::uint64_t>(length.count());
    if (span < unit || (span % unit != 0 && span / 10 < unit)) continue;
    return fmt::format("{}{}", static_cast<std::uint64_t>((span + unit - 1) / unit), name);
  }
  return std::to_string(ticks);
}

/// Finds the rows that are late though the program would not see it: those that come after a later
/// row of another port, or after their key has expired.
class LateScreen final : public Screen {
 public:
  LateScreen(OrderRule rule, InputOptions input, std::chrono::nanoseconds tick)
      : check_(std::move(rule)), input_(std::move(input)), tick_(tick) {}

  std::size_t admit(const RowBlock& block, const Stretch& rows) override {
    return check_.admit(block, rows);
  }

  Reject refuse(const RowBlock& block, const Stretch& row) override {
    if (input_.on_late() == OnLate::kSkip) return Reject::kLate;
    const std::uint64_t behind = static_cast<std::uint64_t>(check_.highest()) -
                                 static_cast<std::uint64_t>(block.ports[row.port].times[row.first]);
    throw run_failure(block.place(block.record_of(row)) + ": " +
                      explain_late(std::max<std::uint64_t>(behind, 1), input_, tick_));
  }

 private:
  OrderCheck check_;
  InputOptions input_;
  std::chrono::nanoseconds tick_;
};

class InputStack {
 public:
  InputStack(const InputOptions& input, const Program* program, InputNeeds needs)
      : input_(input), program_(program), needs_(needs), options_(input.read) {
    needs_.sort.stop = options_.stop;
  }

  Inputs open() && {
    input_.merged.empty() ? read_in_turn() : merge();
    if (input_.sort || sorts_at_once_) {
      inputs_.rows = sorted(std::move(inputs_.rows), needs_.sort);
    } else if (const std::optional<OrderRule> rule = rule_for_files()) {
      inputs_.rows = in_time_order(std::move(inputs_.rows), *rule, needs_.sort);
    } else if (needs_.sort.resume.records > 0) {
      inputs_.rows = in_time_order(std::move(inputs_.rows), {}, needs_.sort);
    }
    std::optional<OrderRule> rule = rule_of_program();
    if (rule && !input_.lateness && (needs_.finds_late || !input_.merged.empty() || rule->ttl)) {
      inputs_.rows = screened(
          std::move(inputs_.rows),
          std::make_shared<LateScreen>(std::move(*rule), input_, inputs_.layout.time.tick));
    }
    return std::move(inputs_);
  }

 private:
  void read_in_turn() {
    auto reader = program_ != nullptr ? std::make_unique<Reader>(input_.inputs, options_,
                                                                 consumer_of(*program_, input_))
                                      : std::make_unique<Reader>(input_.inputs, options_);
    reader->parse_ahead(blocks_ahead());
    inputs_ = {reader->layout(), &reader->binding(), reader->total_bytes()};
    summarize_plan();
    // Less than this fits in the look-ahead, even if it is compressed.
    const bool is_long = inputs_.total_bytes > kLookAheadBytes / 16;
    if (const std::optional<OrderRule> rule = rule_for_files(); rule && is_long) {
      sorts_at_once_ = input_.inputs.size() > 1 && !reader->files_begin_in_order(*rule);
    }
    inputs_.rows = std::move(reader);
  }

  void merge() {
    const Consumer consumer = consumer_of(*program_, input_.order);
    const std::size_t count = input_.merged.size();
    std::vector<std::string> paths;
    std::vector<ReadOptions> options;
    for (const auto& [port, path] : input_.merged) {
      if (port >= consumer.ports.size()) {
        throw usage_failure(fmt::format("--input: the program has no input port i{}", port + 1));
      }
      paths.push_back(path);
      options.push_back(options_for(port));
    }
    inputs_.total_bytes = total_size(paths);
    if (needs_.will_grow && !inputs_.total_bytes) {
      throw usage_failure(
          "with --growing a merge leaves rows for the next run, and a pipe's cannot wait; "
          "leave it out, or give --final");
    }
    if (needs_.will_grow) needs_.sort.growing_inputs = count;

    std::vector<std::unique_ptr<Input>> files;
    std::vector<PortInput> sampled;
    for (std::size_t i = 0; i < count; ++i) {
      files.push_back(
          std::make_unique<Input>(paths[i], options[i], bare_value_kind(consumer, options[i])));
      sampled.push_back({*files[i], paths[i], options[i]});
    }
    History* const history = options_.history;
    const bool inherits = history != nullptr && history->layouts().size() == count;
    // The columns of an input without rows are only a guess.
    const bool is_settled = inherits || std::ranges::all_of(files, &Input::has_rows);
    std::vector<Layout> layouts =
        inherits ? std::vector(history->layouts().begin(), history->layouts().end())
                 : settle(sampled, consumer);
    inputs_.layout = layouts[0];
    summarize_plan();

    const std::vector<std::size_t> ranks = merge_ranks();
    std::vector<SourcePtr> sources(count);
    std::vector<std::string> names(count);
    for (std::size_t i = 0; i < count; ++i) {
      Binding binding = bind(*files[i], layouts[i], options[i]);
      binding.number = i;
      binding.rank = ranks[i];
      names[ranks[i]] = binding.name;
      layouts[i] = binding.layout;
      auto reader = std::make_unique<Reader>(std::move(files[i]), std::move(binding));
      reader->parse_ahead(blocks_ahead() / count);
      if (i == 0) inputs_.first = &reader->binding();
      sources[ranks[i]] = beside_a_pipe(std::move(reader));
    }
    if (history != nullptr && is_settled) history->settled(std::move(layouts));
    inputs_.rows = merged(std::move(sources), merge_options(names));
  }

  [[nodiscard]] MergeOptions merge_options(const std::vector<std::string>& names) const {
    using AtEnd = MergeOptions::AtEnd;
    const bool may_sort = input_.sort || rule_for_files() || needs_.sort.resume.records > 0;
    return {.at_end = !needs_.will_grow ? AtEnd::kGoOn
                      : may_sort        ? AtEnd::kMark
                                        : AtEnd::kEnd,
            .wild_gap = lateness_of(input_, inputs_.layout.time.tick),
            .on_held =
                [names, notes = options_.notes](std::size_t input) {
                  notes(fmt::format("the merge goes only as far as {} has; --final runs the rest",
                                    names[input]));
                },
            .on_lost =
                [names, notes = options_.notes](std::size_t input, std::size_t rows) {
                  notes(fmt::format(
                      "{} of {} still waited for the other inputs, and must be sent again",
                      counted(rows, "row"), names[input]));
                }};
  }

  [[nodiscard]] ReadOptions options_for(std::size_t port) const {
    ReadOptions options = options_;
    options.port = port;
    if (input_.time_columns.contains(port)) {
      options.time_column = input_.time_columns.at(port);
    }
    if (input_.columns.contains(port)) options.columns = input_.columns.at(port);
    return options;
  }

  /// By input: as the program ranks their ports, and then as they were named.
  [[nodiscard]] std::vector<std::size_t> merge_ranks() const {
    std::vector<std::size_t> inputs(input_.merged.size());
    std::iota(inputs.begin(), inputs.end(), 0);
    std::ranges::sort(inputs, {}, [&](std::size_t i) {
      return std::pair(plan_->rank[input_.merged[i].first], i);
    });
    std::vector<std::size_t> ranks(inputs.size());
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) ranks[inputs[rank]] = rank;
    return ranks;
  }

  /// A merge with a pipe in it cannot be looked ahead in, but each of its files can.
  [[nodiscard]] SourcePtr beside_a_pipe(SourcePtr input) const {
    if (inputs_.total_bytes || input_.sort || !rule_of_program()) return input;
    SortOptions sort = needs_.sort;
    sort.resume = {};
    return in_time_order(std::move(input), {}, sort);
  }

  [[nodiscard]] std::size_t blocks_ahead() const {
    const int cores = std::min(tbb::this_task_arena::max_concurrency(), 12);
    return needs_.parses_ahead && cores > 1 ? 2 * static_cast<std::size_t>(cores) : 0;
  }

  void summarize_plan() {
    if (program_ != nullptr) plan_ = summarize(*program_, inputs_.layout.schema(), input_.order);
  }

  /// Nothing if rows are to be taken as they come.
  [[nodiscard]] std::optional<OrderRule> rule_for_files() const {
    if (!needs_.is_paced || takes_rows_as_they_come()) return rule_of_program();
    return OrderRule{.lateness = lateness_of(input_, inputs_.layout.time.tick).value_or(0)};
  }

  [[nodiscard]] std::optional<OrderRule> rule_of_program() const {
    if (!plan_ || !plan_->keeps_state || takes_rows_as_they_come()) return std::nullopt;
    if (const std::optional<Time> lateness = lateness_of(input_, inputs_.layout.time.tick)) {
      return OrderRule{.lateness = *lateness};
    }
    if (std::ranges::any_of(plan_->key_columns, &std::vector<std::size_t>::empty)) {
      return OrderRule{};
    }
    return OrderRule{.keys = plan_->key_columns, .ttl = plan_->shortest_ttl};
  }

  /// The order of one file's messages for several ports is part of what they say.
  [[nodiscard]] bool takes_rows_as_they_come() const {
    const bool mixes_ports = input_.merged.empty() && inputs_.layout.ports.size() > 1 &&
                             inputs_.first->syntax.kind == Syntax::kMessages;
    return input_.order != Order::kPerKey || mixes_ports || !inputs_.layout.has_time();
  }

  const InputOptions& input_;
  const Program* program_;
  InputNeeds needs_;
  ReadOptions options_;
  std::optional<PlanSummary> plan_;
  bool sorts_at_once_ = false;
  Inputs inputs_;
};

}  // namespace

Inputs open_inputs(const InputOptions& input, const Program* program, InputNeeds needs) {
  return InputStack(input, program, needs).open();
}

std::string explain_late(std::uint64_t behind, const InputOptions& input,
                         std::chrono::nanoseconds tick) {
  if (behind == 0 && input.order == Order::kStrict) {
    return "this row is late, as --order strict wants each time later than the last; --late skip "
           "leaves such rows out";
  }
  return fmt::format(
      "this row is late: a later one has already been run. --lateness {} would have held that one "
      "back for it{}; --late skip leaves late rows out",
      spell_lateness(std::max<std::uint64_t>(behind, 1), tick),
      input.sort ? "" : ", and --sort puts all rows in order first");
}

}  // namespace weir::io
