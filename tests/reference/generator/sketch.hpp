#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/reference/generator/random.hpp"
#include "tests/reference/generator/scenario.hpp"
#include "tests/reference/json.hpp"
#include "weir/schema.hpp"

namespace reference {

// Bounds on the relative difference between the library's result and the interpreter's.
inline constexpr double kRoundingError = 0x1p-52;
inline constexpr double kFunctionError = 2 * kRoundingError;  // Each is within an ulp of the truth.
inline constexpr double kDeviationError = 1e-9;

/// A bit for each column of the program's inputs.
using InputColumns = std::uint32_t;

/// What is known of the values in one column of a stream.
struct Column {
  weir::Kind kind = weir::Kind::kNumber;  ///< kInt64 only for ids that a double cannot hold.
  double error = 0;
  bool repeats = false;        ///< It has few values, and so makes a good key.
  bool small_integer = false;  ///< Or not finite: short sums of it are exact in any order.
  bool small_int64 = false;    ///< Fit for arithmetic, but not to share a port with numbers.
  InputColumns depends_on = 0;
  InputColumns plain_copy_of = 0;
  std::string name;  ///< Empty unless it is beyond doubt.
};

/// What an operator asks of a column. Each asks less than the one before, but for kKey.
enum class Need { kExact, kNumber, kAny, kKey };

using Source = std::pair<std::string, std::size_t>;  ///< An operator and its output port.

/// Something that an input can be connected to.
struct Stream {
  std::vector<Source> sources;  ///< Several make a fan-in.
  weir::PortType type = weir::PortType::kNumber;
  std::vector<Column> columns{{}};
  /// Streams with one number here are likely to match. Only a guide: it may be wrong.
  std::size_t clock = 0;
  bool ordered = true;  ///< Time never goes backwards.
  bool bursts = false;  ///< It, or a stream before it, can carry several messages in a step.

  Column& column() { return columns.front(); }
  const Column& column() const { return columns.front(); }
};

/// What all the graphs of one program share.
struct Draft {
  Random random;
  Profile profile;
  bool errors_are_bounded = true;
  Time first_time = 0;
  Json prototypes = Json::object();
  std::size_t names = 0;
  /// False once the program holds something for which a missing value's effect is left open.
  bool allows_missing = true;
  InputColumns plain_keys = 0;
  InputColumns keys_depend_on = 0;

  std::size_t fresh_number() { return ++names; }
};

const char* type_name(weir::PortType type);
Json type_names(const std::vector<Stream>& streams);
std::string output_name(std::size_t port);

/// One graph while it is drawn: its operators, and the streams that the next one may read.
class Sketch {
 public:
  /// Starts with an Input that carries `inputs`. The first has an exact number in it.
  Sketch(Draft& draft, const std::vector<Stream>& inputs, std::size_t depth);

  Draft& draft() { return draft_; }
  Random& random() { return draft_.random; }
  /// How many composites and prototypes are around it.
  std::size_t depth() const { return depth_; }

  // Each finds a stream, most often one on the clock of `beside`, or adds operators to make one.
  Stream number(Need need = Need::kExact, const Stream* beside = nullptr);
  Stream boolean(const Stream* beside = nullptr);
  Stream vector(Need need = Need::kExact, const Stream* beside = nullptr);
  Stream any(const Stream* beside = nullptr);
  std::vector<Stream> numbers(std::size_t count, Need need = Need::kExact);
  std::vector<Stream> booleans(std::size_t count, const Stream* beside = nullptr);

  bool fits(const Column& column, Need need) const;
  /// One column of the stream that fits. There must be one.
  std::size_t choose_column(const Stream& stream, Need need);

  /// Adds an operator; without a type, a prototype's instance. Returns its o1 as an exact number on
  /// its inputs' clock, for the caller to correct.
  Stream& add(const std::string& type, Json fields, const std::vector<Stream>& inputs,
              const std::vector<Stream>& controls = {});
  /// Adds an Input or Output, and returns what leaves it.
  std::vector<Stream> pass(const char* type, const std::vector<Stream>& inputs);
  Stream& extract(const Stream& from, std::size_t index);
  Stream& compose(const std::vector<Stream>& parts);
  /// Makes a stream available to later operators.
  Stream& offer(const Stream& stream) { return pool_.emplace_back(stream); }
  void connect(const Stream& from, const std::string& id, const std::string& port);

  /// Hides all streams but the newest from later operators, until show() gets the result.
  std::size_t hide_older() { return std::exchange(visible_from_, pool_.size() - 1); }
  void show(std::size_t mark) { visible_from_ = mark; }

  /// The streams that nothing reads, newest first.
  std::vector<Stream> loose_ends() const;
  /// The stream as one port of one operator, behind an Output if need be.
  Stream as_port(const Stream& stream);

  /// Writes "operators" and "connections" into `graph`, and returns the entry's id. If the Input is
  /// optional and feeds just one operator, that may become the entry instead.
  std::string finish(Json& graph, bool input_is_optional);

 private:
  const Stream* find(weir::PortType type, Need need, const Stream* beside);
  bool is_read(const Stream& stream) const { return read_.contains(stream.sources.front()); }
  std::string add_operator(const std::string& type, Json fields, const std::vector<Stream>& inputs);
  std::string try_without_input();

  Draft& draft_;
  std::size_t depth_;
  std::vector<Json> operators_;
  std::vector<Json> connections_;
  std::deque<Stream> pool_;
  std::size_t visible_from_ = 0;
  std::set<Source> read_;
};

/// Gives `to` the type and columns of `from`, as copies that are no longer plain.
Stream& carry(const Stream& from, Stream& to);
/// The same, but they keep their names.
Stream& carry_named(const Stream& from, Stream& to);
/// Whether each column has a name, and one of its own.
bool has_names(const Stream& stream);

}  // namespace reference
