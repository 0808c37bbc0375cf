#include <restride/quantize.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

namespace {

rs::block_format format_of(const restride_block_format* given, call_views& view) {
  using enum rs::four_bits;
  const restride_block_format fields = options_of(given, "format");
  if (fields.reserved != 0) throw rs::argument_error{"format->reserved must be 0"};
  return {choice<std::optional<rs::four_bits>>(fields.stored, "stored",
                                               {std::nullopt, float4_e2m1fn, int4, uint4}),
          fields.pack_axis != nullptr ? *fields.pack_axis : -1, view.if_any(fields.zeros, "zeros"),
          view.if_any(fields.tensor_scale, "tensor_scale")};
}

restride_status narrow(const char* function, const restride_stream* stream,
                       const restride_view* source, const restride_view* destination,
                       const restride_view* scales, const int64_t* block, int32_t rule,
                       const restride_block_format* format) {
  return on_stream(function, stream, [&](const rs::stream& s, call_views& view) {
    using enum rs::scale_rule;
    const rs::any_const_view from = view(source, "source");
    const rs::any_view to = view(destination, "destination");
    const rs::dims extents = dims_of(block, from.rank(), "block");
    const auto chosen = choice<std::optional<rs::scale_rule>>(
        rule, "rule", {absmax, power_of_two, std::nullopt, ocp, even});
    chosen
        ? rs::quantize(s, from, to, view(scales, "scales"), extents, *chosen,
                       format_of(format, view))
        : rs::quantize_with(s, from, to, view(scales, "scales"), extents, format_of(format, view));
  });
}

restride_status widen(const char* function, const restride_stream* stream,
                      const restride_view* source, const restride_view* destination,
                      const restride_view* scales, const int64_t* block,
                      const restride_block_format* format) {
  return on_stream(function, stream, [&](const rs::stream& s, call_views& view) {
    const rs::any_const_view from = view(source, "source");
    rs::dequantize(s, from, view(destination, "destination"), view(scales, "scales"),
                   dims_of(block, from.rank(), "block"), format_of(format, view));
  });
}

}  // namespace

restride_status restride_quantize(const restride_stream* stream, const restride_view* source,
                                  const restride_view* destination, const restride_view* scales,
                                  const int64_t* block, int32_t rule) {
  return narrow(__func__, stream, source, destination, scales, block, rule, nullptr);
}

restride_status restride_quantize_as(const restride_stream* stream, const restride_view* source,
                                     const restride_view* destination, const restride_view* scales,
                                     const int64_t* block, int32_t rule,
                                     const restride_block_format* format) {
  return narrow(__func__, stream, source, destination, scales, block, rule, format);
}

restride_status restride_dequantize(const restride_stream* stream, const restride_view* source,
                                    const restride_view* destination, const restride_view* scales,
                                    const int64_t* block) {
  return widen(__func__, stream, source, destination, scales, block, nullptr);
}

restride_status restride_dequantize_as(const restride_stream* stream, const restride_view* source,
                                       const restride_view* destination,
                                       const restride_view* scales, const int64_t* block,
                                       const restride_block_format* format) {
  return widen(__func__, stream, source, destination, scales, block, format);
}
