// `quantize`, `dequantize` and their plans.

#include <array>
#include <variant>

#include <restride/quantize.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "recipes.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

constexpr const char* quantize_help =
    R"(Divides each block of an array by a scale, and casts it to a narrow type.

Args:
    source: An array of float16, bfloat16, float32 or float64, with any strides.
    dtype: 'float8_e4m3fn', 'float8_e5m2' or 'int8'. An `out` needs none.
    block: An extent for each axis, or -1 for the whole axis. The last block may be short.
    rule: 'absmax' gives each block's largest magnitude over the type's. 'power_of_two' rounds that
        up to one.
    scale_dtype: 'float32', or with 'power_of_two' also 'float8_e8m0fnu'.
    scales: Scales to use, instead of computing them. Quotients then saturate.
    out, scales_out: Writable arrays with any strides. Either side may be on the host.
    device: Where the results are made. By default, that is where `out` or else the source is.

Returns:
    The narrow array and the scales, one for each block. A block that holds a NaN or an infinity
    gets a NaN scale, and zeros.

It raises as `copy` does, and `ValueError` for a bad block, scales of the wrong shape, or an overlap.)";

constexpr const char* dequantize_help = R"(Multiplies each block of a narrow array by its scale.

The result is float32, unless `dtype` or `out` says float16, bfloat16 or float64. The product of
finite numbers saturates. `block` and the errors are as for `quantize`.)";

scale_rule to_rule(std::string_view operation, nb::handle name) {
  return to_choice<scale_rule>({operation, "rule"}, name, {"absmax", "power_of_two"});
}

/// The type of a new array, unless there is an `out`.
nb::handle type_or_float32(nb::handle type, nb::handle out) {
  static const nb::handle float32 = interned("float32");
  return type.is_none() && out.is_none() ? float32 : type;
}

/// Calls `work` with the stream, the source, the destination and the scales.
template <class Work>
nb::object write_with_given(const result_request& request, nb::handle source, nb::handle scales,
                            const Work& work) {
  const operand from = request.take("the source", source);
  const operand by = request.take("scales", scales);
  const destination to{request, from, from.view.shape(), reach::across_bus};
  std::array uses{use{}, use{&from, access::read}, use{&by, access::read}};
  return to.write(uses, [&](const restride::stream& s) { work(s, from.view, to.view(), by.view); });
}

/// Likewise. `for_scales` asks for their array.
template <class Work>
nb::object write_both(const result_request& request, result_request for_scales, nb::handle source,
                      const dims& block, const Work& work) {
  const operand from = request.take("the source", source);
  const dims counts = block_counts(from.view.shape(), block);
  const destination to{request, from, from.view.shape(), reach::across_bus};
  const nb::object beside = request.where.is_none()
                                ? nb::object{to_str(to.view().device().to_string())}
                                : nb::borrow(request.where);
  if (for_scales.out.is_none() &&
      (!request.where.is_none() || to.view().device() != from.view.device()))
    for_scales.where = beside;
  const destination by{for_scales, from, counts, reach::across_bus};
  std::array uses{use{}, by.used(), use{&from, access::read}};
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
                        nb::handle scale_type, nb::handle scales, nb::handle out,
                        nb::handle scales_out, nb::handle where, nb::handle stream,
                        bool non_blocking) {
  result_request request{.operation = "quantize",
                         .out = out,
                         .type = type,
                         .where = where,
                         .how = {stream, non_blocking}};
  const symbolic_dims blocks{{"quantize", "block"}, block};
  const dims& extents = blocks.values;
  const scale_rule chosen = to_rule("quantize", rule);
  if (type.is_none() && out.is_none())
    throw type_error{"quantize: name the result's type: 'float8_e4m3fn', 'float8_e5m2' or 'int8'"};
  if (!scales.is_none() && !scales_out.is_none())
    throw argument_error{"quantize: scales are given, so there is nothing to write to scales_out"};
  const auto direct = [&]() -> nb::object {
    if (!scales.is_none()) {
      const auto work = [&](const auto&... parts) { quantize_with(parts..., extents); };
      return nb::make_tuple(write_with_given(request, source, scales, work), scales);
    }
    return write_both(request, request_for_scales(request, scales_out, scale_type), source, extents,
                      [&](const auto&... parts) { quantize(parts..., extents, chosen); });
  };
  const nb::handle other = scales.is_none() ? scales_out : scales;
  const nb::tuple arrays = other.is_none() ? nb::make_tuple(source) : nb::make_tuple(source, other);
  return request.run(direct, arrays, [&] {
    return nb::make_tuple(
        blocks.listed(), rule,
        scales.is_none() ? to_operator_type({"quantize", "scale_dtype"}, scale_type) : nb::none(),
        !scales.is_none());
  });
}

