// Batches, gathers and scatters.

#include <array>

#include <restride/batch.hpp>
#include <restride/gather.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

/// The arrays of many copies. It is never copied, since its uses point into it.
class pair_list {
 public:
  pair_list(std::string_view operation, nb::handle pairs, bool must_last) {
    const auto keep = [&](operand array) {
      arrays_.push_back(must_last ? lasting(std::move(array)) : std::move(array));
    };
    for (const nb::handle pair : pairs) {
      if ((!PyTuple_Check(pair.ptr()) && !PyList_Check(pair.ptr())) || nb::len(pair) != 2) {
        throw type_error{argument{operation, "each pair"}.says("must be (source, out)")};
      }
      const std::string which = " of pair " + std::to_string(arrays_.size() / 2);
      keep(take_writable({operation, "out" + which}, pair[1]));
      keep(take({operation, "the source" + which}, pair[0],
                must_last ? snapshot::refused : snapshot::allowed));
      require_same_opaque_type(operation, arrays_.back(), arrays_[arrays_.size() - 2]);
    }
    for (const operand& array : arrays_) {
      uses_.push_back({&array, uses_.size() % 2 == 0 ? access::write : access::read});
    }
  }
  pair_list(const pair_list&) = delete;
  pair_list& operator=(const pair_list&) = delete;

  /// Checks before each run of a plan that the arrays are as they were.
  void refresh_all(std::string_view operation) {
    for (operand& array : arrays_) refresh({operation, "an array"}, array);
  }

  [[nodiscard]] std::span<const use> uses() const noexcept { return uses_; }
  [[nodiscard]] device where() const noexcept {
    return arrays_.empty() ? device::cpu() : arrays_.front().view.device();
  }
  [[nodiscard]] std::vector<copy_pair> copies(const copy_options& options) const {
    std::vector<copy_pair> result;
    result.reserve(arrays_.size() / 2);
    for (std::size_t i = 0; i < arrays_.size(); i += 2) {
      result.push_back({arrays_[i + 1].view, arrays_[i].view, options});
    }
    return result;
  }

 private:
  std::vector<operand> arrays_;  ///< Each destination, and then its source.
  std::vector<use> uses_;
};

void copy_pairs(nb::handle pairs, RESTRIDE_OPTION_PARAMETERS, nb::handle stream,
                bool non_blocking) {
  const copy_options options = RESTRIDE_OPTIONS("copy_batch");
  const pair_list arrays{"copy_batch", pairs, false};
  if (arrays.uses().empty()) return;
  submission{"copy_batch", arrays.uses(), {stream, non_blocking}}.run(
      [&](const restride::stream& s) { copy_batch(s, arrays.copies(options)); });
}

class batch_object {
 public:
  batch_object(nb::handle pairs, RESTRIDE_OPTION_PARAMETERS)
      : arrays_{"BatchPlan", pairs, true}, plan_{make_plan(RESTRIDE_OPTIONS("BatchPlan"))} {}

  [[nodiscard]] const batch_plan& plan() const noexcept { return plan_; }

  void run(nb::handle stream, bool non_blocking) {
    if (arrays_.uses().empty()) return;
    arrays_.refresh_all("BatchPlan");
    const nb::object self = nb::find(this);
    submission{"BatchPlan", arrays_.uses(), {stream, non_blocking}, self}.run(plan_);
  }

 private:
  [[nodiscard]] batch_plan make_plan(const copy_options& options) const {
    const nb::gil_scoped_release released;
    return {arrays_.where(), arrays_.copies(options)};
  }

  pair_list arrays_;
  batch_plan plan_;
};

operand take_indices(std::string_view operation, nb::handle indices) {
  const argument role{operation, "indices"};
  PyObject* given = indices.ptr();
  if (!PyList_Check(given) && !PyTuple_Check(given) && !PyRange_Check(given)) {
    return take(role, indices);
  }
  operand listed =
      allocate(default_queue(device::cpu()), dtype::int64, {nb::len(indices)}, uninitialized);
  auto* next = static_cast<std::int64_t*>(listed.view.data());
  for (std::int64_t i = 0; i < listed.view.size(); ++i) {
    next[i] = to_integer({operation, "an index"}, indices[i]);
  }
  return listed;
}

