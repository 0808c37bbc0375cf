#include <string>
#include <variant>

#include <restride/batch.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

struct restride_plan {
  static constexpr std::string_view kind = "restride_plan";

  template <class Plan>
  explicit restride_plan(const Plan& plan) : planned{plan}, description{plan.describe()} {}

  std::variant<rs::copy_plan, rs::batch_plan> planned;
  std::string description;
};

restride_status restride_copy(const restride_stream* stream, const restride_view* source,
                              const restride_view* destination,
                              const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    rs::copy(s, view(source, "source"), view(destination, "destination"), copy_options_of(options));
  });
}

restride_status restride_calibrate(const restride_stream* stream, const restride_view* source,
                                   const restride_view* destination,
                                   const restride_calibration* by) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    const restride_calibration fields = options_of(by, "by");
    if (fields.reserved != 0) throw rs::argument_error{"by->reserved must be 0"};
    rs::copy(s, view(source, "source"), view(destination, "destination"),
             rs::calibrated(
                 {view.if_any(fields.scale, "scale"), view.if_any(fields.bias, "bias"),
                  view.if_any(fields.mean, "mean"), view.if_any(fields.deviation, "deviation")},
                 choice(fields.rounding, "rounding", {rs::rounding::nearest, rs::rounding::zero})));
  });
}

restride_status restride_plan_copy(restride_device device, const restride_view* source,
                                   const restride_view* destination,
                                   const restride_copy_options* options, int32_t effort,
                                   restride_plan** result) {
  return guarded(__func__, [&] {
    call_views view;
    create(result, [&] {
      return rs::copy_plan{
          device_of(device), view(source, "source"), view(destination, "destination"),
          copy_options_of(options),
          choice(effort, "effort", {rs::plan_effort::estimate, rs::plan_effort::measure})};
    });
  });
}

restride_status restride_plan_batch(restride_device device, size_t count,
                                    const restride_view* sources, const restride_view* destinations,
                                    const restride_copy_options* options, restride_plan** result) {
  return guarded(__func__, [&] {
    call_views views;
    const auto read = views.list<rs::any_const_view>(sources, count, "sources");
    const auto written = views.list<rs::any_view>(destinations, count, "destinations");
    const rs::copy_options shared = copy_options_of(options);
    std::vector<rs::copy_pair> pairs;
    pairs.reserve(count);
    for (std::size_t i = 0; i < count; ++i) pairs.push_back({read[i], written[i], shared});
    create(result, [&] { return rs::batch_plan{device_of(device), pairs}; });
  });
}

restride_status restride_plan_run(const restride_plan* plan, const restride_stream* stream,
                                  size_t count, const restride_view* sources,
                                  const restride_view* destinations) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& views) {
    const auto held = object_of(plan, "plan");
    if (const auto* batch = std::get_if<rs::batch_plan>(&held->planned)) {
      (*batch)(s, views.list<rs::any_const_view>(sources, count, "sources"),
               views.list<rs::any_view>(destinations, count, "destinations"));
      return;
    }
    if (count != 1) {
      throw rs::shape_error{fmt::format("the plan is of one copy, but count is {}", count)};
    }
    std::get<rs::copy_plan>(held->planned)(s, views(sources, "sources"),
                                           views(destinations, "destinations"));
  });
}

restride_status restride_plan_describe(const restride_plan* plan, const char** result) {
  return guarded(
      __func__, [&] { required(result, "result") = object_of(plan, "plan")->description.c_str(); });
}

restride_status restride_plan_destroy(restride_plan* plan) {
  return destroy(__func__, plan);
}
