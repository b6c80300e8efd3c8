#include "tests/io/formats/reading.hpp"

#include <fmt/core.h>

#include "io/failure.hpp"
#include "tests/scratch.hpp"

namespace weir::io {
namespace {

std::string describe_cell(const ColumnRows& column, std::size_t row) {
  if (!column.present.empty() && column.present[row] == 0) return "?";
  if (!column.numbers.empty()) return fmt::format("{}", column.numbers[row]);
  if (!column.integers.empty()) return fmt::format("#{}", column.integers[row]);
  return column.texts.empty() ? "_" : fmt::format("'{}'", column.texts[row]);
}

std::string describe(const RowBlock& block) {
  std::string text;
  for (const Stretch& stretch : block.stretches) {
    const PortRows& rows = block.ports[stretch.port];
    for (std::size_t row = stretch.first; row < stretch.first + stretch.count; ++row) {
      text += fmt::format("{}{}", std::string(stretch.port, '>'), rows.times[row]);
      for (const ColumnRows& column : rows.columns) text += ' ' + describe_cell(column, row);
      text += ';';
    }
  }
  for (const Rejected& rejected : block.rejected) {
    text += fmt::format("skipped {};",
                        block.text.view().substr(rejected.record.offset, rejected.record.size));
  }
  return text;
}

}  // namespace

std::string read_all(const std::vector<std::string>& files, const Setup& setup) {
  const test::Scratch scratch;
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const std::string& file : files)
    paths.push_back(scratch.write(std::to_string(paths.size() + 1), file));
  std::string text = read_paths(paths, setup);
  const std::size_t folder = text.find('!' + scratch.folder());
  return folder == std::string::npos ? text : text.erase(folder + 1, scratch.folder().size() + 1);
}

std::string read_paths(const std::vector<std::string>& paths, const Setup& setup) {
  const auto uses = [&](const Schema& schema) {
    std::vector<std::vector<Use>> all(schema.ports.size(), setup.uses);
    for (std::size_t port = 0; port < all.size(); ++port)
      all[port].resize(schema.ports[port].size());
    return all;
  };

  std::string text;
  try {
    ReadOptions options = setup.options;
    Reader reader(paths, options, {setup.ports, uses});
    for (RowBlock block; reader.next(block, kForever) == Reader::Status::kBlock;) {
      text += describe(block);
    }
  } catch (const Failure& failure) {
    (text += '!') += failure.what();
  }
  return text;
}

std::string read(const std::string& file, const Setup& setup) { return read_all({file}, setup); }

std::string many(std::string_view line) {
  std::string text;
  while (text.size() < 2 * Input::kBlockBytes) text += line;
  return text;
}

}  // namespace weir::io
