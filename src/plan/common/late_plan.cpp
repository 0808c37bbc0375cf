#include "plan/common/late_plan.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <restride/detail/late_values.hpp>
#include <restride/error.hpp>

#include "kernels/scales/fold_types.hpp"
#include "plan/common/encoding.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

static_assert(late_values::count == FOLDED_VALUES);

/// The table of values is the inner plan's, and then the kernel's entries. The folded scales go to
/// the start of the scratch memory.
class late_plan final : public launch_plan {
 public:
  late_plan(std::unique_ptr<launch_plan> inner, const element_operation& operation,
            std::span<const i64> channels, const device_traits& traits)
      : inner_{std::move(inner)},
        channels_(channels.begin(), channels.end()),
        in_float64_{operation.affine_in_float64},
        threads_{std::min(fold_kernel_threads, traits.max_block_threads)} {
    kernels = inner_->kernels;
    kernels.emplace_back(kernel_family::fold_scales);
    tables = std::move(inner_->tables);
    values = std::max(inner_->values, tabulated::values);
  }

  void bind(const bindings& run, launch_list& launches) const override {
    const late_values& late = *run.late();
    fold_args args{
        .entries = static_cast<u64>(entries_offset(run)),
        .count = static_cast<u32>(channels_.size()),
        .in_float64 = in_float64_ ? 1U : 0U,
        .has_bias = late.on_host[FOLD_BIAS].empty() && late.on_host[FOLD_MEAN].empty() ? 0U : 1U,
        .arrays = {}};
    for (int i = 0; i < FOLDED_VALUES; ++i) {
      if (const std::optional<any_const_view>& array = late.on_device[i]) {
        args.arrays[i] = {first_element(*array).offset, array->size() > 1 ? array->stride(0) : 0,
                          kind_of(array->dtype()), static_cast<u32>(array->dtype().size())};
      }
    }
    launches.push_back({kernel_family::fold_scales,
                        divide_up(std::ssize(channels_), i64{threads_}),
                        threads_,
                        {scratch_memory, value_table, first_late_value, first_late_value - 1,
                         first_late_value - 2, first_late_value - 3},
                        args});
    launches[0].scratch_bytes = scale_table_bytes(std::ssize(channels_));
    launches[0].may_start_early = true;
    inner_->bind(run, launches);
    for (launch& next : launches) std::ranges::replace(next.pointers, scale_table, scratch_memory);
    launches[1].may_start_early = false;  // Kernels take their tables for constant.
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    const late_values& late = *run.late();
    constexpr std::array<double, FOLDED_VALUES> absent{1, -0.0, 0, 1};
    std::vector<fold_entry> entries;
    for (const i64 channel : channels_) {
      const coefficient numbered = coefficient_at(*run.options[0], channel);
      fold_entry& entry = entries.emplace_back();
      entry.channel = static_cast<u32>(numbered.scale);
      entry.is_real = numbered.bias != 0 ? 1 : 0;
      for (int i = 0; i < FOLDED_VALUES; ++i) {
        const std::vector<double>& given = late.on_host[i];
        entry.on_host[i] = std::bit_cast<u64>(
            given.empty() ? absent[i] : given[given.size() == 1 ? 0 : entry.channel]);
      }
    }
    std::vector<std::byte> table = inner_->tabulate(run);
    table.resize(entries_offset(run));
    append_table(table, entries);
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(1, "folds the scales that are on the device") + inner_->describe();
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return bytes_of(*this, inner_, channels_);
  }

 private:
  [[nodiscard]] i64 entries_offset(const bindings& run) const {
    return scale_table_bytes(std::ssize(channels_)) +
           round_up(std::ssize(run.host_bytes), line_bytes) + inner_->address_table_bytes;
  }

  std::unique_ptr<launch_plan> inner_;
  std::vector<i64> channels_;
  bool in_float64_;
  int threads_;
};

}  // namespace

std::unique_ptr<launch_plan> folding_late_values(std::unique_ptr<launch_plan> plan,
                                                 const element_operation& operation,
                                                 std::span<const i64> channels,
                                                 const device_traits& traits) {
  if (!operation.has_late_values || channels.empty()) return plan;
  if (!traits.has_float64)
    throw unsupported_error{
        "copy: the device lacks float64 arithmetic (cl_khr_fp64), which scales in its memory need"};
  return std::make_unique<late_plan>(std::move(plan), operation, channels, traits);
}

}  // namespace restride::detail::gpu
