#include "bindings/c/status.hpp"

#include <cstdio>
#include <cstring>
#include <iterator>
#include <new>
#include <system_error>

#include "weir/error.hpp"

namespace weir::c {
namespace {

// Not a string: a message needs no memory, and this still exists when atexit handlers call weir.
thread_local char last_message[4096];

weir_status report(weir_status status, const char* function, const char* message) noexcept {
  const bool named = status == WEIR_ERROR_USAGE;
  const auto length =
      static_cast<std::size_t>(std::snprintf(last_message, sizeof last_message, "%s%s%s",
                                             named ? function : "", named ? ": " : "", message));
  if (length >= sizeof last_message) {
    constexpr char kCut[] = "...";
    char* end = std::end(last_message) - sizeof kCut;
    while (end != last_message && (*end & 0xC0) == 0x80) --end;  // Inside a UTF-8 character.
    std::memcpy(end, kCut, sizeof kCut);
  }
  return status;
}

weir_status status_of(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::kProgram:
      return WEIR_ERROR_PROGRAM;
    case ErrorCode::kSchema:
      return WEIR_ERROR_SCHEMA;
    case ErrorCode::kData:
      return WEIR_ERROR_DATA;
    case ErrorCode::kLimit:
      return WEIR_ERROR_LIMIT;
    case ErrorCode::kUsage:
      return WEIR_ERROR_USAGE;
    case ErrorCode::kSystem:
      return WEIR_ERROR_SYSTEM;
    case ErrorCode::kConflict:
      return WEIR_ERROR_CONFLICT;
    case ErrorCode::kDamaged:
      return WEIR_ERROR_DAMAGED;
    case ErrorCode::kChanged:
      return WEIR_ERROR_CHANGED;
    case ErrorCode::kLate:
      return WEIR_ERROR_LATE;
  }
  return WEIR_ERROR_OTHER;
}

}  // namespace

weir_status report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status_of(error.code()), function, error.what());
  } catch (const Failure& failure) {
    return report(failure.status(), function, failure.what());
  } catch (const std::bad_alloc&) {
    return report(WEIR_ERROR_SYSTEM, function, "out of memory");
  } catch (const std::system_error& error) {
    return report(WEIR_ERROR_SYSTEM, function, error.what());
  } catch (const std::exception& error) {
    return report(WEIR_ERROR_OTHER, function, error.what());
  } catch (...) {
    return report(WEIR_ERROR_OTHER, function, "an exception of an unknown type");
  }
}

}  // namespace weir::c

const char* weir_error_message() { return weir::c::last_message; }
const char* weir_version() { return WEIR_VERSION; }