nb::object gather_any(nb::handle source, nb::handle indices, nb::handle axis,
                      RESTRIDE_RESULT_PARAMETERS) {
  const auto request = RESTRIDE_RESULT_REQUEST("gather");
  const int along = to_axis({"gather", "axis"}, axis);
  const auto direct = [&] {
    const operand from = take({"gather", "the source"}, source);
    const operand list = take_indices("gather", indices);
    dims shape = from.view.shape();
    // Any other axis is refused below.
    if (along >= -shape.size() && along < shape.size()) {
      shape[along < 0 ? along + shape.size() : along] = list.view.size();
    }
    const destination to{request, from, shape, reach::one_device};
    std::array uses{use{}, use{&from, access::read}, use{&list, access::read_indices}};
    return to.write(uses, [&](const restride::stream& s) {
      gather(s, from.view, to.view(), any_const_view{list.view}, along, request.options);
    });
  };
  return request.or_by_operator(direct, nb::make_tuple(source, indices), along);
}

nb::object scatter_any(nb::handle source, nb::handle indices, nb::handle axis, nb::handle out,
                       RESTRIDE_OPTION_PARAMETERS, nb::handle stream, bool non_blocking) {
  const copy_options options = RESTRIDE_OPTIONS("scatter");
  const operand from = take({"scatter", "the source"}, source);
  const operand list = take_indices("scatter", indices);
  const operand to = take_writable({"scatter", "out"}, out);
  const int along = to_axis({"scatter", "axis"}, axis);
  require_same_opaque_type("scatter", from, to);
  const std::array uses{use{&to, access::write}, use{&from, access::read},
                        use{&list, access::read_indices}};
  submission{"scatter", uses, {stream, non_blocking}}.run([&](const restride::stream& s) {
    scatter(s, from.view, to.view, any_const_view{list.view}, along, options);
  });
  return nb::borrow(out);
}

}  // namespace

void bind_batches(nb::module_& module) {
  module.def("copy_batch", copy_pairs, nb::arg("pairs"), nb::kw_only(), RESTRIDE_OPTION_KEYWORDS,
             RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "Copies each `(source, out)` of any shapes and types within one device, on CUDA in\n"
             "one launch. No `out` may overlap another array. The options and the errors are\n"
             "those of `copy`.");
  nb::class_<batch_object>(
      module, "BatchPlan",
      "`copy_batch`, planned once for these very arrays, which it keeps alive.")
      .def(nb::init<nb::handle, nb::handle, nb::handle, nb::handle, nb::handle, nb::handle,
                    nb::handle>(),
           nb::arg("pairs"), nb::kw_only(), RESTRIDE_OPTION_KEYWORDS, gated{})
      .def("__call__", &batch_object::run, nb::kw_only(), RESTRIDE_QUEUEING_KEYWORDS, gated{},
           "Runs the copies. It can be captured in a CUDA graph.")
      .def("__reduce__",
           [](const batch_object&) -> nb::object {
             throw type_error{
                 "BatchPlan: it is for the memory of its own arrays, and so cannot be pickled"};
           })
      .def_prop_ro(
          "device",
          [](const batch_object& self) { return to_str(self.plan().device().to_string()); })
      .def(
          "describe", [](const batch_object& self) { return to_str(self.plan().describe()); },
          "What was chosen and why, for people to read. The wording may change.");

  module.def(
      "gather", gather_any, nb::arg("source").none(), nb::arg("indices").none(),
      nb::arg("axis") = 0, nb::kw_only(), nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS,
      gated{},
      "As `copy`, but index `i` of the result's `axis` gets the source's `indices[i]`.\n\n"
      "`indices` is a list or a flat array of integers. A negative one counts from the end.");
  module.def("scatter", scatter_any, nb::arg("source").none(), nb::arg("indices").none(),
             nb::arg("axis") = 0, nb::kw_only(), nb::arg("out"), RESTRIDE_OPTION_KEYWORDS,
             RESTRIDE_QUEUEING_KEYWORDS, gated{},
             "As `copy`, but index `i` of the source's `axis` goes to `indices[i]` of `out`.\n\n"
             "No index may repeat or be negative. The rest of `out` is left alone.");
}

}  // namespace restride::python
