#include "io/sources/screened.hpp"

#include <exception>
#include <utility>

namespace weir::io {
namespace {

class Screened final : public Source {
 public:
  Screened(SourcePtr source, std::shared_ptr<Screen> screen)
      : source_(std::move(source)), screen_(std::move(screen)) {}

  Status next(RowBlock& block, Patience patience) override {
    if (error_) std::rethrow_exception(error_);
    const Status status = source_->next(block, patience);
    if (status != Status::kBlock) return status;
    std::swap(offered_, block.stretches);
    block.stretches.clear();
    std::size_t admitted = 0;
    for (Stretch rows : offered_) {
      while (rows.count > 0 && !error_) admitted += screen(block, rows);
    }
    block.end_after(admitted);
    return status;
  }

 private:
  /// Takes some of the first of `rows` off them, and returns how many were admitted.
  std::size_t screen(RowBlock& block, Stretch& rows) {
    const std::size_t count = screen_->admit(block, rows);
    if (count > 0) block.stretches.push_back({rows.port, rows.first, count});
    rows = {rows.port, rows.first + count, rows.count - count};
    if (rows.count == 0) return count;
    const Stretch row{rows.port, rows.first++, 1};
    --rows.count;
    try {
      const Reject reason = screen_->refuse(block, row);
      block.rejected.push_back({block.record_of(row), reason});
    } catch (...) {
      error_ = std::current_exception();
      block.stretches.push_back(row);  // It shows end_after() where to cut.
    }
    return count;
  }

  SourcePtr source_;
  std::shared_ptr<Screen> screen_;
  std::vector<Stretch> offered_;
  std::exception_ptr error_;
};

}  // namespace

SourcePtr screened(SourcePtr source, std::shared_ptr<Screen> screen) {
  return std::make_unique<Screened>(std::move(source), std::move(screen));
}

}  // namespace weir::io
