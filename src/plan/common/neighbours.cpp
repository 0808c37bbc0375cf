// A sweep through memory compares only the views whose spans meet. The columns of one array all
// meet, so such a crowd is folded first: addresses are taken modulo a common stride, which leaves
// each column a span of its own. Views that share a byte still do so after a fold.

#include "plan/common/neighbours.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>
#include <vector>

namespace restride::detail {
namespace {

using i64 = std::int64_t;
using comparison = std::function<void(std::size_t, std::size_t)>;

/// A sweep is cheap while no more than this many views cover the average byte.
constexpr double most_sweep_depth = 8;

/// A view's span, once its outer axes have been folded away.
struct span_of_view {
  std::size_t view;
  i64 begin;
  i64 end;
  i64 folded_from;  ///< The axes with this stride or a greater one are gone.
};

class search {
 public:
  search(std::span<const placed_view> views, const comparison& compare)
      : views_{views}, compare_{compare} {}

  /// Parts the spans into groups that do not meet.
  void split(std::vector<span_of_view> spans) const {
    const auto buffer = [&](const span_of_view& span) { return views_[span.view].buffer; };
    std::ranges::sort(spans, {},
                      [&](const auto& span) { return std::tuple{buffer(span), span.begin}; });
    for (auto first = spans.begin(); first != spans.end();) {
      auto last = first;
      i64 end = first->end;
      double covered = 0;
      for (; last != spans.end() && buffer(*last) == buffer(*first) && last->begin < end; ++last) {
        end = std::max(end, last->end);
        covered += static_cast<double>(last->end - last->begin);
      }
      const std::span group{first, last};
      const bool is_crowd = covered > most_sweep_depth * static_cast<double>(end - first->begin);
      const i64 period = is_crowd ? common_stride(group) : 0;
      if (period == 0) {
        sweep(group);
      } else if (std::ranges::any_of(group, [&](const auto& span) { return is_written(span); })) {
        split(fold(group, period));
      }
      first = last;
    }
  }

 private:
  [[nodiscard]] bool is_written(const span_of_view& span) const {
    return views_[span.view].is_written;
  }

  /// The greatest stride that the span has left, and the bytes that its axes cover. 0 if none.
  [[nodiscard]] std::pair<i64, i64> outer_axis(const span_of_view& span) const {
    const layout& elements = *views_[span.view].elements;
    i64 greatest = 0;
    i64 bytes = 0;
    for (int axis = 0; axis < elements.rank(); ++axis) {
      const i64 stride = std::abs(elements.stride(axis));
      if (elements.extent(axis) == 1 || stride >= span.folded_from || stride < greatest) continue;
      bytes = (stride == greatest ? bytes : 0) + (elements.extent(axis) - 1) * stride;
      greatest = stride;
    }
    return {greatest, bytes};
  }

  /// Divides the outer stride of each span that has gaps, or might have them further in.
  [[nodiscard]] i64 common_stride(std::span<const span_of_view> group) const {
    i64 period = 0;
    for (const span_of_view& span : group) {
      const i64 stride = outer_axis(span).first;
      if (stride > views_[span.view].elements->dtype().size()) period = std::gcd(period, stride);
    }
    return period;
  }

  [[nodiscard]] std::vector<span_of_view> fold(std::span<const span_of_view> group,
                                               i64 period) const {
    std::vector<span_of_view> folded;
    for (span_of_view span : group) {
      i64 length = span.end - span.begin;
      for (;;) {
        const auto [stride, bytes] = outer_axis(span);
        if (stride == 0 || stride % period != 0) break;
        length -= bytes;
        span.folded_from = stride;
      }
      const i64 begin = (span.begin - group.front().begin) % period;
      if (length > period) {
        folded.push_back({span.view, 0, period, 0});
        continue;
      }
      folded.push_back({span.view, begin, begin + length, span.folded_from});
      if (begin + length > period) {
        folded.push_back({span.view, begin - period, begin + length - period, span.folded_from});
      }
    }
    return folded;
  }

  void sweep(std::span<const span_of_view> group) const {
    std::vector<span_of_view> open_sources;
    std::vector<span_of_view> open_destinations;
    for (const span_of_view& next : group) {
      const auto has_ended = [&](const span_of_view& open) { return open.end <= next.begin; };
      std::erase_if(open_destinations, has_ended);
      for (const span_of_view& open : open_destinations) {
        if (open.view != next.view) compare_(open.view, next.view);
      }
      if (is_written(next)) {
        std::erase_if(open_sources, has_ended);
        for (const span_of_view& open : open_sources) compare_(next.view, open.view);
      }
      (is_written(next) ? open_destinations : open_sources).push_back(next);
    }
  }

  std::span<const placed_view> views_;
  const comparison& compare_;
};

}  // namespace

void for_each_suspect_pair(std::span<const placed_view> views, const comparison& compare) {
  std::vector<span_of_view> spans;
  spans.reserve(views.size());
  for (const placed_view& view : views) {
    const byte_range bytes = view.elements->footprint();
    const i64 shift = view.first - view.elements->offset();
    spans.push_back({spans.size(), bytes.begin + shift, bytes.end + shift, INT64_MAX});
  }
  search{views, compare}.split(std::move(spans));
}

}  // namespace restride::detail
