// `quantize`, `dequantize` and their plans.

#include <array>
#include <variant>

#include <restride/quantize.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "block_formats.hpp"
#include "recipes.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

constexpr const char* quantize_help =
    R"(Divides each block of an array by a scale, and casts it to a narrow type.

Args:
    source: An array of float16, bfloat16, float32 or float64, with any strides.
    dtype: 'float8_e4m3fn', 'float8_e5m2' or 'int8'. An `out` needs none. 'float4_e2m1fn', 'int4' and
        'uint4' give two elements in each uint8. With `stored`, it may be any integer type.
    block: An extent for each axis, or -1 for the whole axis. The last block may be short.
    rule: 'absmax' gives each block's largest magnitude over the type's. 'power_of_two' rounds that
        up to one. 'ocp' divides their exponents alone, and 'even' does so after rounding the magnitude.
    scale_dtype: 'float32', 'float16', 'bfloat16' or 'float8_e4m3fn', or for powers of two also
        'float8_e8m0fnu'.
    stored: 'float4_e2m1fn', 'int4' or 'uint4'. They fill each word from its lowest bits, along `pack_axis`.
    zeros: For int4 and uint4, a number or an array of the scales' shape.
    tensor_scale: A number, or an array of one. A number is `(q - zeros) * scale * tensor_scale`.
    scales: Scales to use, instead of computing them. Quotients then saturate.
    out, scales_out: Writable arrays with any strides. Either side may be on the host.
    device: Where the results are made. By default, that is where `out` or else the source is.

Returns:
    The narrow array and the scales, one for each block. A block that holds a NaN or an infinity
    gets a NaN scale, and zeros.

It raises as `copy` does, and `ValueError` for a bad block, scales of the wrong shape, or an overlap.)";

constexpr const char* dequantize_help = R"(Multiplies each block of a narrow array by its scale.

The result is float32, unless `dtype` or `out` says float16, bfloat16 or float64. The product of
finite numbers saturates. `block`, `stored`, `pack_axis`, `zeros`, `tensor_scale` and the
errors are as for `quantize`.)";

scale_rule to_rule(std::string_view operation, nb::handle name) {
  return to_choice<scale_rule>({operation, "rule"}, name,
                               {"absmax", "power_of_two", "ocp", "even"});
}

/// The type of a new array, unless there is an `out`.
nb::handle type_or_float32(nb::handle type, nb::handle out) {
  static const nb::handle float32 = interned("float32");
  return type.is_none() && out.is_none() ? float32 : type;
}

/// The shape of a new array.
dims shape_of_result(const result_request& request, const operand& from, format_arguments& how,
                     bool widens) {
  if (widens) how.learn_from(from);
  const block_format& format = how.format();
  if (!format.stored || !request.out.is_none()) return from.view.shape();
  return widens ? element_shape(from.view.shape(), from.view.dtype(), format)
                : stored_shape(from.view.shape(),
                               to_dtype({request.operation, "dtype"}, request.type), format);
}

/// Calls `work` with the stream, the source, the destination and the scales.
template <class Work>
nb::object write_with_given(const result_request& request, format_arguments& how, bool widens,
                            nb::handle source, nb::handle scales, const Work& work) {
  const operand from = request.take("the source", source);
  const operand by = request.take("scales", scales);
  const destination to{request, from, shape_of_result(request, from, how, widens),
                       reach::across_bus};
  if (!widens) how.learn_from(*to.used().array);
  std::vector uses{use{}, use{&from, access::read}, use{&by, access::read}};
  how.take_arrays(request, uses);
  return to.write(uses, [&](const restride::stream& s) { work(s, from.view, to.view(), by.view); });
}

/// Likewise. `for_scales` asks for their array.
template <class Work>
nb::object write_both(const result_request& request, result_request for_scales,
                      format_arguments& how, nb::handle source, const dims& block,
                      const Work& work) {
  const operand from = request.take("the source", source);
  const dims counts = block_counts(from.view.shape(), block);
  const destination to{request, from, shape_of_result(request, from, how, false),
                       reach::across_bus};
  how.learn_from(*to.used().array);
  const nb::object beside = request.where.is_none()
                                ? nb::object{to_str(to.view().device().to_string())}
                                : nb::borrow(request.where);
  if (for_scales.out.is_none() &&
      (!request.where.is_none() || to.view().device() != from.view.device()))
    for_scales.where = beside;
  const destination by{for_scales, from, counts, reach::across_bus};
  std::vector uses{use{}, by.used(), use{&from, access::read}};
  how.take_arrays(request, uses);
  const nb::object narrow =
      to.write(uses, [&](const restride::stream& s) { work(s, from.view, to.view(), by.view()); });
  return nb::make_tuple(narrow, by.result());
}

