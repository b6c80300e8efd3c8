#include "operators/exec/expansion.hpp"

#include <algorithm>
#include <utility>

namespace weir {

Expansion::Expansion(Runner& runner, Runner::Segment& from, Runner::Segment& to, const Cut& carried,
                     std::vector<Mask*> written, std::vector<Cell*> written_text)
    : runner_(runner),
      from_(from),
      to_(to),
      carried_(carried),
      written_(std::move(written)),
      written_text_(std::move(written_text)) {}

void Expansion::start() noexcept {
  for (Mask* mask : written_) mask->clear();
  for (Cell* text : written_text_) std::fill_n(text, kFrameRows, 0.0);
  extra_.clear();
  size_ = 0;
}

void Expansion::drop_from(std::size_t row) noexcept {
  while (size_ > 0 && sources_[size_ - 1] >= row) --size_;
  for (Mask* mask : written_) mask->keep_first(size_);
  extra_.keep_first(size_);
  next_ = std::min(next_, row);
}

void Expansion::flush() {
  if (size_ == 0) return;
  Frame& from = from_.frame;
  Frame& to = to_.frame;
  const bool unmoved = sources_[0] == 0 && extra_.count(size_) == 0;

  const auto carry = [&](Register at) {
    const Cell* source = from.column(at);
    Cell* target = to.column(at);
    if (unmoved) {
      std::copy_n(source, size_, target);
    } else {
      for (std::size_t i = 0; i < size_; ++i) target[i] = source[sources_[i]];
    }
  };
  for (const Register at : carried_.columns) carry(at);
  for (const Register at : carried_.texts) carry(at);
  if (runner_.messages_ != nullptr) carry(Frame::kRootSlots);

  for (const Register at : carried_.masks) {
    const Mask& source = *from.mask(at);
    Mask& target = *to.mask(at);
    if (unmoved) {
      target = source;
      target.keep_first(size_);
      continue;
    }
    target.clear();
    for (std::size_t i = 0; i < size_; ++i) {
      if (source.test(sources_[i])) target.set(i);
    }
    target.remove(extra_);
  }

  to.rows = size_;
  const std::size_t failures = runner_.failures_;
  runner_.run_segment(to_);
  start();
  if (runner_.failures_ != failures) throw Halt{};
}

}  // namespace weir
