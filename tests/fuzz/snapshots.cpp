// Snapshots whose checksums are right. The input says how to forge one from a sound one: first
// value by value, so that the lengths still fit, and then byte by byte. The forgery must be refused
// whole, or be safe to show, to run and to store again.

#include <bit>
#include <limits>
#include <optional>
#include <vector>

#include "operators/stored/describe.hpp"
#include "operators/stored/manifest.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"
#include "support/read_file.hpp"
#include "tests/fixtures/every_state.hpp"
#include "tests/fuzz/targets.hpp"

namespace weir::fuzz {
namespace {

constexpr Time kRowsStored = 24;

void push_rows(Engine& engine, Time from, Time to) {
  test::fixture_rows(from, to,
                     [&](Port port, Time time, const auto& row) { engine.push(port, time, row); });
}

/// A program for each KeyedPipeline of the fixture, and one with no keys.
std::vector<std::string> programs_with_state() {
  test::register_fixture_operator();
  const Json whole =
      parse_json(read_file(test::kEveryStatePath, kLimits.program_bytes), kLimits, "the fixture");
  std::vector<std::string> programs;
  for (auto output = whole["output"].begin(); output != whole["output"].end(); ++output) {
    const auto is_kept = [&](const Json& id) {
      return id == "in" || id == "price" || id == output.key();
    };
    Json program{{"entryOperator", "in"}};
    program["output"][output.key()] = *output;
    for (const Json& op : whole["operators"]) {
      if (is_kept(op["id"])) program["operators"].push_back(op);
    }
    for (const Json& connection : whole["connections"]) {
      if (is_kept(connection["to"])) program["connections"].push_back(connection);
    }
    programs.push_back(program.dump());
  }
  return programs;
}

struct Specimen {
  explicit Specimen(const std::string& json)
      : engine(Program::parse(json, kLimits), test::trades_and_quotes()) {
    push_rows(engine, 0, kRowsStored);
    sound = engine.collect();
  }

  Engine engine;
  std::string sound;
};

class Forger {
 public:
  explicit Forger(Choices& choices) : choices_(choices) {}

  std::string forge(std::string_view sound) {
    // Chosen first, so that these choices do not move when the others do.
    const bool damages_manifest = choices_.byte() % 8 == 1;
    const bool damages_records = choices_.byte() % 8 == 1;
    const std::uint64_t place = choices_.bytes(2);
    const std::uint8_t byte = choices_.byte();

    RecordReader in(sound);
    Manifest manifest = Manifest::read(in);
    std::string chunks;
    for (ChunkInfo& chunk : manifest.chunks) {
      std::string records = keys(*manifest.layout.parts[chunk.part], in.bytes(chunk.bytes));
      if (damages_records) records[place % records.size()] = static_cast<char>(byte);
      chunk = ChunkInfo::of({chunk.part, records}, chunk.id, chunk.run);
      chunks += records;
    }
    for (const auto& part : manifest.layout.parts) {
      if (part->is_detached()) continue;
      RecordWriter out;
      record(*part, part->fields, manifest.values[part->index], out);
      manifest.values[part->index] = out.view();
    }
    InputTimes& times = manifest.inlets.front().times;
    for (Time& time : times.last) time = cell(time);
    for (Time* time : {&times.highest, &times.floor, &times.horizon}) *time = cell(*time);
    times.advances_due = cell(static_cast<std::int64_t>(times.advances_due));

    RecordWriter out;
    manifest.write(out);
    std::string head(out.view());
    if (damages_manifest) damage(head, place, byte);
    return head + chunks;
  }

 private:
  static void damage(std::string& manifest, std::uint64_t place, std::uint8_t byte) {
    constexpr std::size_t kBeforeBody = 13;  // The magic, the format and the block's length.
    const std::size_t size = manifest.size() - kBeforeBody - sizeof(std::uint64_t);
    manifest[kBeforeBody + place % size] = static_cast<char>(byte);
    RecordWriter checksum;
    checksum.cell(to_cell(hash_bytes(std::string_view(manifest).substr(kBeforeBody, size))));
    manifest.replace(kBeforeBody + size, checksum.size(), checksum.view());
  }

  /// Most values of a byte leave things as they are.
  int change() { return choices_.byte() % 16; }

