// The indexed kernel does one copy, of which one axis follows the list.

#include <algorithm>

#include "plan/common/pieces.hpp"
#include "plan/gather/indexed_copy.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

list_args encode_list(const indexed_copy& copy) {
  const i64 size = copy.index_type.size();
  list_args list{};
  list.stride = copy.index_stride;
  list.limit = static_cast<u64>(copy.extent);
  (copy.scatters ? list.destination_step : list.source_step) =
      copy.scatters ? copy.destination_stride : copy.source_stride;
  list.channel_step = copy.scatters && copy.has_listed_channels ? 1 : 0;
  list.index_size = static_cast<u32>(size);
  list.unaligned = ((copy.index_alignment | list.stride) & (size - 1)) != 0 ? 1 : 0;
  list.gathers = copy.scatters ? 0 : 1;
  list.is_checked = copy.list != list_place::device ? 1 : 0;
  if (list.is_checked == 0 && copy.index_type.is_signed_integer()) {
    list.sign_shift = static_cast<u32>(64 - 8 * size);
    list.wrap = copy.scatters ? 0 : list.limit;
  }
  return list;
}

/// The table of values holds the list, unless that is on the device, and then the channels.
class indexed_plan final : public launch_plan {
 public:
  indexed_plan(const indexed_copy& copy, const device_traits& traits)
      : copy_{copy}, list_{encode_list(copy)}, threads_{piece_threads(traits)} {
    const copy_problem& slice = copy.slice.problem;
    require_support(slice.operation, traits);
    piece_draft draft{copy.slice, copy.source_stride, copy.destination_stride};
    if (list_.is_checked != 0)
      draft.args.channel_table = round_up(copy.count * copy.index_stride, line_bytes);

    // The side that is not indexed steps evenly along the list.
    const copy_axis along_list = copy.scatters ? copy_axis{copy.count, copy.source_stride, 0}
                                               : copy_axis{copy.count, 0, copy.destination_stride,
                                                           copy.has_listed_channels ? 1 : 0};
    const auto place = std::ranges::find_if(draft.axes, [&](const copy_axis& axis) {
      return axis.destination_stride > copy.walk_stride;
    });
    draft.list_axis = static_cast<int>(place - draft.axes.begin());
    draft.axes.insert(place, along_list);
    pieces_ = cut_into_pieces(draft, traits);

    kernels = {piece_kernel(kernel_family::indexed, !slice.operation.is_move())};
    if (copy.list == list_place::host || !slice.channels.empty()) values = tabulated::values;
    if (copy.list == list_place::operands) values = tabulated::values_and_addresses;
  }

  void bind(const bindings& run, launch_list& launches) const override {
    const bool is_checked = list_.is_checked != 0;
    for (const piece& next : pieces_) {
      indexed_args args{next.args, list_};
      args.piece.source_origin += run.operands[0].offset;
      args.piece.destination_origin += run.operands[1].offset;
      bind_uniform(args.piece.element,
                   coefficient_at(*run.options[0], copy_.slice.problem.only_channel));
      args.list.origin =
          (is_checked ? 0 : run.operands[2].offset) + next.first_entry * list_.stride;
      launches.push_back({kernels[0],
                          blocks_for(args.piece, threads_),
                          threads_,
                          {0, 1, value_table, is_checked ? int{value_table} : 2,
                           is_checked ? no_pointer : index_fault_word},
                          args});
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<i64> indices(list_.is_checked != 0 ? copy_.count : 0);
    for (i64 entry = 0; entry < std::ssize(indices); ++entry)
      indices[entry] = copy_.index_at(run, entry);
    std::vector<std::byte> table;
    append_table(table, indices);
    append_channels(table, copy_.slice.problem, *run.options[0]);
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(pieces_.size(), "indexed kernel, in which one axis follows a list");
  }

 private:
  indexed_copy copy_;
  list_args list_;
  int threads_;
  std::vector<piece> pieces_;
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const indexed_copy& copy, const device_traits& traits) {
  return std::make_unique<indexed_plan>(copy, traits);
}

}  // namespace restride::detail
