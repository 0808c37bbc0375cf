#include <restride/quantize.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

restride_status restride_quantize(const restride_stream* stream, const restride_view* source,
                                  const restride_view* destination, const restride_view* scales,
                                  const int64_t* block, int32_t rule) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    const rs::any_const_view from = view(source, "source");
    const rs::any_view to = view(destination, "destination");
    const rs::dims extents = dims_of(block, from.rank(), "block");
    if (rule == RESTRIDE_SCALES_GIVEN) {
      rs::quantize_with(s, from, to, view(scales, "scales"), extents);
    } else {
      rs::quantize(s, from, to, view(scales, "scales"), extents,
                   choice(rule, "rule", {rs::scale_rule::absmax, rs::scale_rule::power_of_two}));
    }
  });
}

restride_status restride_dequantize(const restride_stream* stream, const restride_view* source,
                                    const restride_view* destination, const restride_view* scales,
                                    const int64_t* block) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    const rs::any_const_view from = view(source, "source");
    rs::dequantize(s, from, view(destination, "destination"), view(scales, "scales"),
                   dims_of(block, from.rank(), "block"));
  });
}
