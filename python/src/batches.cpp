// Batches.

#include <restride/batch.hpp>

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
    const nb::tuple listed{pairs};
    arrays_.reserve(2 * listed.size());
    for (const nb::handle pair : listed) {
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
  [[nodiscard]] device where() const noexcept { return device_of_work(arrays_); }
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

}  // namespace

void bind_batches(nb::module_& module) {
  module.def(
      "copy_batch", copy_pairs, nb::arg("pairs"), nb::kw_only(), RESTRIDE_OPTION_KEYWORDS,
      RESTRIDE_QUEUEING_KEYWORDS, gated{},
      "Copies each `(source, out)` of any shapes and types on one GPU and the host. Those within\n"
      "a CUDA device are one launch, and those across the bus one pipeline. No `out` may overlap\n"
      "another array. The options and the errors are those of `copy`.");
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
}

}  // namespace restride::python
