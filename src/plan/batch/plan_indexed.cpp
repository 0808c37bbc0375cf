#include <algorithm>

#include "plan/batch/pieces.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

list_args encode_list(const indexed_copy& copy, std::vector<std::byte>& tables) {
  list_args list{};
  list.limit = static_cast<u64>(copy.extent);
  (copy.scatters ? list.destination_step : list.source_step) =
      copy.scatters ? copy.destination_stride : copy.source_stride;
  list.gathers = copy.scatters ? 0 : 1;
  list.channel_step = copy.scatters && !copy.channels.empty() ? 1 : 0;
  if (!copy.on_device) {
    list.origin = static_cast<i64>(append_bytes(tables, std::as_bytes(std::span{copy.indices})));
    list.stride = list.index_size = sizeof(i64);
    return list;
  }
  const device_indices& indices = *copy.on_device;
  const i64 size = indices.type.size();
  list.origin = indices.first.offset;
  list.stride = indices.stride;
  list.index_size = static_cast<u32>(size);
  list.unaligned = ((list.origin | list.stride) & (size - 1)) != 0 ? 1 : 0;
  if (indices.type.is_signed_integer()) {
    list.sign_shift = static_cast<u32>(64 - 8 * size);
    list.wrap = copy.scatters ? 0 : list.limit;
  }
  return list;
}

}  // namespace

launch_list plan_indexed(const indexed_copy& copy, const device_traits& traits) {
  launch_list result;
  const element_operation& operation = copy.slice.problem.operation;
  result.operations = {operation};
  piece_draft draft{copy.slice, result.tables, copy.source_stride, copy.destination_stride};
  if (!copy.channels.empty()) {
    draft.args.element.affine = AFFINE_PER_ELEMENT;
    draft.args.channel_table = append_channels(result.tables, operation, copy.channels);
  }

  // The side that is not indexed steps evenly along the list.
  const copy_axis along_list = copy.scatters ? copy_axis{copy.count, copy.source_stride, 0}
                                             : copy_axis{copy.count, 0, copy.destination_stride,
                                                         copy.channels.empty() ? 0 : 1};
  const auto place = std::ranges::find_if(draft.axes, [&](const copy_axis& axis) {
    return axis.destination_stride > copy.walk_stride;
  });
  draft.list_axis = static_cast<int>(place - draft.axes.begin());
  draft.axes.insert(place, along_list);

  const list_args list = encode_list(copy, result.tables);
  for (const piece& next : cut_into_pieces(draft, traits)) {
    indexed_launch launch{grid_for(next.args, traits),
                          copy.slice.source.buffer,
                          copy.slice.destination.buffer,
                          copy.on_device ? copy.on_device->first.buffer : nullptr,
                          next.args,
                          list};
    launch.list.origin += next.first_entry * list.stride;
    result.launches.emplace_back(launch);
  }
  return result;
}

}  // namespace restride::detail::gpu
