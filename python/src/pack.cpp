// `unpack`, `pack` and their plans.

#include <array>

#include <restride/pack.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "recipes.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

constexpr const char* unpack_help = R"(As `copy`, from samples that are packed into bytes.

Args:
    source: A uint8 array with any strides. Its last axis is a run of samples, and becomes an axis of
        numbers.
    format: 'int24', 'int24_be', 'mono10p', 'mono12p', 'mono12packed', 'raw10', 'raw12', 'int12', 'bits'
        or 'bits_little'.
    dtype: By default, the narrowest type that holds the samples.

It raises as `copy` does, and `ValueError` for a length that is no whole number of the format's groups.)";

constexpr const char* pack_help = R"(The way back from `unpack`. The result is uint8.

Numbers are rounded, and saturate to the samples' range. A `channel_axis` is one of the source.)";

sample_format to_sample_format(std::string_view operation, nb::handle name) {
  const argument role{operation, "format"};
  const std::string_view text = to_text(role, name);
  try {
    return parse_sample_format(text);
  } catch (const argument_error& problem) {
    throw argument_error{role.says(problem.what())};
  }
}

template <bool Packs>
struct direction {
  static constexpr const char* name = Packs ? "pack" : "unpack";
  static constexpr const char* plan_name = Packs ? "PackPlan" : "UnpackPlan";
  static constexpr auto shape_from = Packs ? packed_shape : unpacked_shape;
  using plan = std::conditional_t<Packs, pack_plan, unpack_plan>;

  /// Gives the request the type of a new array, whose name must outlive it.
  static nb::object choose_type(result_request& request, sample_format format) {
    if (!request.type.is_none() || !request.out.is_none()) return {};
    const dtype type = Packs ? dtype::uint8 : result_type(request, sample_type(format));
    nb::object chosen = to_str(type.name());
    request.type = chosen;
    return chosen;
  }

  static nb::object call(nb::handle source, nb::handle format_name, RESTRIDE_RESULT_PARAMETERS) {
    const sample_format format = to_sample_format(name, format_name);
    auto request = RESTRIDE_REQUEST(name, !Packs);
    const nb::object chosen = choose_type(request, format);
    const auto direct = [&] {
      const operand from = request.take("the source", source);
      const destination to{request, from, shape_from(from.view.shape(), format), reach::across_bus};
      std::array uses{use{}, use{&from, access::read}};
      return to.write(uses, [&](const restride::stream& s) {
        (Packs ? pack : unpack)(s, from.view, to.view(), format, request.options);
      });
    };
    return request.run(direct, source, [&] { return nb::make_tuple(format_name); });
  }

  struct plan_object {
    plan planned;
    dims shape;
    nb::str result_type;
    nb::tuple recipe;
  };

  static void make_plan(plan_object* self, nb::handle source, nb::handle format_name,
                        nb::handle out, nb::handle type, RESTRIDE_OPTION_PARAMETERS) {
    const sample_format format = to_sample_format(plan_name, format_name);
    result_request request{plan_name, out, type, Py_None, RESTRIDE_OPTIONS(plan_name)};
    const nb::object chosen = choose_type(request, format);
    const operand from = take({plan_name, "the source"}, source);
    const destination to{request, from, shape_from(from.view.shape(), format), reach::across_bus};
    const plan made = [&] {
      const nb::gil_scoped_release released;
      return plan{from.view.device(), from.view, to.view(), format, request.options};
    }();
    nb::dict keywords = to_keywords(request.options);
    keywords["format"] = format_name;
    new (self) plan_object{made, to.view().shape(), to_str(to.view().dtype().name()),
                           recipe_of(plan_name, {from.view, to.view()}, keywords)};
  }

  static nb::object run_plan(const plan_object& self, nb::handle source, nb::handle out,
                             nb::handle stream, bool non_blocking) {
    const operand from = take({plan_name, "the source"}, source);
    const result_request request{.operation = plan_name,
                                 .out = out,
                                 .type = out.is_none() ? nb::handle{self.result_type} : Py_None,
                                 .how = {stream, non_blocking}};
    const destination to{request, from, self.shape, reach::across_bus};
    std::array uses{use{}, use{&from, access::read}};
    return to.write(uses,
                    [&](const restride::stream& s) { self.planned(s, from.view, to.view()); });
  }

  static void bind(nb::module_& module, const char* help, const char* plan_help) {
    module.def(name, call, nb::arg("source").none(), nb::arg("format").none(), nb::kw_only(),
               nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS, gated{}, help);
    using self = const plan_object&;
    nb::class_<plan_object>(module, plan_name, plan_help)
        .def("__init__", make_plan, nb::arg("source").none(), nb::arg("format").none(),
             nb::kw_only(), nb::arg("out") = nb::none(), nb::arg("dtype") = nb::none(),
             RESTRIDE_OPTION_KEYWORDS, gated{})
        .def("__call__", run_plan, nb::arg("source").none(), nb::arg("out") = nb::none(),
             nb::kw_only(), RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "Runs on any arrays with the planned types, shapes, strides and device.")
        .def("__reduce__", [](self made) { return made.recipe; })
        .def_prop_ro("device", [](self made) { return to_str(made.planned.device().to_string()); })
        .def(
            "describe", [](self made) { return to_str(made.planned.describe()); },
            "What was chosen, for people to read. The wording may change.");
  }
};

}  // namespace

void bind_pack(nb::module_& module) {
  direction<false>::bind(module, unpack_help, "`unpack`, planned once.");
  direction<true>::bind(module, pack_help, "`pack`, planned once.");
  module.def(
      "samples_in",
      [](std::int64_t bytes, nb::handle format) {
        return unpacked_shape({bytes}, to_sample_format("unpack", format))[0];
      },
      nb::arg("bytes"), nb::arg("format"));
}

}  // namespace restride::python
