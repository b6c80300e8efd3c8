#include "tools/catalog/change_counter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <tuple>

#include "io/failure.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "io/write/quoting.hpp"
#include "tools/catalog/id_index.hpp"
#include "tools/catalog/json_records.hpp"
#include "tools/catalog/tiling.hpp"

namespace weir::tools {
namespace {

constexpr std::string_view kCounterField = "counter";
constexpr std::string_view kCounterFingerprint = "changes 1";
/// If so many records lose a field at once and none keeps it, that is no chance.
constexpr std::size_t kManyLosses = 10;

struct Tally {
  JsonValue id;
  std::vector<JsonValue> values;  ///< Of the watched fields.
  std::int64_t counter = 0;
  std::size_t line = 0;
};

/// In id order.
using Tallies = std::vector<Tally>;

/// Numbers by value, then strings by their bytes.
bool id_before(const Tally& a, const Tally& b) {
  if (a.id.type != b.id.type) return a.id.type < b.id.type;
  if (a.id.type == io::Cell::kString) return a.id.text < b.id.text;
  const auto rank = [](const std::string& text) {
    double value = 0;
    const bool ordered = io::parse_number(text, value) && !std::isnan(value);
    return std::tuple(ordered ? value : 0, std::string_view(text));
  };
  return rank(a.id.text) < rank(b.id.text);
}

IdIndex::Hashes hashes_of(const Tallies& tallies) {
  IdIndex::Hashes hashes;
  hashes.reserve(tallies.size());
  for (const Tally& tally : tallies) hashes.push_back(IdIndex::hash(tally.id.text));
  return hashes;
}

const Tally* find_id(const Tallies& tallies, const Tally& wanted) {
  const auto found = std::ranges::lower_bound(tallies, wanted, id_before);
  return found != tallies.end() && found->id == wanted.id ? &*found : nullptr;
}

/// Field names, which cannot hold a zero byte, each after one.
std::string fingerprint_of(const WatchedFields& fields) {
  std::string text = std::string(kCounterFingerprint) + '\0' + fields.id;
  for (const std::string& name : fields.watched) text += '\0' + name;
  return text;
}

std::optional<WatchedFields> fields_in(std::string_view fingerprint) {
  if (!fingerprint.starts_with(std::string(kCounterFingerprint) + '\0')) return std::nullopt;
  std::vector<std::string> names;
  for (const char letter : fingerprint.substr(kCounterFingerprint.size())) {
    if (letter == '\0') {
      names.emplace_back();
    } else {
      names.back() += letter;
    }
  }
  return WatchedFields{names.front(), {names.begin() + 1, names.end()}};
}

/// Besides the counts it keeps a layer of unknowns. When a field is newly watched, a record that is
/// not in the input then has no value for it yet, which is not the same as an absent one: the first
/// value that it returns with is stored without counting.
class ChangeCounter {
 public:
  ChangeCounter(JobInput input, const WatchedFields& fields)
      : input_(std::move(input)),
        layer_(input_.layers.at(0)),
        unknowns_layer_(counter_layers(layer_).back()),
        fields_(fields),
        newly_watched_(fields.watched.size()),
        seen_(fields.watched.size()),
        losses_(fields.watched.size()),
        ids_(layer_) {
    names_.push_back(fields.id);
    names_.insert(names_.end(), fields.watched.begin(), fields.watched.end());
    for (const std::string& name : names_) {
      if (name == kCounterField)
        throw io::usage_failure("the name 'counter' is taken by the count");
      if (std::ranges::count(names_, name) > 1) {
        throw io::usage_failure(io::shown(name) + " is named twice in --id and --watch");
      }
    }
  }

