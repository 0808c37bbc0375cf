// The registers are read directly, since `fegetenv` would cost a good part of a small copy. The
// caller's exception flags are restored too, or Fortran would report restride's as the program's.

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
constexpr std::uint64_t flags = _MM_EXCEPT_MASK;

std::uint64_t read_state() {
  return _mm_getcsr();
}

void write_state(std::uint64_t state) {
  _mm_setcsr(static_cast<unsigned>(state));
}
#else
constexpr std::uint64_t default_mode = _FPU_DEFAULT;
constexpr std::uint64_t flags = ~std::uint64_t{UINT32_MAX};

std::uint64_t read_state() {
  fpu_control_t mode = 0;
  fpu_fpsr_t status = 0;
  _FPU_GETCW(mode);
  _FPU_GETFPSR(status);
  return std::uint64_t{status} << 32 | mode;
}

void write_state(std::uint64_t state) {
  _FPU_SETCW(static_cast<fpu_control_t>(state));
  _FPU_SETFPSR(static_cast<fpu_fpsr_t>(state >> 32));
}
#endif

}  // namespace

default_float_mode::default_float_mode() noexcept : callers_{read_state()} {
  if ((callers_ & ~flags) != default_mode) write_state(default_mode);
}

default_float_mode::~default_float_mode() {
  if (read_state() != callers_) write_state(callers_);
}

}  // namespace restride::detail