result_request request_for_scales(const result_request& request, nb::handle out, nb::handle type) {
  return {.operation = request.operation,
          .out = out,
          .type = type_or_float32(type, out),
          .how = request.how,
          .out_name = "scales_out",
          .type_name = "scale_dtype",
          .rehearsal = request.rehearsal};
}

nb::object quantize_any(nb::handle source, nb::handle type, nb::handle block, nb::handle rule,
                        nb::handle scale_type, nb::handle scales, RESTRIDE_FORMAT_PARAMETERS,
                        nb::handle out, nb::handle scales_out, nb::handle where, nb::handle stream,
                        bool non_blocking) {
  auto how = RESTRIDE_FORMAT("quantize");
  type = how.word_type(type, out);
  result_request request{.operation = "quantize",
                         .out = out,
                         .type = type,
                         .where = where,
                         .how = {stream, non_blocking}};
  const symbolic_dims blocks{{"quantize", "block"}, block};
  const dims& extents = blocks.values;
  const scale_rule chosen = to_rule("quantize", rule);
  if (type.is_none() && out.is_none())
    throw type_error{
        "quantize: name the result's type, such as 'float8_e4m3fn', 'int8' or 'float4_e2m1fn'"};
  if (!scales.is_none() && !scales_out.is_none())
    throw argument_error{"quantize: scales are given, so there is nothing to write to scales_out"};
  const auto direct = [&]() -> nb::object {
    if (!scales.is_none()) {
      const auto work = [&](const auto&... parts) {
        quantize_with(parts..., extents, how.format());
      };
      return nb::make_tuple(write_with_given(request, how, false, source, scales, work), scales);
    }
    return write_both(
        request, request_for_scales(request, scales_out, scale_type), how, source, extents,
        [&](const auto&... parts) { quantize(parts..., extents, chosen, how.format()); });
  };
  const nb::handle other = scales.is_none() ? scales_out : scales;
  const nb::tuple arrays = other.is_none() ? nb::make_tuple(source) : nb::make_tuple(source, other);
  return request.run(direct, arrays, [&] {
    return nb::make_tuple(
        blocks.listed(), rule,
        scales.is_none() ? to_operator_type({"quantize", "scale_dtype"}, scale_type) : nb::none(),
        !scales.is_none(), how.keywords());
  });
}

nb::object dequantize_any(nb::handle source, nb::handle scales, nb::handle block,
                          RESTRIDE_FORMAT_PARAMETERS, nb::handle type, nb::handle out,
                          nb::handle where, nb::handle stream, bool non_blocking) {
  auto how = RESTRIDE_FORMAT("dequantize");
  result_request request{.operation = "dequantize",
                         .out = out,
                         .type = type_or_float32(type, out),
                         .where = where,
                         .how = {stream, non_blocking}};
  const symbolic_dims blocks{{"dequantize", "block"}, block};
  const auto direct = [&] {
    return write_with_given(request, how, true, source, scales, [&](const auto&... parts) {
      dequantize(parts..., blocks.values, how.format());
    });
  };
  return request.run(direct, nb::make_tuple(source, scales),
                     [&] { return nb::make_tuple(blocks.listed(), how.keywords()); });
}

template <bool Widens>
struct block_plan_object {
  static constexpr const char* name = Widens ? "DequantizePlan" : "QuantizePlan";

  std::variant<quantize_plan, quantize_with_plan, dequantize_plan> plan;
  dims block;
  format_arguments how;
  nb::object result_type;
  nb::str scale_type;
  nb::tuple recipe;

  static void make(block_plan_object* self, nb::handle source, nb::handle scales, nb::handle out,
                   nb::handle block, nb::handle rule, RESTRIDE_FORMAT_PARAMETERS) {
    const operand read = take({name, "the source"}, source);
    const any_view by = take({name, "scales"}, scales).view;
    const operand written = take_writable({name, "out"}, out);
    const any_view& from = read.view;
    const any_view& to = written.view;
    auto how = RESTRIDE_FORMAT(name);
    how.learn_from(Widens ? read : written);
    std::vector<use> unused;
    how.take_arrays({.operation = name, .out = out}, unused);
    const dims extents = to_dims({name, "block"}, block);
    const bool are_given = Widens || to_text({name, "rule"}, rule) == "given";
    const auto chosen = are_given ? std::nullopt : std::optional{to_rule(name, rule)};
    auto made = [&]() -> decltype(plan) {
      const nb::gil_scoped_release released;
      if (chosen) return quantize_plan{from.device(), from, to, by, extents, *chosen, how.format()};
      if (Widens) return dequantize_plan{from.device(), from, to, by, extents, how.format()};
      return quantize_with_plan{from.device(), from, to, by, extents, how.format()};
    }();
    nb::dict keywords = how.keywords();
    keywords["block"] = to_tuple(extents);
    if (!Widens) keywords["rule"] = rule;
    new (self) block_plan_object{
        std::move(made),
        extents,
        std::move(how),
        written.opaque_type.is_valid() ? written.opaque_type : to_str(to.dtype().name()),
        to_str(by.dtype().name()),
        recipe_of(name, {from, by, to}, keywords)};
  }

