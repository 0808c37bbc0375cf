// What _statistics.py is built on, `StatsPlan` and `bin`.

#include <array>

#include <restride/bin.hpp>
#include <restride/stats.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "ordering.hpp"
#include "recipes.hpp"
#include "results.hpp"
#include "sliced.hpp"

namespace restride::python {
namespace {

struct pending_object {
  /// Null where its owner may destroy it. Reading the results then waits for the whole device.
  queue_ptr on;
  pending_statistics pending;
};

stats_options to_stats_options(std::string_view operation, nb::handle axis, nb::handle ddof,
                               bool skip_nan, nb::handle no_data, bool keepdims) {
  stats_options options{
      .ddof = to_integer({operation, "ddof"}, ddof), .skip_nan = skip_nan, .keepdims = keepdims};
  if (!axis.is_none()) options.axis = to_dims({operation, "axis"}, axis);
  if (no_data.is_none()) return options;
  const nb::object number = to_scalar({operation, "no_data"}, no_data);
  std::int64_t whole = 0;
  std::uint64_t large = 0;
  double real = 0;
  if (nb::try_cast(number, whole, false)) {
    options.no_data = whole;
  } else if (nb::try_cast(number, large, false)) {
    options.no_data = large;
  } else if (nb::try_cast(number, real)) {
    options.no_data = real;
  } else {
    throw type_error{argument{operation, "no_data"}.says("must be a real number")};
  }
  return options;
}

/// A `Summary` if the work is done, and otherwise a `PendingSummary`.
nb::object queue_stats(nb::handle source, nb::handle axis, nb::handle ddof, bool skip_nan,
                       nb::handle no_data, bool keepdims, nb::handle where, nb::handle stream,
                       bool non_blocking, nb::handle memory) {
  const stats_options options = to_stats_options("stats", axis, ddof, skip_nan, no_data, keepdims);
  const block_options blocks = to_block_options("stats", memory);
  const operand from = take_unread({"stats", "the source"}, source, false);
  const std::array uses{use{&from, access::read}};
  const device chosen = where.is_none() ? from.view.device() : to_device(where);
  // The results are fetched later, and a stream that an array names may be gone by then.
  const bool needs_default =
      chosen != from.view.device() || (stream.is_none() && from.from->kind == library_kind::other);
  const nb::object on =
      needs_default ? nb::cast(stream_object{default_queue(chosen)}) : nb::borrow(stream);
  submission work{"stats", uses, {on, non_blocking}};
  std::optional<pending_statistics> pending;
  std::optional<statistics> done;
  work.run([&](const restride::stream& s) {
    // A file may be larger than a GPU's memory.
    if (from.sliced || (!from.has_own_memory() && !s.device().is_cpu())) {
      done = stats_in_blocks(s, stored_view_of(from, from.view), options, blocks);
    } else {
      pending = stats(s, from.view, options);
      if (s.device().is_cpu()) done = pending->get();
    }
  });
  if (done) return nb::cast(*std::move(done));
  const bool is_kept = !work.on()->is_borrowed || !work.on()->keeper.is_none();
  return nb::cast(pending_object{is_kept ? work.on() : nullptr, pending.value()});
}

template <class T>
nb::bytes to_bytes(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

template <auto Field>
nb::bytes field(const statistics& self) {
  return to_bytes(self.*Field);
}

struct stats_plan_object : stats_plan {
  nb::tuple recipe;
};

void make_stats_plan(stats_plan_object* self, nb::handle source, nb::handle axis, nb::handle ddof,
                     bool skip_nan, nb::handle no_data, bool keepdims) {
  const stats_options options =
      to_stats_options("StatsPlan", axis, ddof, skip_nan, no_data, keepdims);
  const operand from = take({"StatsPlan", "the source"}, source);
  nb::dict keywords;
  keywords["axis"] = axis.is_none() ? nb::none() : nb::object{to_tuple(to_dims({}, axis))};
  keywords["ddof"] = options.ddof;
  keywords["skip_nan"] = skip_nan;
  keywords["no_data"] = to_scalar({}, no_data);
  keywords["keepdims"] = keepdims;
  const stats_plan plan = [&] {
    const nb::gil_scoped_release released;
    return stats_plan{from.view.device(), from.view, options};
  }();
  new (self) stats_plan_object{plan, recipe_of("StatsPlan", {from.view}, keywords)};
}

void run_stats_plan(const stats_plan_object& self, nb::handle source, nb::handle count,
                    nb::handle mean, nb::handle var, nb::handle deviation, nb::handle min,
                    nb::handle max, nb::handle stream, bool non_blocking) {
  constexpr int fields = 6;
  std::vector<operand> arrays;
  arrays.reserve(fields);  // The uses point into it.
  std::vector<use> uses;
  const auto output = [&](const char* name, nb::handle out) -> std::optional<any_view> {
    if (out.is_none()) return {};
    arrays.push_back(take_writable({"StatsPlan", name}, out));
    uses.push_back({&arrays.back(), access::write});
    return arrays.back().view;
  };
  const stats_outputs outputs{output("count", count),   output("mean", mean), output("var", var),
                              output("std", deviation), output("min", min),   output("max", max)};
  const operand from = take({"StatsPlan", "the source"}, source);
  uses.push_back({&from, access::read});
  submission{"StatsPlan", uses, {stream, non_blocking}}.run(
      [&](const restride::stream& s) { self(s, from.view, outputs); });
}

constexpr const char* bin_help = R"(Gives one number for each bin of neighbouring elements.

Args:
    source: An array of real numbers with any strides, or one that can only be sliced.
    bins: An extent for each axis, or -1 for the whole axis. A short last bin holds what is there.
    how: 'mean', 'sum', 'min' or 'max'.
    dtype: By default the source's. But integers have sums in int64, and means in float32, or from 32
        bits on in float64.

The other arguments and the errors are those of `copy`. `out` may not overlap the source.)";

nb::object bin_any(nb::handle source, nb::handle bins, nb::handle rule, nb::handle out,
                   nb::handle type, nb::handle where, nb::handle stream, bool non_blocking,
                   nb::handle memory) {
  const dims extents = to_dims({"bin", "bins"}, bins);
  const auto how = to_choice<bin_rule>({"bin", "how"}, rule, {"mean", "sum", "min", "max"});
  const block_options blocks = to_block_options("bin", memory);
  result_request request{.operation = "bin",
                         .out = out,
                         .type = type,
                         .where = where,
                         .how = {stream, non_blocking},
                         .takes_sliced = true};
  const operand from = request.take("the source", source);
  const nb::str usual = to_str(binned_type(from.view.dtype(), how).name());
  if (type.is_none() && out.is_none()) request.type = usual;
  const dims shape = binned_shape(from.view.shape(), extents);
  const destination to{request, from, shape, reach::across_bus};
  const operand& written = *to.used().array;
  std::array uses{use{}, use{&from, access::read}};
  if (!from.sliced && !written.sliced)
    return to.write(uses,
                    [&](const restride::stream& s) { bin(s, from.view, to.view(), extents, how); });
  if (are_one_sliced_array(from, written))
    throw overlap_error{"bin: out is part of the same stored array as the source"};
  if (!from.view.device().is_cpu())
    throw device_error{"bin: with an out that can only be sliced, the source must be on the host"};
  const block_copy pair{binned(stored_view_of(from, from.view), extents, how, written.view.dtype(),
                               blocks.memory / 2),
                        stored_view_of(written, written.view)};
  return to.write(uses, [&](const restride::stream& s) {
    copy_in_blocks(s, {&pair, 1}, {blocks.memory / 2}, "bin");
  });
}

}  // namespace

void bind_statistics(nb::module_& module) {
  module.def("bin", bin_any, nb::arg("source").none(), nb::arg("bins").none(),
             nb::arg("how") = "mean", nb::kw_only(), nb::arg("out") = nb::none(),
             nb::arg("dtype") = nb::none(), nb::arg("device") = nb::none(),
             RESTRIDE_QUEUEING_KEYWORDS, nb::arg("memory") = nb::none(), gated{}, bin_help);
  nb::class_<statistics>(module, "Summary")
      .def_prop_ro("shape", [](const statistics& self) { return to_tuple(self.shape); })
      .def_prop_ro("ddof", &statistics::ddof)
      .def_prop_ro("count", field<&statistics::count>)
      .def_prop_ro("mean", field<&statistics::mean>)
      .def_prop_ro("var", field<&statistics::var>)
      .def_prop_ro("std", field<&statistics::std>)
      .def_prop_ro("min", field<&statistics::min>)
      .def_prop_ro("max", field<&statistics::max>)
      .def("merge", &statistics::merge, nb::arg("other"), gated_without_gil{})
      .def("state", [](const statistics& self) { return to_bytes(self.state()); })
      .def_static(
          "from_state",
          [](const nb::bytes& state) {
            return statistics::from_state(
                {static_cast<const std::byte*>(state.data()), state.size()});
          },
          nb::arg("state"));

  nb::class_<pending_object>(module, "PendingSummary")
      .def_prop_ro("shape",
                   [](const pending_object& self) { return to_tuple(self.pending.shape()); })
      .def(
          "get", [](const pending_object& self) { return self.pending.get(); },
          gated_without_gil{});
  module.def("queue_stats", queue_stats, nb::arg("source").none(), nb::arg("axis").none(),
             nb::arg("ddof").none(), nb::arg("skip_nan"), nb::arg("no_data").none(),
             nb::arg("keepdims"), nb::arg("device").none(), nb::arg("stream").none(),
             nb::arg("non_blocking"), nb::arg("memory").none(), gated{});

  nb::class_<stats_plan_object>(module, "StatsPlan",
                                "Statistics planned once, whose results stay on the device.")
      .def("__init__", make_stats_plan, nb::arg("source").none(), nb::arg("axis") = nb::none(),
           nb::kw_only(), nb::arg("ddof") = 0, nb::arg("skip_nan") = false,
           nb::arg("no_data") = nb::none(), nb::arg("keepdims") = false, gated{},
           "Takes the arguments of `stats`, and reads no element.")
      .def(
          "__call__", run_stats_plan, nb::arg("source").none(), nb::kw_only(),
          nb::arg("count") = nb::none(), nb::arg("mean") = nb::none(), nb::arg("var") = nb::none(),
          nb::arg("std") = nb::none(), nb::arg("min") = nb::none(), nb::arg("max") = nb::none(),
          RESTRIDE_QUEUEING_KEYWORDS, gated{},
          "Writes into the arrays given: dense, of the plan's shape and on its device. `count` is\n"
          "int64, and the others are of any floating type. It can be captured in a CUDA graph.")
      .def("__reduce__", [](const stats_plan_object& self) { return self.recipe; })
      .def_prop_ro(
          "shape", [](const stats_plan_object& self) { return to_tuple(self.shape()); },
          "The extents of the axes that are kept.")
      .def_prop_ro("device",
                   [](const stats_plan_object& self) { return to_str(self.device().to_string()); })
      .def(
          "describe", [](const stats_plan_object& self) { return to_str(self.describe()); },
          "What was chosen, for people to read. The wording may change.");
}

}  // namespace restride::python
