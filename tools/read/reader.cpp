#include "tools/read/reader.hpp"

#include <utility>

#include "tools/io/signals.hpp"
#include "tools/read/history.hpp"

namespace weir::tools {
namespace {

ReadOptions for_one_port(ReadOptions options) {
  options.port = 0;
  options.widths = {{0, 1}};  // Or messages would be searched for their width.
  return options;
}

Consumer consumer_of_nothing() {
  return {{Consumer::InputPort{}}, [](const Schema& schema) {
            return std::vector(1, std::vector<Use>(schema.ports[0].size()));
          }};
}

}  // namespace

Reader::Reader(std::vector<std::string> paths, ReadOptions options, const Consumer& consumer)
    : paths_(std::move(paths)),
      options_(std::move(options)),
      bare_value_(bare_value_kind(consumer, options_)) {
  if (paths_.empty()) paths_.emplace_back("-");
  total_bytes_ = total_size(paths_);
  do {
    open_next();
  } while (!input_->has_rows() && opened_ < paths_.size() && !interrupted());
  if (options_.history != nullptr && !options_.history->layouts().empty()) {
    layout_ = options_.history->layouts()[0];
  } else if (options_.depth != Depth::kRecords) {
    layout_ = settle(*input_, std::span(paths_).subspan(opened_ - 1), options_, consumer);
  }
  if (options_.depth != Depth::kValues) layout_.ports = {PortLayout{}};
  bind_input();
}

Reader::Reader(std::vector<std::string> paths, ReadOptions options)
    : Reader(std::move(paths), for_one_port(std::move(options)), consumer_of_nothing()) {}

void Reader::bind_input() {
  Binding binding = bind(*input_, layout_, options_);
  layout_.time.dates = binding.layout.time.dates;  // For a later input that leaves it in doubt.
  if (options_.history != nullptr && input_->has_rows()) {
    options_.history->enter(input_, binding);
    options_.history->settled({layout_});
  }
  binding_ = std::make_shared<const Binding>(std::move(binding));
}

void Reader::open_next() {
  if (options_.history != nullptr && input_) options_.history->leave(*input_);
  input_ = std::make_unique<Input>(paths_[opened_++], options_, bare_value_);
}

bool Reader::wait(std::chrono::milliseconds patience) {
  while (!input_->has_rows() || !input_->wait(patience)) {
    if (opened_ == paths_.size() || interrupted()) return false;
    open_next();
    bind_input();
  }
  return true;
}

bool Reader::take(Block& block) {
  block.binding = binding_;
  block.first_line = input_->take(block.text);
  block.stored_bytes = input_->take_stored_bytes();
  return block.first_line != 0;
}

}  // namespace weir::tools