  CounterResult run(const Catalog& output, JobOptions options) {
    options.fingerprint = fingerprint_of(fields_);
    options.converges = true;
    options.full = options.full || !ids_.is_in(output.latest());
    std::optional<Job> job;
    options.before_commit = [&](Commit& commit) {
      const CatalogVersion& input = job->input(input_.name);
      ids_.update(job->feedback(), commit,
                  [&](const std::string& partition) { return hashes_of(read(input, partition)); });
      refuse_ids_in_two_partitions(input);
      refuse_absent_fields(input);
    };
    job.emplace(std::vector{input_},
                JobOutput{output, counter_layers(layer_), counter_layers(layer_)}, options);

    const CatalogVersion& source = job->input(input_.name);
    require_same_tiling(source, job->feedback(), layer_);
    if (const auto split = source.partitioning(layer_)) job->set_partitioning(layer_, *split);
    if (const auto before = fields_in(job->previous_fingerprint().value_or(""))) compare(*before);

    CounterResult result{job->run(compiler())};
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      if (seen_[i]) continue;
      if (losses_[i] > 0) {
        result.vanished.push_back(fields_.watched[i]);
      } else if (result.full && has_records_) {
        result.never_seen.push_back(fields_.watched[i]);
      }
    }
    return result;
  }

 private:
  using Compiler = DirectManyToMany<Tallies>;

  void compare(const WatchedFields& before) {
    if (!io::same_name(before.id, fields_.id)) {
      throw io::usage_failure(fmt::format("the counts so far are by --id {}, not {}",
                                          io::shown(before.id), io::shown(fields_.id)));
    }
    for (std::size_t i = 0; i < newly_watched_.size(); ++i) {
      const std::string& name = fields_.watched[i];
      // As FieldPicker reads what is stored: by another spelling, unless that is watched itself.
      newly_watched_[i] = std::ranges::none_of(before.watched, [&](const std::string& old) {
        return old == name || (io::same_name(old, name) && std::ranges::count(names_, old) == 0);
      });
    }
  }

  Compiler compiler() {
    const auto outputs_of = [this](const InputKey& key) {
      return std::vector<OutputKey>{{layer_, key.partition}, {unknowns_layer_, key.partition}};
    };
    const auto inputs_of = [this](const OutputKey& key) {
      return std::vector<InputKey>{{InputRole::kInput, input_.name, layer_, key.partition},
                                   {InputRole::kFeedback, "", layer_, key.partition},
                                   {InputRole::kFeedback, "", unknowns_layer_, key.partition}};
    };
    const auto compile_in = [this](const InputKey& key, const std::string& payload) {
      Tallies tallies = parse(key, payload);
      if (key.role == InputRole::kInput) take_note(key.partition, tallies);
      return tallies;
    };
    const auto compile_out = [this](const OutputKey& key, Compiler::Inputs inputs) {
      const Tallies none;
      Partition partition{&none, &none, &none};
      for (const auto& [input, tallies] : inputs) {
        if (input.role == InputRole::kInput) {
          partition.now = &tallies;
        } else {
          (input.layer == layer_ ? partition.stored : partition.unknown) = &tallies;
        }
      }
      const io::Buffer text = key.layer == layer_ ? counts(partition) : unknowns(partition);
      return text.empty() ? Payload() : std::string(text.view());
    };
    return {{outputs_of, inputs_of}, compile_in, compile_out};
  }

