// The command's inputs: CSV and JSON Lines in any dialect and encoding, and the times in them.

#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "io/failure.hpp"
#include "io/read/reader.hpp"
#include "tests/fuzz/targets.hpp"

namespace weir::fuzz {
namespace {

using namespace std::chrono_literals;
using namespace io;

constexpr std::chrono::nanoseconds kTicks[] = {0ns, 1ns, 1us, 1ms, 1s};
constexpr DateOrder kOrders[] = {DateOrder::kUnknown, DateOrder::kDayFirst, DateOrder::kMonthFirst,
                                 DateOrder::kYearFirst, DateOrder::kSerial};

const Zone& zone_with_summer_time() {
  static const Zone zone("America/New_York");
  return zone;
}

/// The path of a file in memory, which holds this until the next call.
std::string file_of(std::string_view contents) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 &&
              pwrite(file, contents.data(), contents.size(), 0) == std::ssize(contents),
          "the input can be written");
  return "/proc/self/fd/" + std::to_string(file);
}

ReadOptions read_options(Choices& choices) {
  constexpr const char* kEncodings[] = {"", "", "UTF-16LE", "WINDOWS-1252"};
  const std::uint8_t flags = choices.byte();
  ReadOptions options{.tick = choices.one_of(kTicks),
                      .skip_bad_rows = (flags & 1) != 0,
                      .encoding = choices.one_of(kEncodings),
                      .thousands = (flags & 2) != 0,
                      .dates = choices.one_of(kOrders),
                      .growing = (flags & 8) != 0};
  if ((flags & 4) != 0) options.time_column = "none";
  if ((flags & 32) != 0)
    options.types = {{"x0", ColumnType::kInteger}, {"x1", ColumnType::kPercent}};
  if ((flags & 16) != 0) options.line_bytes = 100;
  if ((flags & 64) != 0) options.zone = zone_with_summer_time();
  if ((flags & 128) != 0) options.decimal = DecimalMark::kComma;
  return options;
}

/// A key, a number and a column that is copied. Any others are not read.
std::vector<std::vector<Use>> three_uses(const Schema& schema) {
  std::vector<std::vector<Use>> uses;
  for (const std::vector<Column>& port : schema.ports) {
    uses.push_back({{.key = true, .copied = true}, {.computed = true}, {.copied = true}});
    uses.back().resize(port.size());
  }
  return uses;
}

void check_block(const RowBlock& block) {
  const auto check_record = [&](Extent record) {
    require(std::size_t{record.offset} + record.size <= block.text.size(),
            "a record lies within its block");
    require(!block.place(record).empty(), "a record has a place");
  };
  for (const Rejected& rejected : block.rejected) check_record(rejected.record);
  for (const Stretch& stretch : block.stretches) {
    const PortRows& rows = block.ports.at(stretch.port);
    require(stretch.first + stretch.count <= rows.times.size(), "each row has a time");
    for (std::size_t row = stretch.first; row < stretch.first + stretch.count; ++row)
      check_record(rows.records.at(row));
    for (const ColumnRows& column : rows.columns) {
      for (const std::size_t size : {column.numbers.size(), column.integers.size(),
                                     column.texts.size(), column.present.size()}) {
        require(size == 0 || size == rows.times.size(), "each row has a cell in each column");
      }
      std::string copy;  // The sanitizer sees a view of what is gone.
      for (const std::string_view text : column.texts) copy = text;
    }
  }
}

}  // namespace

/// Five bytes of options, and then the file.
void csv(std::string_view input) {
  Choices choices(input);
  ReadOptions options = read_options(choices);
  const int consumer = choices.byte() % 4;
  options.depth = consumer == 3 ? Depth::kTimes : Depth::kValues;
  std::vector<Consumer::InputPort> ports{{PortType::kVectorNumber, 2}};
  if (consumer == 1) ports = {{PortType::kNumber}};
  if (consumer == 2) ports.push_back({PortType::kBoolean});
  const std::vector paths{file_of(choices.rest())};
  try {
    Reader reader = consumer == 3 ? Reader(paths, options)  //
                                  : Reader(paths, options, {ports, three_uses});
    for (RowBlock block; reader.next(block, io::kForever) == Reader::Status::kBlock;) {
      check_block(block);
    }
  } catch (const Failure& failure) {
    require(*failure.what() != '\0', "an error says why");
  }
}

/// Three bytes of options, and then one cell. A time that is read must be written so that it reads
/// back the same.
void dates(std::string_view input) {
  Choices choices(input);
  const std::chrono::nanoseconds tick = std::max(choices.one_of(kTicks), 1ns);
  const DateOrder order = choices.one_of(kOrders);
  const Zone zone = choices.byte() % 2 == 0 ? Zone() : zone_with_summer_time();
  const std::string_view cell = choices.rest();

  for (const TimeForm form :
       {TimeForm::kTicks, TimeForm::kSeconds, TimeForm::kDate, TimeForm::kClock}) {
    Time time = 0;
    if (TimeParser({form, tick, order}, zone).parse(cell, time) != nullptr) continue;
    require(time_form(cell).has_value(), "what is read as a time looks like one");

    std::array<char, TimeWriter::kMostBytes> buffer{};
    const std::string written(buffer.data(), TimeWriter({form, tick}).write(buffer.data(), time));
    // An offset or a rounding can carry a date out of the years of four digits, which are not read.
    if (form == TimeForm::kDate && (written[0] == '-' || written[4] != '-')) continue;
    Time again = 0;
    require(TimeParser({form, tick}, Zone()).parse(written, again) == nullptr && again == time,
            "a time reads back as it was written", written);
  }
}

}  // namespace weir::fuzz
