#include "tests/runtime/counting_new.hpp"

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

// Relaxed: whoever reads it has waited for the work that it counts.
std::atomic<std::uint64_t> calls{0};

void* try_allocate(std::size_t bytes, std::align_val_t alignment) noexcept {
  calls.fetch_add(1, std::memory_order_relaxed);
  void* memory = nullptr;
  const std::size_t boundary =
      std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  return posix_memalign(&memory, boundary, std::max<std::size_t>(bytes, 1)) == 0 ? memory : nullptr;
}

void* allocate(std::size_t bytes, std::align_val_t alignment) {
  if (void* memory = try_allocate(bytes, alignment)) return memory;
  throw std::bad_alloc();
}

}  // namespace

std::uint64_t weir::test::allocations() noexcept { return calls.load(std::memory_order_relaxed); }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" void* __real_mmap(void* at, std::size_t bytes, int access, int flags, int fd,
                             off_t from);
extern "C" void* __wrap_mmap(void* at, std::size_t bytes, int access, int flags, int fd,
                             off_t from) {
  calls.fetch_add(1, std::memory_order_relaxed);
  return __real_mmap(at, bytes, access, flags, fd, from);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// Every form, since a sanitizer's own do not forward to one another.
using Size = std::size_t;
using Align = std::align_val_t;
using NoThrow = const std::nothrow_t&;

void* operator new(Size bytes) { return allocate(bytes, {}); }
void* operator new[](Size bytes) { return allocate(bytes, {}); }
void* operator new(Size bytes, Align to) { return allocate(bytes, to); }
void* operator new[](Size bytes, Align to) { return allocate(bytes, to); }
void* operator new(Size bytes, NoThrow) noexcept { return try_allocate(bytes, {}); }
void* operator new[](Size bytes, NoThrow) noexcept { return try_allocate(bytes, {}); }
void* operator new(Size bytes, Align to, NoThrow) noexcept { return try_allocate(bytes, to); }
void* operator new[](Size bytes, Align to, NoThrow) noexcept { return try_allocate(bytes, to); }

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, Size) noexcept { std::free(memory); }
void operator delete[](void* memory, Size) noexcept { std::free(memory); }
void operator delete(void* memory, Align) noexcept { std::free(memory); }
void operator delete[](void* memory, Align) noexcept { std::free(memory); }
void operator delete(void* memory, Size, Align) noexcept { std::free(memory); }
void operator delete[](void* memory, Size, Align) noexcept { std::free(memory); }
