#include "tools/catalog/split_records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/failure.hpp"
#include "io/read/asides.hpp"
#include "io/read/fields.hpp"
#include "io/text/names.hpp"
#include "io/text/numbers.hpp"
#include "io/write/quoting.hpp"
#include "tools/catalog/json_records.hpp"
#include "weir/catalog.hpp"
#include "weir/tiles.hpp"

namespace weir::tools {
namespace {

class RecordSplitter {
 public:
  RecordSplitter(io::Input& input, const Split& split, const RecordSink& sink)
      : input_(input), split_(split), sink_(sink) {}

  void run() {
    if (!input_.has_rows()) return;
    const bool is_csv = input_.syntax().kind == io::Syntax::kCsv;
    if (is_csv) name_columns();
    if (split_.column) add_key({*split_.column});
    if (split_.tile_level) {
      add_key({"lat", "latitude"});
      add_key({"lon", "longitude", "lng", "long"});
    }
    FieldPicker picker(key_names_);
    for (io::Buffer text; input_.wait();) {
      first_line_ = input_.take(text);
      block_ = text.view();
      if (is_csv) {
        split_csv();
      } else {
        split_json(picker);
      }
    }
  }

 private:
  void name_columns() {
    const io::Syntax& syntax = input_.syntax();
    if (syntax.header.empty()) {
      throw io::run_failure(input_.name() +
                            " has no header, and records need names for their fields");
    }
    std::set<std::string> taken;
    for (std::string name : syntax.names) {
      if (name.empty()) name = fmt::format("column{}", labels_.size() + 1);
      if (!taken.insert(name).second) {
        throw io::run_failure(
            fmt::format("{} has several columns named {}", input_.name(), io::shown(name)));
      }
      labels_.push_back(io::json_text(name) + ':');
    }
  }

  /// Adds the first of these names that the input has.
  void add_key(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const auto field = io::find_field(input_, input_.syntax().names, name)) {
        key_names_.push_back(input_.syntax().names[*field]);
        key_fields_.push_back(*field);
        return;
      }
    }
    // The reader lists no names for records that look like messages.
    if (input_.syntax().kind != io::Syntax::kMessages) {
      throw io::no_such_column(io::ExitStatus::kUsage, input_, names[0]);
    }
    key_names_.push_back(names[0]);
  }

  void split_csv() {
    io::Buffer object;
    for (const auto rows = io::cursor(input_.syntax(), block_);
         const io::Record* row = rows->next();) {
      record_ = row->text;
      if (io::repeats_header(input_.syntax(), *row)) continue;
      if (!row->fault.empty()) refuse(row->fault);
      if (row->cells.size() != labels_.size()) {
        refuse(fmt::format("the row has {}, but the header has {}",
                           io::counted(row->cells.size(), "cell"), labels_.size()));
      }
      object.clear();
      for (std::size_t i = 0; i < labels_.size(); ++i) {
        if (row->cells[i].text.empty()) continue;
        object.append(object.empty() ? '{' : ',');
        object.append(labels_[i]);
        io::append_json_text(object, row->cells[i].text);
      }
      object.append('}');
      Keys keys;
      for (std::size_t i = 0; i < key_fields_.size(); ++i)
        keys[i] = row->cells[key_fields_[i]].text;
      sink_(partition_of(keys), object.view());
    }
  }

  void split_json(FieldPicker& picker) {
    for (std::string_view rest = block_; !rest.empty();) {
      record_ = take_line(rest);
      if (record_.empty()) continue;
      if (const std::string fault = picker.read(record_); !fault.empty()) refuse(fault);
      Keys keys;
      for (std::size_t i = 0; i < key_names_.size(); ++i) {
        const JsonValue& value = picker.values()[i];
        if (value.type == io::Cell::kNested)
          refuse(io::shown(key_names_[i]) + " is an array or an object");
        keys[i] = value.text;
      }
      sink_(partition_of(keys), record_);
    }
  }

  /// The column's value, or the latitude and the longitude.
  using Keys = std::array<std::string_view, 2>;

  [[nodiscard]] std::string partition_of(const Keys& keys) const {
    for (std::size_t i = 0; i < key_names_.size(); ++i) {
      if (keys[i].empty())
        refuse(io::shown(key_names_[i]) + " is missing, and it places the record");
    }
    if (split_.tile_level) {
      const double latitude = degrees(keys, 0, 90);
      return std::to_string(tile_id(latitude, degrees(keys, 1, 180), *split_.tile_level));
    }
    if (keys[0].size() > Catalog::kMaxNameBytes) {
      refuse(fmt::format("{} is longer than the {} bytes that a partition's name may have",
                         io::shown(key_names_[0]), Catalog::kMaxNameBytes));
    }
    return split_.column ? std::string(keys[0]) : "all";
  }

  /// Degrees have no thousands, so a comma is a decimal mark.
  [[nodiscard]] double degrees(const Keys& keys, std::size_t index, double bound) const {
    std::string text(io::trimmed(keys[index]));
    std::ranges::replace(text, ',', '.');
    double value = 0;
    if (!io::parse_number(text, value) || !(value >= -bound && value <= bound)) {
      refuse(fmt::format("{} is {}, not a number of degrees from {} to {}",
                         io::shown(key_names_[index]), io::shown(keys[index]), -bound, bound));
    }
    return value;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    const auto offset = static_cast<std::size_t>(record_.data() - block_.data());
    const std::uint64_t line = first_line_ + io::count_line_ends(block_.substr(0, offset));
    throw io::run_failure(fmt::format("{}, line {}: {}", input_.name(), line, cause));
  }

  io::Input& input_;
  const Split& split_;
  const RecordSink& sink_;
  std::vector<std::string> labels_;  ///< `"name":` for each column of CSV.
  std::vector<std::string> key_names_;
  std::vector<std::size_t> key_fields_;

  std::uint64_t first_line_ = 0;
  std::string_view block_;
  std::string_view record_;
};

}  // namespace

void split_records(io::Input& input, const Split& split, const RecordSink& sink) {
  RecordSplitter(input, split, sink).run();
}

}  // namespace weir::tools
