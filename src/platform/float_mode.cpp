// The control register is read directly, since `fegetenv` would cost a good part of a small copy.

#include "platform/float_mode.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <fpu_control.h>
#endif

namespace restride::detail {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t default_mode = _MM_MASK_MASK;

std::uint64_t read_mode() {
  return _mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK};
}

void write_mode(std::uint64_t mode) {
  _mm_setcsr(static_cast<unsigned>(mode));
}
#else
constexpr std::uint64_t default_mode = _FPU_DEFAULT;

std::uint64_t read_mode() {
  fpu_control_t mode = 0;
  _FPU_GETCW(mode);
  return mode;
}

void write_mode(std::uint64_t mode) {
  _FPU_SETCW(static_cast<fpu_control_t>(mode));
}
#endif

}  // namespace

default_float_mode::default_float_mode() noexcept : callers_{read_mode()} {
  if (callers_ != default_mode) write_mode(default_mode);
}

default_float_mode::~default_float_mode() {
  if (callers_ != default_mode) write_mode(callers_);
}

}  // namespace restride::detail
