#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/pages.hpp>

#include "core/axis.hpp"
#include "ops/checks.hpp"
#include "ops/listed.hpp"
#include "plan/common/neighbours.hpp"

namespace restride {

/// The arrays of both sides, once they have been checked.
struct detail::page_pools {
  page_pools(std::string_view name, device place, std::vector<any_const_view> from,
             std::vector<any_view> to, int given_axis, copy_options its_options)
      : operation{name},
        where{place},
        sources{std::move(from)},
        destinations{std::move(to)},
        options{std::move(its_options)} {
    if (sources.empty() || sources.size() != destinations.size()) {
      throw shape_error{
          fmt::format("{}: there are {} sources and {} destinations, but there must be one or "
                      "more, and as many of each",
                      operation, sources.size(), destinations.size())};
    }
    require_reachable(operation, where,
                      {{"source", sources[0].device()}, {"destination", destinations[0].device()}});
    require_one_layout("source", sources);
    require_one_layout("destination", destinations);
    const any_view& first = destinations[0];
    axis = resolve_axis(operation, given_axis, first.rank());
    dims wanted = first.shape();
    if (sources[0].rank() == first.rank()) wanted[axis] = sources[0].extent(axis);
    if (sources[0].shape() != wanted) {
      throw shape_error{fmt::format(
          "{}: the sources have shape {} and the destinations {}, but only axis {} may differ",
          operation, sources[0].shape().to_string(), first.shape().to_string(), axis)};
    }
    check_conversion(operation, sources[0].dtype(), first.dtype(), first.shape(), options);
    require_distinct_elements(operation, first);
    if (sources[0].size() != 0 && first.size() != 0) check_overlaps();
  }

  void submit(const stream& s, const any_const_view& read, const any_const_view& written,
              const index_options& how) const {
    require_list(operation, read);
    require_list(operation, written);
    if (read.size() != written.size()) {
      throw shape_error{fmt::format("{}: there are {} pages to read, but {} to write", operation,
                                    read.size(), written.size())};
    }
    submit_listed(
        s, {operation, sources, destinations, axis, &read, &written, options, how, is_one_pool});
  }

  std::string_view operation;
  device where;
  std::vector<any_const_view> sources;
  std::vector<any_view> destinations;
  copy_options options;
  int axis = 0;
  bool is_one_pool = false;

 private:
  static bool are_alike(const any_const_view& a, const any_const_view& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape() &&
           (a.size() == 0 || same_steps(a.layout(), b.layout()));
  }

  template <class View>
  void require_one_layout(std::string_view role, const std::vector<View>& arrays) const {
    for (const View& array : arrays) {
      if (array.device() == arrays[0].device() && are_alike(array, arrays[0])) continue;
      const std::string message = fmt::format(
          "{}: the arrays of a side must share a layout, but {} {} is {}, and {} 0 is {}",
          operation, role, &array - arrays.data(), describe(array), role, describe(arrays[0]));
      if (array.device() != arrays[0].device()) throw device_error{message};
      array.dtype() != arrays[0].dtype() ? throw type_error{message} : throw shape_error{message};
    }
  }

  void check_overlaps() {
    std::vector<placed_view> views;
    views.reserve(2 * sources.size());
    for (const any_view& array : destinations)
      views.push_back(place_view(memory_of(array), array.layout(), true));
    for (const any_const_view& array : sources)
      views.push_back(place_view(memory_of(array), array.layout(), false));
    for_each_suspect_pair(views, [&](std::size_t written, std::size_t other) {
      const any_const_view destination = destinations[written];
      const bool is_source = other >= sources.size();
      const std::size_t index = other % sources.size();
      const any_const_view seen = is_source ? sources[index] : any_const_view{destinations[index]};
      if (is_source && are_alike(seen, destination) &&
          distance_between(memory_of(seen), memory_of(destination)) == 0) {
        is_one_pool = true;
      } else if (share_bytes(seen, destination)) {
        throw overlap_error{fmt::format(
            "{}: destination {}, {}, overlaps {} {}, {}", operation, written, describe(destination),
            is_source ? "source" : "destination", index, describe(seen))};
      }
    });
  }
};

void copy_pages(const stream& s, const std::vector<any_const_view>& sources,
                const any_const_view& source_pages, const std::vector<any_view>& destinations,
                const any_const_view& destination_pages, int axis, const copy_options& options,
                const index_options& how) {
  detail::page_pools{"copy_pages", s.device(), sources, destinations, axis, options}.submit(
      s, source_pages, destination_pages, how);
}

void copy_pages(const stream& s, const std::vector<any_const_view>& sources,
                const std::vector<std::int64_t>& source_pages,
                const std::vector<any_view>& destinations,
                const std::vector<std::int64_t>& destination_pages, int axis,
                const copy_options& options, const index_options& how) {
  copy_pages(s, sources, detail::view_of_list(source_pages), destinations,
             detail::view_of_list(destination_pages), axis, options, how);
}

page_plan::page_plan(restride::device where, const std::vector<any_const_view>& sources,
                     const std::vector<any_view>& destinations, int axis,
                     const copy_options& options)
    : pools_{std::make_shared<const detail::page_pools>("page_plan", where, sources, destinations,
                                                        axis, options)} {}

void page_plan::operator()(const stream& s, const any_const_view& source_pages,
                           const any_const_view& destination_pages,
                           const index_options& how) const {
  detail::require_stream_on("page_plan", s, pools_->where);
  pools_->submit(s, source_pages, destination_pages, how);
}

void page_plan::operator()(const stream& s, const std::vector<std::int64_t>& source_pages,
                           const std::vector<std::int64_t>& destination_pages,
                           const index_options& how) const {
  (*this)(s, detail::view_of_list(source_pages), detail::view_of_list(destination_pages), how);
}

device page_plan::device() const noexcept {
  return pools_->where;
}

}  // namespace restride
