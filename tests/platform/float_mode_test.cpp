// The bits of a result do not depend on the floating-point mode of any thread, now or earlier.

#include <cfenv>
#include <cstdint>
#include <vector>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <restride/restride.hpp>

#include "support/devices.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(float_modes);

/// Rounds upwards, and flushes subnormals where it can.
class strange_mode {
 public:
  strange_mode() {
    std::fegetenv(&before_);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
  }
  strange_mode(const strange_mode&) = delete;
  strange_mode& operator=(const strange_mode&) = delete;
  ~strange_mode() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

/// The bits of each operation's results, on values that are subnormal in float32 or are rounded.
std::vector<std::vector<std::byte>> results_of(const stream& s, const any_const_view& source) {
  const copy_options scaled{.scale = {0.7}};
  const std::int64_t count = source.size();
  any_array rows{s, dtype::float32, {6, count}};
  const auto row = [&](int index) { return rows.view().select(0, index); };
  copy(s, source, row(0));
  copy_plan{s.device(), row(0), row(1), scaled}(s, row(0), row(1));
  copy_batch(s, {{row(0), row(2), scaled}});
  gather(s, rows.view().slice(0, 0, 1), rows.view().slice(0, 3, 4), {0}, 0, scaled);
  pad(s, source.slice(0, 1, count), row(4), {}, 0x1p-140);
  fill(s, row(5), 0.7);
  std::vector<std::byte> bytes(rows.size_bytes());
  copy(s, rows, host_view(bytes.data(), rows.view().layout()));
  const statistics once = stats(s, row(0)).get();
  return {bytes, once.state(), once.merge(stats(s, row(1)).get()).state()};
}

TEST_P(float_modes, change_no_result) {
  std::vector<double> values(1 << 18);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(i + 1) * (i % 2 == 0 ? 0x1p-148 : 0.1);
  const auto elements = host_view(values.data(), {values.size()});
  array<double, 1> source{s, {values.size()}};
  std::vector<std::vector<std::byte>> under_strange_mode;
  {
    const strange_mode mode;
    copy(s, elements, source);
    under_strange_mode = results_of(s, source);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }
  EXPECT_TRUE(results_of(s, source) == under_strange_mode);
  const auto* cast = reinterpret_cast<const float*>(under_strange_mode[0].data());
  for (std::size_t i = 0; i < values.size(); ++i)
    ASSERT_EQ(cast[i], static_cast<float>(values[i])) << i;
}

TEST_P(float_modes, keep_the_callers_exception_flags) {
  const std::vector<double> values{0x1p-148, 0.1, 1e300};
  array<double, 1> source{s, {3}};
  copy(s, host_view(values.data(), {3}), source);
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_DIVBYZERO);
  (void)results_of(s, source);
  EXPECT_EQ(std::fetestexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW),
            FE_DIVBYZERO);
}

}  // namespace
}  // namespace restride::test