  [[nodiscard]] nb::object run(nb::handle source, nb::handle scales, nb::handle out,
                               nb::handle zeros, nb::handle tensor_scale, nb::handle stream,
                               bool non_blocking) const {
    format_arguments now = how.with(zeros, tensor_scale);
    const result_request request{.operation = name,
                                 .out = out,
                                 .type = out.is_none() ? nb::handle{result_type} : Py_None,
                                 .how = {stream, non_blocking}};
    const auto work = [&](const auto&... parts) {
      std::visit([&](const auto& planned) { planned(parts..., now.format()); }, plan);
    };
    if (std::holds_alternative<quantize_plan>(plan)) {
      const nb::handle type = scales.is_none() ? nb::handle{scale_type} : Py_None;
      return write_both(request, request_for_scales(request, scales, type), now, source, block,
                        work);
    }
    nb::object result = write_with_given(request, now, Widens, source, scales, work);
    return Widens ? result : nb::make_tuple(result, scales);
  }

  [[nodiscard]] const detail::block_plan& any_plan() const {
    return std::visit([](const auto& planned) -> const detail::block_plan& { return planned; },
                      plan);
  }

  static nb::class_<block_plan_object> bind(nb::module_& module, const char* help) {
    using self = const block_plan_object&;
    return nb::class_<block_plan_object>(module, name, help)
        .def("__call__", &block_plan_object::run, nb::arg("source").none(),
             nb::arg("scales") = nb::none(), nb::arg("out") = nb::none(), nb::kw_only(),
             nb::arg("zeros") = nb::none(), nb::arg("tensor_scale") = nb::none(),
             RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "Runs on any arrays with the planned types, shapes, strides and device. Zeros and a\n"
             "tensor scale are the plan's own, read now, unless others like them are given.")
        .def("__reduce__", [](self planned) { return planned.recipe; })
        .def_prop_ro("device",
                     [](self planned) { return to_str(planned.any_plan().device().to_string()); })
        .def(
            "describe", [](self planned) { return to_str(planned.any_plan().describe()); },
            "What was chosen, for people to read. The wording may change.");
  }
};

}  // namespace

void bind_quantize(nb::module_& module) {
  module.def("quantize", quantize_any, nb::arg("source").none(), nb::arg("dtype") = nb::none(),
             nb::kw_only(), nb::arg("block").none(), nb::arg("rule") = "absmax",
             nb::arg("scale_dtype") = nb::none(), nb::arg("scales") = nb::none(),
             RESTRIDE_FORMAT_KEYWORDS, nb::arg("out") = nb::none(),
             nb::arg("scales_out") = nb::none(), nb::arg("device") = nb::none(),
             RESTRIDE_QUEUEING_KEYWORDS, gated{}, quantize_help);
  module.def("dequantize", dequantize_any, nb::arg("source").none(), nb::arg("scales").none(),
             nb::kw_only(), nb::arg("block").none(), RESTRIDE_FORMAT_KEYWORDS,
             nb::arg("dtype") = nb::none(), nb::arg("out") = nb::none(),
             nb::arg("device") = nb::none(), RESTRIDE_QUEUEING_KEYWORDS, gated{}, dequantize_help);

  block_plan_object<false>::bind(module,
                                 "`quantize`, planned once. With rule='given' it reads `scales`.")
      .def("__init__", block_plan_object<false>::make, nb::arg("source"), nb::arg("scales"),
           nb::arg("out"), nb::kw_only(), nb::arg("block"), nb::arg("rule") = "absmax",
           RESTRIDE_FORMAT_KEYWORDS, gated{});
  block_plan_object<true>::bind(module, "`dequantize`, planned once.")
      .def(
          "__init__",
          [](block_plan_object<true>* self, nb::handle source, nb::handle scales, nb::handle out,
             nb::handle block, RESTRIDE_FORMAT_PARAMETERS) {
            block_plan_object<true>::make(self, source, scales, out, block, Py_None, stored,
                                          pack_axis, zeros, tensor_scale);
          },
          nb::arg("source"), nb::arg("scales"), nb::arg("out"), nb::kw_only(), nb::arg("block"),
          RESTRIDE_FORMAT_KEYWORDS, gated{});
}

}  // namespace restride::python
