#pragma once

#include <functional>
#include <string_view>
#include <utility>

namespace weir::io {

/// Takes what a user should know and that is no error, a sentence at a time. Several threads may
/// give it notes at once. By default they go nowhere.
class Notes {
 public:
  Notes() = default;
  explicit Notes(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

  void operator()(std::string_view note) const {
    if (take_) take_(note);
  }

 private:
  std::function<void(std::string_view)> take_;
};

}  // namespace weir::io
