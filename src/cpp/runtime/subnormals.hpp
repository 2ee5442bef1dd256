// Arithmetic on subnormal numbers is many times slower on some processors, and decaying audio is
// full of them.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace phasefast {

/// Has this thread treat subnormal numbers as zero, or keep them, until the end of the scope.
class FlushSubnormals {
 public:
  explicit FlushSubnormals(bool flush = true) noexcept : saved_(mode()) {
    set_mode(flush ? saved_ | flush_bits : saved_ & ~flush_bits);
  }
  ~FlushSubnormals() { set_mode(saved_); }

  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
#if defined(__x86_64__)
  using Mode = unsigned;
  static constexpr Mode flush_bits = 0x8040;  // MXCSR: flush to zero, denormals are zero
  static Mode mode() noexcept { return _mm_getcsr(); }
  static void set_mode(Mode mode) noexcept { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush_bits = 1 << 24;  // FPCR: FZ
  static Mode mode() noexcept {
    Mode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set_mode(Mode mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "phasefast supports x86-64 and AArch64"
#endif

  Mode saved_;
};

}  // namespace phasefast
