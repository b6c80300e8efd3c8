#pragma once

#include <cstdint>

namespace weir::test {

/// Calls of any operator new, and of mmap by the library, so far, on all threads.
std::uint64_t allocations() noexcept;

}  // namespace weir::test
