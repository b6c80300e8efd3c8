#pragma once

#include <stdexcept>
#include <string>

#include "weir.h"

namespace weir::c {

/// An error that only the C API has.
class Failure : public std::runtime_error {
 public:
  Failure(weir_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] weir_status status() const noexcept { return status_; }

 private:
  weir_status status_;
};

/// In a handler: keeps the exception's message for this thread, and returns its status.
weir_status report_exception(const char* function) noexcept;

/// The body of every function that can fail. No exception gets past it.
template <class Body>
weir_status guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return WEIR_OK;
  } catch (...) {
    return report_exception(function);
  }
}

}  // namespace weir::c
