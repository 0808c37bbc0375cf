#pragma once

/// @file
/// Copies with an index list on each side, between many arrays at once.

#include <cstdint>
#include <memory>
#include <vector>

#include <restride/gather.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {
struct page_pools;
}  // namespace detail

/// Index `destination_pages[i]` of each destination's `axis` gets index `source_pages[i]` of its
/// source's.
///
/// The sources share a layout, and so do the destinations. The two sides have the same extents on
/// the other axes, and `options` apply as in `copy`. The lists are read and checked as a `gather`'s
/// and a `scatter`'s are, and nothing is written for an entry that either ignores.
///
/// An array may be on both sides, but a page that is then both read and written is an
/// `overlap_error`, unless `assume_unique` skips that check. So is any other overlap.
void copy_pages(const stream& s, const std::vector<any_const_view>& sources,
                const any_const_view& source_pages, const std::vector<any_view>& destinations,
                const any_const_view& destination_pages, int axis, const copy_options& options = {},
                const index_options& how = {});
void copy_pages(const stream& s, const std::vector<any_const_view>& sources,
                const std::vector<std::int64_t>& source_pages,
                const std::vector<any_view>& destinations,
                const std::vector<std::int64_t>& destination_pages, int axis,
                const copy_options& options = {}, const index_options& how = {});

/// `copy_pages` between arrays that are checked once, and must outlive its runs.
class page_plan {
 public:
  page_plan(restride::device where, const std::vector<any_const_view>& sources,
            const std::vector<any_view>& destinations, int axis, const copy_options& options = {});

  /// The lists may have any length.
  void operator()(const stream& s, const any_const_view& source_pages,
                  const any_const_view& destination_pages, const index_options& how = {}) const;
  void operator()(const stream& s, const std::vector<std::int64_t>& source_pages,
                  const std::vector<std::int64_t>& destination_pages,
                  const index_options& how = {}) const;

  [[nodiscard]] restride::device device() const noexcept;

 private:
  std::shared_ptr<const detail::page_pools> pools_;
};

}  // namespace RESTRIDE_EXPORT restride
