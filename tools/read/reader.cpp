#include "tools/read/reader.hpp"

#include <utility>

#include "tools/io/signals.hpp"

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
  if (options_.depth != Depth::kRecords) {
    layout_ = settle(*input_, std::span(paths_).subspan(opened_ - 1), options_, consumer);
  }
  if (options_.depth != Depth::kValues) layout_.ports = {PortLayout{}};
  bind_input();
}

Reader::Reader(std::vector<std::string> paths, ReadOptions options)
    : Reader(std::move(paths), for_one_port(std::move(options)), consumer_of_nothing()) {}

void Reader::bind_input() {
  binding_ = std::make_shared<const Binding>(bind(*input_, layout_, options_));
  layout_.time.dates = binding_->layout.time.dates;  // For a later input that leaves it in doubt.
}

void Reader::open_next() {
  input_ = std::make_unique<Input>(paths_[opened_++], options_, bare_value_);
}

bool Reader::wait() {
  while (!input_->has_rows() || !input_->wait()) {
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
