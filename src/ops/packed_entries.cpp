// A copy whose list leads into pageable memory. Only its entries cross, packed together, and the
// GPU's side then follows its own list.

#include <functional>
#include <vector>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "ops/crossing.hpp"
#include "ops/index_list.hpp"
#include "ops/listed.hpp"
#include "plan/profile/bus.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/route.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;
using entries = std::span<const i64>;

/// Between the host's arrays at `list`, and the GPU's in order.
void transfer_entries(const stream& s, std::string_view operation,
                      std::span<const any_const_view> sources,
                      std::span<const any_view> destinations, int axis, entries list) {
  const copy_options plain;
  const std::vector options(sources.size(), &plain);
  std::vector<memory> operands;
  for (std::size_t i = 0; i < sources.size(); ++i)
    operands.insert(operands.end(), {memory_of(sources[i]), memory_of(destinations[i])});
  const auto prepare_work = [&] {
    const bool is_upload = sources[0].device().is_cpu();
    const i64 source_step = sources[0].stride(axis);
    const i64 destination_step = destinations[0].stride(axis);
    const transfer each{place_copy(distinct_part(sources[0].slice(axis, 0, 1)),
                                   distinct_part(destinations[0].slice(axis, 0, 1)), plain),
                        std::ssize(list), is_upload ? source_step : destination_step,
                        is_upload ? destination_step : source_step};
    return make_transfer_route(sources[0].device(), destinations[0].device(),
                               std::vector(sources.size(), each), {operands, options});
  };
  submit(s, {operation, operands, options, std::as_bytes(list)},
         plan_key{"entries", sources[0], destinations[0], sources.size(), axis},
         std::ref(prepare_work));
}

class packed_entries {
 public:
  packed_entries(const stream& s, const listed_copy& call, const side_list& read,
                 const side_list& written, i64 length)
      : s_{s}, call_{call}, is_upload_{call.sources[0].device().is_cpu()}, length_{length} {
    if (read.exists && !read.ignored && !written.exists) {
      from_ = read.on_host;
      return;
    }
    kept_entries kept{read, written, length};
    positions_ = kept.close_up();
    kept_from_ = std::move(kept.sources);
    to_ = std::move(kept.destinations);
    from_ = kept_from_;
  }

  void upload(const side_list& written) const {
    const packed_arrays packed = pack_like(call_.sources[0]);
    const std::vector<any_const_view> sources{packed.views.begin(), packed.views.end()};
    move_on_host(call_.sources, packed.views, from_);
    side_list in_order{positions_};
    in_order.ignored = host_indices::nowhere;
    const bool needs_list = std::ssize(from_) != length_;
    submit_lists(s_, with(sources, call_.destinations, call_.options),
                 needs_list ? in_order : side_list{}, written, length_);
  }

  void download(bool is_read_listed) const {
    if (from_.empty()) return;
    const packed_arrays packed = pack_like(call_.destinations[0]);
    const bool needs_list = is_read_listed || std::ssize(from_) != length_;
    submit_lists(s_, with(call_.sources, packed.views, options_by_entry()),
                 needs_list ? side_list{from_} : side_list{}, {}, std::ssize(from_));
    move_on_host(std::vector<any_const_view>{packed.views.begin(), packed.views.end()},
                 call_.destinations, to_);
  }

 private:
  [[nodiscard]] listed_copy with(std::span<const any_const_view> sources,
                                 std::span<const any_view> destinations,
                                 const copy_options& options) const {
    return {call_.operation, sources, destinations, call_.axis,
            nullptr,         nullptr, options,      call_.how};
  }

  /// The pipeline takes an entry at a time. With short runs, the CPU's own gather is the faster.
  [[nodiscard]] packed_arrays pack_like(const any_const_view& host) const {
    dims shape = host.shape();
    dims strides = host.strides();
    shape[call_.axis] = std::ssize(from_);
    strides[call_.axis] = 0;
    const bool has_long_runs =
        run_bytes(host.layout(), call_.axis) >= bus_tuning::shortest_run_bytes;
    return {has_long_runs ? s_ : internal_stream(device::cpu()),
            std::vector(call_.sources.size(), layout{host.dtype(), shape, strides}), call_.axis};
  }

  /// Between the host's arrays, at `list`, and the packed ones.
  void move_on_host(std::span<const any_const_view> sources, std::span<const any_view> destinations,
                    entries list) const {
    if (list.empty()) return;
    if (sources[0].device() == destinations[0].device()) {
      s_.synchronize();
      const side_list listed{list};
      return submit_lists(internal_stream(device::cpu()), with(sources, destinations, {}),
                          is_upload_ ? listed : side_list{}, is_upload_ ? side_list{} : listed,
                          std::ssize(list));
    }
    transfer_entries(s_, call_.operation, sources, destinations, call_.axis, list);
  }

  /// Scales go by the destination's indices.
  [[nodiscard]] copy_options options_by_entry() const {
    copy_options options = call_.options;
    if (modulo(options.channel_axis.value_or(0), call_.sources[0].rank()) != call_.axis)
      return options;
    for (std::vector<double>* values : {&options.scale, &options.bias}) {
      if (values->size() <= 1) continue;
      if (options.late)
        throw unsupported_error{fmt::format(
            "{}: in a graph, a scale for each index of pageable memory cannot be read from a GPU",
            call_.operation)};
      std::vector<double> by_entry;
      by_entry.reserve(to_.size());
      for (const i64 index : to_) by_entry.push_back((*values)[index]);
      *values = std::move(by_entry);
    }
    return options;
  }

  const stream& s_;
  const listed_copy& call_;
  bool is_upload_;
  i64 length_;
  entries from_;  ///< Of the entries that lead somewhere.
  std::vector<i64> kept_from_;
  std::vector<i64> to_;
  std::vector<i64> positions_;  ///< Of each entry among the packed ones.
};

}  // namespace

void submit_packed(const stream& s, const listed_copy& call, const side_list& read,
                   const side_list& written, i64 length) {
  const packed_entries packed{s, call, read, written, length};
  call.sources[0].device().is_cpu() ? packed.upload(written) : packed.download(read.exists);
}

}  // namespace restride::detail
