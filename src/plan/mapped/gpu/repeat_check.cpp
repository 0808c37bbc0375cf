// Sets up the kernel that finds a scatter's repeated indices.

#include <algorithm>
#include <bit>

#include "plan/mapped/gpu/mapped_form.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {

std::vector<launch> design_repeat_check(const mapped_copy& copy, const device_traits& traits) {
  using namespace kernels;
  const mapped_axis& axis = copy.axes[copy.list_axis()];
  const u64 hashed_words = std::bit_ceil<u64>(2 * axis.extent);
  const auto bitmap_words =
      static_cast<u64>(divide_up(std::max<i64>(axis.destination_reach, 1), i64{32}));
  // The hash table numbers the entries in 32 bits.
  const bool is_hashed = hashed_words < bitmap_words && axis.extent < i64{UINT32_MAX};
  // The scales of late values come first in the scratch memory.
  repeats_args args{
      .source_list = encode_source_list(copy),
      .destination_list = encode_destination_list(copy),
      .entries = static_cast<u64>(axis.extent),
      .table = static_cast<u64>(host_table_offset(copy)),
      .table_words = is_hashed ? hashed_words : bitmap_words,
      .hash_shift = is_hashed ? static_cast<u32>(std::countl_zero(hashed_words) + 1) : 0,
      .phases = 0,
      .is_last = 0,
      .blocks = 0};
  const int threads = std::min(repeats_kernel_threads, traits.max_block_threads);
  const bool is_short = axis.extent <= tuning::most_entries_checked_by_one_block;
  args.blocks =
      is_short
          ? 1
          : static_cast<u32>(std::min<i64>(divide_up(axis.extent, i64{threads}), traits.sm_count));

  std::vector<launch> launches;
  const index_lists& lists = copy.lists;
  const u32 all = REPEATS_CLEAR | REPEATS_ENTER | (lists.checks.finds_shared ? REPEATS_COMPARE : 0);
  for (u32 left = all; left != 0; left -= args.phases) {
    args.phases = is_short ? left : left & -left;
    args.is_last = args.phases == left ? 1 : 0;
    launches.push_back({kernel_family::find_repeats,
                        args.blocks,
                        threads,
                        {scratch_memory, pointer_to(lists.source), pointer_to(lists.destination),
                         fault_word_of(lists)},
                        args});
    launches.back().scratch_bytes = static_cast<i64>(args.table + sizeof(u32) * args.table_words);
  }
  return launches;
}

}  // namespace restride::detail::gpu
