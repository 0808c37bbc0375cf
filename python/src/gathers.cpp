// Gathers and scatters.

#include <array>
#include <optional>

#include <restride/gather.hpp>

#include "bindings.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

/// A list of indices. One of Python's own is read at once, and an array only when it is used.
class index_argument {
 public:
  index_argument(std::string_view operation, std::string_view name, nb::handle given)
      : name_{name}, given_{given} {
    if (!is_sequence(given) && !PyRange_Check(given.ptr())) return;
    listed_ = allocate(default_queue(device::cpu()), dtype::int64, {nb::len(given)}, uninitialized);
    auto* const indices = static_cast<std::int64_t*>(listed_->view.data());
    for (std::int64_t i = 0; i < listed_->view.size(); ++i)
      indices[i] = to_hinted_integer({operation, "an index"}, given[i]);
  }

  [[nodiscard]] operand take(const result_request& request) const {
    return listed_ ? *listed_ : request.take(name_, given_);
  }

  /// A tensor, a list with any symbols in their places, or a `View`.
  [[nodiscard]] nb::object for_operator(const result_request& request) const {
    if (!listed_) return is_tensor(given_) ? nb::borrow(given_) : nb::cast(take(request));
    const auto* const indices = static_cast<const std::int64_t*>(listed_->view.data());
    nb::list all;
    for (std::int64_t i = 0; i < listed_->view.size(); ++i)
      hint_of_symbol(given_[i]) ? all.append(given_[i]) : all.append(indices[i]);
    return all;
  }

 private:
  std::string_view name_;
  nb::handle given_;
  std::optional<operand> listed_;
};

std::optional<std::int64_t> to_ignored(std::string_view operation, nb::handle index) {
  if (index.is_none()) return std::nullopt;
  return to_integer({operation, "ignore_index"}, index);
}

/// Nobody waits for a graph's work through restride, so a fault there would go untold.
index_options on_stream(const stream& s, std::optional<std::int64_t> ignored, bool assume_unique) {
  return {ignored, assume_unique, is_in_compiled_graph() || s.is_capturing()};
}

nb::object gather_any(nb::handle source, nb::handle indices, nb::handle axis,
                      nb::handle ignore_index, RESTRIDE_RESULT_PARAMETERS) {
  auto request = RESTRIDE_RESULT_REQUEST("gather");
  const int along = to_axis({"gather", "axis"}, axis);
  const auto ignored = to_ignored("gather", ignore_index);
  const index_argument given{"gather", "indices", indices};
  const auto direct = [&] {
    const operand from = request.take("the source", source);
    const operand list = given.take(request);
    dims shape = from.view.shape();
    // Any other axis is refused below.
    if (along >= -shape.size() && along < shape.size()) {
      shape[along < 0 ? along + shape.size() : along] = list.view.size();
    }
    const destination to{request, from, shape, reach::one_device};
    std::array uses{use{}, use{&from, access::read}, use{&list, access::read_indices}};
    return to.write(uses, [&](const restride::stream& s) {
      gather(s, from.view, to.view(), any_const_view{list.view}, along, request.options,
             on_stream(s, ignored, false));
    });
  };
  return request.run(direct, source, [&] {
    return nb::make_tuple(given.for_operator(request), along,
                          ignored ? nb::object{nb::int_(*ignored)} : nb::none(), non_blocking);
  });
}

nb::object scatter_any(nb::handle source, nb::handle indices, nb::handle axis, nb::handle out,
                       nb::handle ignore_index, bool assume_unique, RESTRIDE_OPTION_PARAMETERS,
                       nb::handle stream, bool non_blocking) {
  const nb::handle type = Py_None;
  const nb::handle where = Py_None;
  auto request = RESTRIDE_RESULT_REQUEST("scatter");
  const int along = to_axis({"scatter", "axis"}, axis);
  const auto ignored = to_ignored("scatter", ignore_index);
  const index_argument given{"scatter", "indices", indices};
  return request.run([&] {
    const operand from = request.take("the source", source);
    const operand list = given.take(request);
    const destination to{request, from, {}, reach::one_device};
    std::array uses{use{}, use{&from, access::read}, use{&list, access::read_indices}};
    return to.write(uses, [&](const restride::stream& s) {
      scatter(s, from.view, to.view(), any_const_view{list.view}, along, request.options,
              on_stream(s, ignored, assume_unique));
    });
  });
}

}  // namespace

void bind_gathers(nb::module_& module) {
  module.def(
      "gather", gather_any, nb::arg("source").none(), nb::arg("indices").none(),
      nb::arg("axis") = 0, nb::kw_only(), nb::arg("ignore_index") = nb::none(),
      nb::arg("out") = nb::none(), RESTRIDE_RESULT_KEYWORDS, gated{},
      "As `copy`, but index `i` of the result's `axis` gets the source's `indices[i]`.\n\n"
      "`indices` is a list or a flat array of integers. A negative one counts from the end, and\n"
      "one that equals `ignore_index` gives zeros.");
  module.def(
      "scatter", scatter_any, nb::arg("source").none(), nb::arg("indices").none(),
      nb::arg("axis") = 0, nb::kw_only(), nb::arg("out"), nb::arg("ignore_index") = nb::none(),
      nb::arg("assume_unique") = false, RESTRIDE_OPTION_KEYWORDS, RESTRIDE_QUEUEING_KEYWORDS,
      gated{},
      "As `copy`, but index `i` of the source's `axis` goes to `indices[i]` of `out`.\n\n"
      "An index that equals `ignore_index` is skipped. No other may be negative, or repeat;\n"
      "`assume_unique` skips the check for that. The rest of `out` is left alone.");
}

}  // namespace restride::python