nb::object dequantize_any(nb::handle source, nb::handle scales, nb::handle block, nb::handle type,
                          nb::handle out, nb::handle where, nb::handle stream, bool non_blocking) {
  result_request request{.operation = "dequantize",
                         .out = out,
                         .type = type_or_float32(type, out),
                         .where = where,
                         .how = {stream, non_blocking}};
  const symbolic_dims blocks{{"dequantize", "block"}, block};
  const auto direct = [&] {
    return write_with_given(request, source, scales,
                            [&](const auto&... parts) { dequantize(parts..., blocks.values); });
  };
  return request.run(direct, nb::make_tuple(source, scales),
                     [&] { return nb::make_tuple(blocks.listed()); });
}

template <bool Widens>
struct block_plan_object {
  static constexpr const char* name = Widens ? "DequantizePlan" : "QuantizePlan";

  std::variant<quantize_plan, quantize_with_plan, dequantize_plan> plan;
  dims block;
  nb::str result_type;
  nb::str scale_type;
  nb::tuple recipe;

  static void make(block_plan_object* self, nb::handle source, nb::handle scales, nb::handle out,
                   nb::handle block, nb::handle rule) {
    const any_view from = take({name, "the source"}, source).view;
    const any_view by = take({name, "scales"}, scales).view;
    const any_view to = take_writable({name, "out"}, out).view;
    const dims extents = to_dims({name, "block"}, block);
    const bool are_given = Widens || to_text({name, "rule"}, rule) == "given";
    const auto chosen = are_given ? std::nullopt : std::optional{to_rule(name, rule)};
    auto made = [&]() -> decltype(plan) {
      const nb::gil_scoped_release released;
      if (chosen) return quantize_plan{from.device(), from, to, by, extents, *chosen};
      if (Widens) return dequantize_plan{from.device(), from, to, by, extents};
      return quantize_with_plan{from.device(), from, to, by, extents};
    }();
    nb::dict keywords;
    keywords["block"] = to_tuple(extents);
    if (!Widens) keywords["rule"] = rule;
    new (self)
        block_plan_object{std::move(made), extents, to_str(to.dtype().name()),
                          to_str(by.dtype().name()), recipe_of(name, {from, by, to}, keywords)};
  }

  [[nodiscard]] nb::object run(nb::handle source, nb::handle scales, nb::handle out,
                               nb::handle stream, bool non_blocking) const {
    const result_request request{.operation = name,
                                 .out = out,
                                 .type = out.is_none() ? nb::handle{result_type} : Py_None,
                                 .how = {stream, non_blocking}};
    const auto work = [&](const auto&... parts) {
      std::visit([&](const auto& planned) { planned(parts...); }, plan);
    };
    if (std::holds_alternative<quantize_plan>(plan)) {
      const nb::handle type = scales.is_none() ? nb::handle{scale_type} : Py_None;
      return write_both(request, request_for_scales(request, scales, type), source, block, work);
    }
    nb::object result = write_with_given(request, source, scales, work);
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
             RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "Runs on any arrays with the planned types, shapes, strides and device.")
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
             nb::arg("out") = nb::none(), nb::arg("scales_out") = nb::none(),
             nb::arg("device") = nb::none(), RESTRIDE_QUEUEING_KEYWORDS, gated{}, quantize_help);
  module.def("dequantize", dequantize_any, nb::arg("source").none(), nb::arg("scales").none(),
             nb::kw_only(), nb::arg("block").none(), nb::arg("dtype") = nb::none(),
             nb::arg("out") = nb::none(), nb::arg("device") = nb::none(),
             RESTRIDE_QUEUEING_KEYWORDS, gated{}, dequantize_help);

  block_plan_object<false>::bind(module,
                                 "`quantize`, planned once. With rule='given' it reads `scales`.")
      .def("__init__", block_plan_object<false>::make, nb::arg("source"), nb::arg("scales"),
           nb::arg("out"), nb::kw_only(), nb::arg("block"), nb::arg("rule") = "absmax", gated{});
  block_plan_object<true>::bind(module, "`dequantize`, planned once.")
      .def(
          "__init__",
          [](block_plan_object<true>* self, nb::handle source, nb::handle scales, nb::handle out,
             nb::handle block) {
            block_plan_object<true>::make(self, source, scales, out, block, Py_None);
          },
          nb::arg("source"), nb::arg("scales"), nb::arg("out"), nb::kw_only(), nb::arg("block"),
          gated{});
}

}  // namespace restride::python
