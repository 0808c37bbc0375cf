#include <mutex>

#include <restride/bin.hpp>
#include <restride/stats.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

struct restride_statistics {
  static constexpr std::string_view kind = "restride_statistics";

  explicit restride_statistics(rs::statistics results) : values{std::move(results)} {}

  rs::statistics values;
  std::once_flag saved;
  std::vector<std::byte> state;
};

namespace {

rs::scalar no_data_of(const restride_stats_options& given) {
  switch (given.no_data_dtype) {
    case RESTRIDE_INT64:
      return *static_cast<const std::int64_t*>(given.no_data);
    case RESTRIDE_UINT64:
      return *static_cast<const std::uint64_t*>(given.no_data);
    case RESTRIDE_FLOAT64:
      return *static_cast<const double*>(given.no_data);
    default:
      throw rs::type_error{fmt::format(
          "no_data_dtype is {}, but must be RESTRIDE_INT64, RESTRIDE_UINT64 or RESTRIDE_FLOAT64",
          given.no_data_dtype)};
  }
}

rs::stats_options stats_options_of(const restride_stats_options* given) {
  const restride_stats_options fields = options_of(given, "options");
  rs::stats_options options{.ddof = fields.ddof, .skip_nan = fields.skip_nan != 0};
  const auto axes = option_list(fields.axes, fields.axis_count, "axes");
  if (!axes.empty()) options.axis = axes;
  if (fields.no_data != nullptr) options.no_data = no_data_of(fields);
  return options;
}

}  // namespace

restride_status restride_stats(const restride_stream* stream, const restride_view* source,
                               const restride_stats_options* options,
                               restride_statistics** result) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    create(result,
           [&] { return rs::stats(s, view(source, "source"), stats_options_of(options)).get(); });
  });
}

restride_status restride_statistics_values(const restride_statistics* statistics,
                                           restride_stats_values* result) {
  return guarded(__func__, [&] {
    restride_stats_values& filled = sized(result, "result");
    const auto held = object_of(statistics, "statistics");
    const rs::statistics& all = held->values;
    filled = {filled.size,    all.count.size(), all.count.data(), all.mean.data(),
              all.var.data(), all.std.data(),   all.min.data(),   all.max.data()};
  });
}

restride_status restride_statistics_merge(const restride_statistics* first,
                                          const restride_statistics* second,
                                          restride_statistics** result) {
  return guarded(__func__, [&] {
    create(result, [&] {
      return object_of(first, "first")->values.merge(object_of(second, "second")->values);
    });
  });
}

restride_status restride_statistics_state(const restride_statistics* statistics, const void** bytes,
                                          size_t* length) {
  return guarded(__func__, [&] {
    const void*& first = required(bytes, "bytes");
    size_t& count = required(length, "length");
    const auto held = object_of(statistics, "statistics");
    std::call_once(held->saved, [&] { held->state = held->values.state(); });
    first = held->state.data();
    count = held->state.size();
  });
}

restride_status restride_statistics_from_state(const void* bytes, size_t length,
                                               restride_statistics** result) {
  return guarded(__func__, [&] {
    create(result, [&] {
      return rs::statistics::from_state(
          list_of(static_cast<const std::byte*>(bytes), length, "bytes"));
    });
  });
}

restride_status restride_statistics_destroy(restride_statistics* statistics) {
  return destroy(__func__, statistics);
}

restride_status restride_bin(const restride_stream* stream, const restride_view* source,
                             const restride_view* destination, const int64_t* bins, int32_t how) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    using enum rs::bin_rule;
    const rs::any_view from = view(source, "source");
    rs::bin(s, from, view(destination, "destination"), dims_of(bins, from.rank(), "bins"),
            choice(how, "how", {mean, sum, min, max}));
  });
}