  [[nodiscard]] Tallies parse(const InputKey& key, std::string_view payload) const {
    const bool has_counter = key.role == InputRole::kFeedback && key.layer == layer_;
    const auto refuse = [&](std::size_t line, const std::string& cause) {
      return io::run_failure(fmt::format("{}, layer {}, partition {}, line {}: {}",
                                         key.role == InputRole::kInput ? input_.name : "the output",
                                         io::shown(key.layer), io::shown(key.partition), line,
                                         cause));
    };
    std::vector<std::string> names = names_;
    if (has_counter) names.emplace_back(kCounterField);
    FieldPicker picker(std::move(names));
    io::Buffer text;
    text.append(payload.substr(payload.starts_with("\xEF\xBB\xBF") ? 3 : 0));

    Tallies tallies;
    std::size_t line = 0;
    for (std::string_view rest = text.view(); !rest.empty();) {
      ++line;
      const std::string_view record = take_line(rest);
      if (record.empty()) continue;
      if (const std::string fault = picker.read(record); !fault.empty()) throw refuse(line, fault);
      const auto values = std::make_move_iterator(picker.values().begin());
      Tally& tally =
          tallies.emplace_back(Tally{*values, {values + 1, values + std::ssize(names_)}});
      tally.line = line;
      if (tally.id.text.empty() || tally.id.type == io::Cell::kNested) {
        throw refuse(line, fmt::format("the id is missing: {} has no string or number {}",
                                       io::shown(record), io::shown(fields_.id)));
      }
      if (has_counter && !read_counter(picker.values().back(), tally.counter)) {
        throw refuse(line, "the record has no counter; is this the right output catalog?");
      }
    }

    std::ranges::sort(tallies, id_before);
    const auto twice = std::ranges::adjacent_find(
        tallies, [](const Tally& a, const Tally& b) { return a.id == b.id; });
    if (twice != tallies.end()) {
      const auto [first, second] = std::minmax(twice[0].line, twice[1].line);
      throw refuse(second, fmt::format("the id {} is repeated from line {}",
                                       io::shown(twice->id.text), first));
    }
    return tallies;
  }

  static bool read_counter(const JsonValue& value, std::int64_t& counter) {
    return io::parse_integer(value.text, counter) && counter >= 0 && counter < INT64_MAX;
  }

  struct Partition {
    const Tallies* now;
    const Tallies* stored;
    const Tallies* unknown;  ///< A field that is present here is unknown.
  };

  [[nodiscard]] bool is_unknown(const Tally* unknown, std::size_t field) const {
    return newly_watched_[field] || (unknown != nullptr && !unknown->values[field].absent());
  }

  [[nodiscard]] io::Buffer counts(const Partition& partition) {
    io::Buffer text;
    auto stored = partition.stored->begin();
    const auto end = partition.stored->end();
    for (const Tally& now : *partition.now) {
      for (; stored != end && id_before(*stored, now); ++stored) {
        write(text, *stored, stored->counter);
      }
      if (stored == end || stored->id != now.id) {
        write(text, now, 0);
        continue;
      }
      const Tally* const unknown = find_id(*partition.unknown, now);
      bool changed = false;
      for (std::size_t i = 0; i < now.values.size(); ++i) {
        if (now.values[i] == stored->values[i] || is_unknown(unknown, i)) continue;
        changed = true;
        if (now.values[i].absent()) note_loss(i);
      }
      write(text, now, stored->counter + (changed ? 1 : 0));
      ++stored;
    }
    for (; stored != end; ++stored) write(text, *stored, stored->counter);
    return text;
  }

  [[nodiscard]] io::Buffer unknowns(const Partition& partition) const {
    io::Buffer text;
    const bool none_new = std::ranges::count(newly_watched_, true) == 0;
    if (none_new && partition.unknown->empty()) return text;
    for (const Tally& stored : *partition.stored) {
      if (find_id(*partition.now, stored) != nullptr) continue;
      const Tally* const unknown = find_id(*partition.unknown, stored);
      Tally marks{stored.id, std::vector<JsonValue>(stored.values.size())};
      bool any = false;
      for (std::size_t i = 0; i < marks.values.size(); ++i) {
        if (!is_unknown(unknown, i)) continue;
        marks.values[i] = {io::Cell::kBoolean, "true"};
        any = true;
      }
      if (any) write(text, marks, std::nullopt);
    }
    return text;
  }

