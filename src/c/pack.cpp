#include <restride/pack.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

namespace {

rs::sample_format sample_format_of(int32_t constant) {
  using enum rs::sample_format;
  return choice(
      constant, "format",
      {int24, int24_be, mono10p, mono12p, mono12packed, raw10, raw12, int12, bits, bits_little});
}

}  // namespace

restride_status restride_unpack(const restride_stream* stream, const restride_view* bytes,
                                const restride_view* numbers, int32_t format,
                                const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    rs::unpack(s, view(bytes, "bytes"), view(numbers, "numbers"), sample_format_of(format),
               copy_options_of(options));
  });
}

restride_status restride_pack(const restride_stream* stream, const restride_view* numbers,
                              const restride_view* bytes, int32_t format,
                              const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    rs::pack(s, view(numbers, "numbers"), view(bytes, "bytes"), sample_format_of(format),
             copy_options_of(options));
  });
}
