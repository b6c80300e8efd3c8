#pragma once

// Exact sums, NaN for a missing value and equal bits everywhere all need IEEE 754's arithmetic.
// weir's CMakeLists.txt undoes a parent project's flags; this refuses any that come after its own.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__) || __FLT_EVAL_METHOD__ > 0
#error "weir would give wrong results with -ffast-math, -Ofast, any of their parts, or -mfpmath=387"
#endif

namespace weir {

/// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps nothing. A host
/// that is linked with -ffast-math, or has loaded a library that was, takes subnormals for 0.
class StandardFloatMode {
 public:
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

#ifdef __x86_64__
  /// Reading the mode takes some processors as long as a row does. `in_haste`, it is read only if
  /// some arithmetic comes out wrong, which shows -ffast-math's mode and any other rounding.
  explicit StandardFloatMode(bool in_haste = false) noexcept
      : hosts_(in_haste && looks_standard() ? kStandard : __builtin_ia32_stmxcsr()) {
    if (differs()) [[unlikely]] {
      __builtin_ia32_ldmxcsr(kStandard);
    }
  }
  ~StandardFloatMode() {
    if (differs()) [[unlikely]] {
      __builtin_ia32_ldmxcsr(hosts_);
    }
  }

 private:
  // Bits of the register MXCSR.
  static constexpr unsigned kStandard = 0x1F80;
  static constexpr unsigned kRaisedExceptions = 0x3F;

  [[nodiscard]] bool differs() const noexcept { return (hosts_ & ~kRaisedExceptions) != kStandard; }

  [[nodiscard]] static bool looks_standard() noexcept {
    double subnormal = 0x1p-1074;
    double step = 0x1.8p-53;  // Three quarters of the way from 1 to the next double.
    asm volatile("" : "+x"(subnormal), "+x"(step));  // So that the compiler cannot work it out.
    return subnormal > 0 && 1 + step > 1 && -1 - step < -1;
  }

  unsigned hosts_;
#else
  explicit StandardFloatMode(bool /*in_haste*/ = false) noexcept {}
#endif
};

}  // namespace weir