  void write(io::Buffer& text, const Tally& tally, std::optional<std::int64_t> counter) const {
    const auto field = [&](char before, std::string_view name, const JsonValue& value) {
      if (value.absent()) return;
      text.append(before);
      io::append_json_text(text, name);
      text.append(':');
      append_json_value(text, value);
    };
    field('{', fields_.id, tally.id);
    for (std::size_t i = 0; i < tally.values.size(); ++i) {
      field(',', fields_.watched[i], tally.values[i]);
    }
    if (counter) field(',', kCounterField, {io::Cell::kPlain, std::to_string(*counter)});
    text.append("}\n");
  }

  void take_note(const std::string& partition, const Tallies& tallies) {
    const IdIndex::Hashes hashes = hashes_of(tallies);
    const std::scoped_lock lock(notes_mutex_);
    ids_.add(partition, hashes);
    note_fields(tallies);
  }

  void note_fields(const Tallies& tallies) {
    has_records_ = has_records_ || !tallies.empty();
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      const auto has_it = [i](const Tally& tally) { return !tally.values[i].absent(); };
      seen_[i] = seen_[i] || std::ranges::any_of(tallies, has_it);
    }
  }

  void note_loss(std::size_t field) {
    const std::scoped_lock lock(notes_mutex_);
    ++losses_[field];
  }

  [[nodiscard]] Tallies read(const CatalogVersion& source, const std::string& partition) const {
    return parse({InputRole::kInput, input_.name, layer_, partition},
                 source.get(layer_, partition).value_or(""));
  }

  /// A misspelt --watch would drop what is stored, and a renamed column would raise every counter.
  void refuse_absent_fields(const CatalogVersion& source) {
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      if (losses_[i] > 0 && !seen_[i]) look_for_field(source, i);
      if (seen_[i] || fields_.allow_absent) continue;
      if (!newly_watched_[i] && losses_[i] < kManyLosses) continue;
      const std::string cause =
          newly_watched_[i] ? "which is newly watched; is it misspelt?"
                            : fmt::format("which would count as a change in {}; was it renamed?",
                                          io::counted(losses_[i], "record"));
      throw io::run_failure(fmt::format(
          "{}, version {}: no record has {}, {} Nothing was committed (--allow-absent goes on)",
          input_.name, source.info().number, io::shown(fields_.watched[i]), cause));
    }
  }

  /// The partitions that did not change may have it.
  void look_for_field(const CatalogVersion& source, std::size_t field) {
    for (const PartitionInfo& partition : source.partitions(layer_)) {
      note_fields(read(source, partition.name));
      if (seen_[field]) return;
    }
  }

  /// Equal hashes only show where to look.
  void refuse_ids_in_two_partitions(const CatalogVersion& source) const {
    for (const auto& [first, second] : ids_.suspects()) {
      const Tallies others = read(source, second);
      for (const Tally& tally : read(source, first)) {
        if (find_id(others, tally) == nullptr) continue;
        throw io::run_failure(fmt::format(
            "{}, layer {}: the id {} is repeated, in partitions {} and {}", input_.name,
            io::shown(layer_), io::shown(tally.id.text), io::shown(first), io::shown(second)));
      }
    }
  }

  JobInput input_;
  std::string layer_;
  std::string unknowns_layer_;
  WatchedFields fields_;
  std::vector<std::string> names_;  ///< The id, then the watched fields.
  std::vector<bool> newly_watched_;

  /// What the input partitions of this run held.
  std::mutex notes_mutex_;
  std::vector<bool> seen_;
  std::vector<std::size_t> losses_;  ///< How many records had each field, and now lack it.
  bool has_records_ = false;
  IdIndex ids_;
};

}  // namespace

std::vector<std::string> counter_layers(const std::string& layer) {
  return {layer, "weir.unknowns/" + layer};
}

CounterResult count_changes(const JobInput& input, const Catalog& output,
                            const WatchedFields& fields, JobOptions options) {
  return ChangeCounter(input, fields).run(output, std::move(options));
}

}  // namespace weir::tools
