#include "io/read/reader.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/task_group.h>

#include <utility>

#include "io/failure.hpp"
#include "io/read/history.hpp"
#include "io/read/sequencer.hpp"

namespace weir::io {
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

/// Returns whether the input had any text at hand.
bool take_text(Input& input, const Binding& binding, Block& block) {
  block.clear();
  block.fault.clear();
  block.binding = &binding;
  const std::uint64_t line = input.take(block.text);
  block.passages.push_back({0, {&binding, line}});
  block.stored_bytes = input.take_stored_bytes();
  if (line != 0 && binding.options.history != nullptr) {
    block.hasher = input.hasher_before_take();
    block.positions.push_back({&binding, input.bookmark(), input.exhausted()});
  }
  return line != 0;
}

}  // namespace

struct Reader::Opened {
  Binding binding;
  bool is_live;
  Sequencer sequencer{};
};

struct Reader::Job {
  ~Job() {
    parsing.cancel();
    parsing.wait();
  }

  Opened* input = nullptr;
  Block block;
  std::exception_ptr error;
  tbb::task_group parsing;
};

Reader::Reader(std::vector<std::string> paths, ReadOptions options, const Consumer& consumer)
    : paths_(std::move(paths)),
      options_(std::move(options)),
      bare_value_(bare_value_kind(consumer, options_)) {
  if (paths_.empty()) paths_.emplace_back("-");
  total_bytes_ = total_size(paths_);
  do {
    open_next();
  } while (!input_->has_rows() && paths_opened_ < paths_.size() && !options_.stop.requested());
  if (options_.history != nullptr && !options_.history->layouts().empty()) {
    layout_ = options_.history->layouts()[0];
  } else if (options_.depth != Depth::kRecords) {
    layout_ = settle(*input_, std::span(paths_).subspan(paths_opened_ - 1), options_, consumer);
  }
  if (options_.depth != Depth::kValues) layout_.ports = {PortLayout{}};
  add_input(bind(*input_, layout_, options_));
}

Reader::Reader(std::vector<std::string> paths, ReadOptions options)
    : Reader(std::move(paths), for_one_port(std::move(options)), consumer_of_nothing()) {}

Reader::Reader(std::unique_ptr<Input> input, Binding binding)
    : options_(binding.options),
      total_bytes_(regular_size(input->path())),
      layout_(binding.layout),
      input_(std::move(input)) {
  add_input(std::move(binding));
}

Reader::~Reader() = default;

const Binding& Reader::binding() const noexcept { return opened_.front()->binding; }

void Reader::open_next() {
  input_ = std::make_unique<Input>(paths_[paths_opened_++], options_, bare_value_);
}

void Reader::add_input(Binding binding) {
  const Syntax& syntax = binding.syntax;
  binding.number += opened_.size();
  binding.port = binding.options.port.value_or(0);
  binding.heading = syntax.header.empty() ? "" : syntax.header + '\n';
  binding.dialect =
      fmt::format("{} {}{}", binding.port, static_cast<int>(syntax.kind), syntax.delimiter);
  layout_.time.dates = binding.layout.time.dates;  // For a later input that leaves it in doubt.
  History* const history = input_->has_rows() ? binding.options.history : nullptr;
  opened_.push_back(std::make_unique<Opened>(
      Opened{std::move(binding), !regular_size(input_->path()).has_value()}));
  if (history == nullptr) return;
  history->enter(input_, opened_.back()->binding);
  if (!paths_.empty()) history->settled({layout_});
}

Reader::Status Reader::next(RowBlock& block, Patience patience) {
  Status status = Status::kBlock;
  while (!error_ && status == Status::kBlock && jobs_.size() <= most_ahead_) {
    try {
      status = read_block(jobs_.empty() ? patience : kNoWait);
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  if (jobs_.empty()) {
    if (error_) std::rethrow_exception(error_);
    return status;
  }

  Job& job = *spare_jobs_.emplace_back(std::move(jobs_.front()));
  jobs_.pop_front();
  job.parsing.wait();
  if (job.error) std::rethrow_exception(job.error);
  job.input->sequencer.take(job.block, midnight_);
  if (!job.block.fault.empty()) {
    error_ = std::make_exception_ptr(run_failure(job.block.fault));
    job.block.positions.clear();
    jobs_.clear();
  }
  job.block.is_live = job.input->is_live;
  std::swap<RowBlock>(block, job.block);
  return Status::kBlock;
}

Reader::Status Reader::read_block(Patience patience) {
  while (!input_->has_rows() || !input_->wait(patience)) {
    if (options_.stop.requested()) return Status::kStopped;
    if (paths_opened_ >= paths_.size()) return Status::kEnded;
    // Opening an input waits for its first row.
    if (patience == kNoWait && !regular_size(paths_[paths_opened_])) return Status::kSilent;
    open_next();
    add_input(bind(*input_, layout_, options_));
  }
  if (spare_jobs_.empty()) spare_jobs_.push_back(std::make_unique<Job>());
  Job& job = *spare_jobs_.back();
  job.input = opened_.back().get();
  if (!take_text(*input_, job.input->binding, job.block)) return Status::kSilent;

  const auto parse_block = [&job] {
    try {
      parse(job.block);
    } catch (...) {
      job.error = std::current_exception();
    }
  };
  // A trickle is parsed here: waking another thread would cost more than the rows do.
  const bool is_trickle = job.block.text.size() < Input::kBlockBytes / 4;
  most_ahead_ == 0 || is_trickle ? parse_block() : job.parsing.run(parse_block);
  jobs_.push_back(std::move(spare_jobs_.back()));
  spare_jobs_.pop_back();
  return Status::kBlock;
}

bool Reader::files_begin_in_order(const OrderRule& rule) const {
  ReadOptions options = options_;
  options.notes = {};
  options.history = nullptr;
  options.sample_bytes = std::size_t{2} << 10;
  OrderCheck check(rule);
  Block block;
  for (const std::string& path : paths_) {
    if (!regular_size(path) || options_.stop.requested()) break;
    try {
      Input input(path, options, bare_value_);
      const Binding binding = bind(input, layout_, options);
      if (!input.has_rows() || !take_text(input, binding, block)) continue;
      parse(block);
      if (!check.admit(block)) return false;
    } catch (const Failure&) {
      continue;  // If the whole file has the fault, the run will meet it.
    }
  }
  return true;
}

}  // namespace weir::io