  std::int64_t cell(std::int64_t sound) {
    using Doubles = std::numeric_limits<double>;
    static constexpr std::int64_t kIntegers[] = {0, 1, -1, 2001, 1LL << 32, INT64_MAX, INT64_MIN};
    static constexpr double kNumbers[] = {1, -1, 1e300, Doubles::infinity(), Doubles::quiet_NaN()};
    switch (change()) {
      case 1:
        return static_cast<std::int64_t>(choices_.bytes(8));
      case 2:
        return choices_.one_of(kIntegers);
      case 3:
        return std::bit_cast<std::int64_t>(choices_.one_of(kNumbers));
      case 4:
        return sound ^ choices_.byte();
      default:
        return sound;
    }
  }

  /// Any of the items may be left out or repeated. Returns how many there are then.
  std::size_t items(const Part& part, const Field& list, std::size_t count, RecordReader& in,
                    RecordWriter& out) {
    std::size_t written = 0;
    for (; count > 0; --count) {
      const int way = change();
      const int copies = way == 5 ? 0 : way == 6 && list.type == FieldType::kList ? 2 : 1;
      const RecordReader start = in;
      for (int copy = 0; copy < std::max(copies, 1); ++copy) {
        in = start;
        RecordWriter unused;
        for (const Field& each : list.fields) field(part, each, in, copies == 0 ? unused : out);
      }
      written += copies;
    }
    return written;
  }

  void field(const Part& part, const Field& field, RecordReader& in, RecordWriter& out) {
    RecordWriter list;
    switch (field.type) {
      case FieldType::kNumber:
      case FieldType::kInteger:
        return out.integer(cell(in.integer()));
      case FieldType::kText: {
        const std::string_view text = in.text();
        return out.text(change() == 1 ? std::string(choices_.byte() % 32, 'A') : text);
      }
      case FieldType::kFlag:
        return out.flag(in.flag() != (change() == 1));
      case FieldType::kList:
      case FieldType::kOptional:  // Its flag is a count of 0 or 1.
        out.count(items(part, field, in.count(), in, list));
        return out.bytes(list.view());
      case FieldType::kSlot:
        for (const auto& inner : part.inner)
          out.block([&] { record(*inner, inner->fields, in.block(), out); });
    }
  }

  void record(const Part& part, const std::vector<Field>& fields, std::string_view sound,
              RecordWriter& out) {
    RecordReader in(sound);
    for (const Field& each : fields) field(part, each, in, out);
  }

  std::string keys(const Part& part, std::string_view sound) {
    RecordWriter out;
    for (RecordReader in(sound); !in.done();) {
      out.block([&] { record(part, part.key, in.block(), out); });
      const std::string_view fields = in.block();
      out.block([&] {
        if (change() != 5) record(part, part.fields, fields, out);
      });
    }
    return std::string(out.view());
  }

  Choices& choices_;
};

/// As `weir state show` does.
void show(std::string_view snapshot) {
  try {
    RecordReader in(snapshot);
    const Manifest manifest = Manifest::read(in);
    describe_manifest(manifest);
    for (const ChunkInfo& chunk : manifest.chunks) {
      RecordReader records(in.bytes(chunk.bytes));
      records.block();
      describe_record(*manifest.layout.parts[chunk.part], records.block());
    }
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kDamaged, "damage is called damage", error.what());
  }
}

}  // namespace

void snapshots(std::string_view input) {
  static const std::vector<std::string> programs = programs_with_state();
  static std::vector<std::optional<Specimen>> specimens(programs.size());
  Choices choices(input);
  const std::size_t index = choices.byte() % programs.size();
  if (!specimens[index]) specimens[index].emplace(programs[index]);
  auto& [engine, sound] = *specimens[index];

  const OnChange on_change = choices.byte() % 2 == 0 ? OnChange::kRefuse : OnChange::kStartAfresh;
  const std::string forgery = Forger(choices).forge(sound);
  show(forgery);
  try {
    engine.restore(forgery, on_change);
  } catch (const Error& error) {
    return require(forgery != sound, "a sound snapshot is restored", error.what());
  }
  try {
    push_rows(engine, kRowsStored, kRowsStored + 12);
    engine.finish();
    show(engine.collect());
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kLimit || error.code() == ErrorCode::kData,
            "restored state runs", error.what());
  }
}

}  // namespace weir::fuzz
