// Gathers, scatters and copies of pages.

#include <array>
#include <optional>

#include <restride/pages.hpp>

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

nb::object to_object(std::optional<std::int64_t> index) {
  return index ? nb::object{nb::int_(*index)} : nb::none();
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
    const destination to{request, from, shape, reach::across_bus};
    std::array uses{use{}, use{&from, access::read}, use{&list, access::read_indices}};
    return to.write(uses, [&](const restride::stream& s) {
      gather(s, from.view, to.view(), any_const_view{list.view}, along, request.options,
             on_stream(s, ignored, false));
    });
  };
  return request.run(direct, source, [&] {
    return nb::make_tuple(given.for_operator(request), along, to_object(ignored), non_blocking);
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
  const auto direct = [&] {
    const operand from = request.take("the source", source);
    const operand list = given.take(request);
    const destination to{request, from, {}, reach::across_bus};
    std::array uses{use{}, use{&from, access::read}, use{&list, access::read_indices}};
    return to.write(uses, [&](const restride::stream& s) {
      scatter(s, from.view, to.view(), any_const_view{list.view}, along, request.options,
              on_stream(s, ignored, assume_unique));
    });
  };
  return request.run(direct, source, [&] {
    return nb::make_tuple(given.for_operator(request), along, to_object(ignored), assume_unique,
                          non_blocking);
  });
}

nb::tuple arrays_of_side(nb::handle side) {
  return is_sequence(side) ? nb::tuple{side} : nb::make_tuple(side);
}

/// The arrays of both sides of `copy_pages`. It is never copied, since its uses point into it.
class page_arrays {
 public:
  page_arrays(const result_request& request, const nb::tuple& sources, const nb::tuple& outs,
              bool must_last)
      : operation_{request.operation}, out_count_{outs.size()} {
    arrays_.reserve(sources.size() + outs.size());
    for (const bool is_written : {true, false}) {
      for (const nb::handle given : is_written ? outs : sources) {
        const argument role{operation_, is_written ? "an out" : "a source"};
        operand array = request.rehearsal != nullptr ? request.take(role.name, given)
                        : is_written
                            ? take_writable(role, given)
                            : take(role, given, must_last ? snapshot::refused : snapshot::allowed);
        if (!is_written && out_count_ != 0) require_same_opaque_type(operation_, array, arrays_[0]);
        arrays_.push_back(must_last ? lasting(std::move(array)) : std::move(array));
      }
    }
  }
  page_arrays(const page_arrays&) = delete;
  page_arrays& operator=(const page_arrays&) = delete;

  void refresh_all() {
    for (operand& array : arrays_) refresh({operation_, "an array"}, array);
  }
  template <class View>
  [[nodiscard]] std::vector<View> side(bool is_written) const {
    const std::span all{arrays_};
    std::vector<View> views;
    for (const operand& array : is_written ? all.first(out_count_) : all.subspan(out_count_))
      views.emplace_back(array.view);
    return views;
  }
  [[nodiscard]] device where() const { return device_of_work(arrays_); }
  [[nodiscard]] std::vector<use> uses(const operand& read, const operand& written) const {
    std::vector<use> all;
    all.reserve(arrays_.size() + 2);
    for (const operand& array : arrays_)
      all.push_back({&array, all.size() < out_count_ ? access::write : access::read});
    all.insert(all.end(), {{&read, access::read_indices}, {&written, access::read_indices}});
    return all;
  }

 private:
  std::string_view operation_;
  std::size_t out_count_;
  std::vector<operand> arrays_;  ///< The outs, and then the sources.
};

nb::object copy_pages_any(nb::handle sources, nb::handle source_pages, nb::handle outs,
                          nb::handle out_pages, nb::handle axis, nb::handle ignore_index,
                          bool assume_unique, RESTRIDE_OPTION_PARAMETERS, nb::handle stream,
                          bool non_blocking) {
  const nb::handle out = Py_None;
  const nb::handle type = Py_None;
  const nb::handle where = Py_None;
  auto request = RESTRIDE_RESULT_REQUEST("copy_pages");
  const int along = to_axis({"copy_pages", "axis"}, axis);
  const auto ignored = to_ignored("copy_pages", ignore_index);
  const index_argument given_read{"copy_pages", "source_pages", source_pages};
  const index_argument given_written{"copy_pages", "out_pages", out_pages};
  const nb::tuple from = arrays_of_side(sources);
  const nb::tuple to = arrays_of_side(outs);
  const auto direct = [&] {
    const page_arrays arrays{request, from, to, false};
    const operand read = given_read.take(request);
    const operand written = given_written.take(request);
    request.submit(arrays.uses(read, written), [&](const restride::stream& s) {
      copy_pages(s, arrays.side<any_const_view>(false), any_const_view{read.view},
                 arrays.side<any_view>(true), any_const_view{written.view}, along, request.options,
                 on_stream(s, ignored, assume_unique));
    });
    return nb::none();
  };
  request.run(direct, nb::tuple{from + to}, [&] {
    return nb::make_tuple(given_read.for_operator(request), given_written.for_operator(request),
                          along, to_object(ignored), assume_unique, non_blocking);
  });
  return nb::borrow(outs);
}

class page_object {
 public:
  page_object(nb::handle sources, nb::handle outs, nb::handle axis, nb::handle ignore_index,
              bool assume_unique, RESTRIDE_OPTION_PARAMETERS)
      : request_{.operation = "PagePlan", .out = Py_None},
        arrays_{request_, arrays_of_side(sources), arrays_of_side(outs), true},
        plan_{arrays_.where(), arrays_.side<any_const_view>(false), arrays_.side<any_view>(true),
              to_axis({"PagePlan", "axis"}, axis), RESTRIDE_OPTIONS("PagePlan")},
        ignored_{to_ignored("PagePlan", ignore_index)},
        assume_unique_{assume_unique} {}

  [[nodiscard]] device where() const { return plan_.device(); }

  void run(nb::handle source_pages, nb::handle out_pages, nb::handle stream, bool non_blocking) {
    const operand read = index_argument{"PagePlan", "source_pages", source_pages}.take(request_);
    const operand written = index_argument{"PagePlan", "out_pages", out_pages}.take(request_);
    arrays_.refresh_all();
    const std::vector<use> uses = arrays_.uses(read, written);
    const nb::tuple holder = nb::make_tuple(nb::find(this), read.owner, written.owner);
    submission{"PagePlan", uses, {stream, non_blocking}, holder}.run(
        [&](const restride::stream& s) {
          plan_(s, any_const_view{read.view}, any_const_view{written.view},
                on_stream(s, ignored_, assume_unique_));
        });
  }

 private:
  result_request request_;
  page_arrays arrays_;
  page_plan plan_;
  std::optional<std::int64_t> ignored_;
  bool assume_unique_;
};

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
  module.def(
      "copy_pages", copy_pages_any, nb::arg("sources").none(), nb::arg("source_pages").none(),
      nb::arg("outs").none(), nb::arg("out_pages").none(), nb::arg("axis") = 0, nb::kw_only(),
      nb::arg("ignore_index") = nb::none(), nb::arg("assume_unique") = false,
      RESTRIDE_OPTION_KEYWORDS, RESTRIDE_QUEUEING_KEYWORDS, gated{},
      "Index `out_pages[i]` of each out's `axis` gets index `source_pages[i]` of its source's.\n\n"
      "Each side is an array, or a list of arrays of one layout. Nothing is written for an entry\n"
      "that equals `ignore_index` in either list. The sides may be one pool, if no page is both\n"
      "read and written. It returns `outs`.");
  nb::class_<page_object>(module, "PagePlan",
                          "`copy_pages` between these very arrays, which it keeps alive.")
      .def(nb::init<nb::handle, nb::handle, nb::handle, nb::handle, bool, nb::handle, nb::handle,
                    nb::handle, nb::handle, nb::handle, nb::handle>(),
           nb::arg("sources"), nb::arg("outs"), nb::arg("axis") = 0, nb::kw_only(),
           nb::arg("ignore_index") = nb::none(), nb::arg("assume_unique") = false,
           RESTRIDE_OPTION_KEYWORDS, gated{})
      .def("__call__", &page_object::run, nb::arg("source_pages"), nb::arg("out_pages"),
           nb::kw_only(), RESTRIDE_QUEUEING_KEYWORDS, gated{},
           "The lists may have any length. It can be captured in a CUDA graph.")
      .def("__reduce__",
           [](const page_object&) -> nb::object {
             throw type_error{
                 "PagePlan: it is for the memory of its own arrays, and so cannot be pickled"};
           })
      .def_prop_ro("device",
                   [](const page_object& self) { return to_str(self.where().to_string()); });
}

}  // namespace restride::python
