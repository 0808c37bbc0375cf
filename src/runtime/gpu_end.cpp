#include <algorithm>
#include <tuple>

#include "plan/common/simplify.hpp"
#include "plan/profile/bus.hpp"
#include "runtime/route.hpp"
#include "runtime/transfer_ends.hpp"

namespace restride::detail {
namespace {

/// The GPU's step for all of a parcel's entries.
copy_problem step_of(const split_copy& kind, const parcel& box, std::int64_t device_step,
                     bool is_source) {
  const copy_problem& one = is_source ? kind.pack : kind.unpack;
  if (box.entries == 1) return one;
  std::vector<copy_axis> axes = one.axes;
  axes.push_back({box.entries, is_source ? device_step : kind.buffer_bytes,
                  is_source ? kind.buffer_bytes : device_step});
  copy_problem all = simplify_axes(one.operation, std::move(axes));
  all.source_shift += one.source_shift;
  all.destination_shift += one.destination_shift;
  return all;
}

}  // namespace

gpu_end::gpu_end(const chunked_transfers& chunks, std::span<const transfer> transfers, side own,
                 device where, const batch_placement& placement)
    : chunks_{chunks}, is_source_{own == side::source} {
  const std::size_t own_operand = is_source_ ? 0 : 1;
  std::map<std::array<std::int64_t, 4>, const prepared_work*> single_kernels;
  const auto prepare_kernel = [&](const command& next, std::vector<placed_copy> copies) {
    scratch_bytes_ = chunks.chunk_bytes;
    const parcel& first = next.parcels[0];
    if (copies.size() == 1) {
      const std::int64_t alignment =
          is_source_ ? copies[0].source_alignment : copies[0].destination_alignment;
      const prepared_work*& shared = single_kernels[{
          first.kind, first.entries, transfers[first.transfer].device_step, alignment}];
      if (shared == nullptr)
        shared = kernels_.emplace_back(prepare(backend_of(where), copies[0])).get();
      return shared;
    }
    // The scratch memory is a buffer of its own, so that no table depends on where it is.
    batch_placement places;
    places.shares_values = placement.shares_values;
    std::map<std::int32_t, std::int32_t> firsts;
    for (const parcel& box : next.parcels) {
      const auto operand = static_cast<std::int32_t>(places.buffers.size() + own_operand);
      const std::int32_t buffer =
          firsts.try_emplace(placement.buffers[2 * box.transfer + own_operand], operand)
              .first->second;
      places.buffers.insert(places.buffers.end(),
                            {is_source_ ? buffer : 0, is_source_ ? 1 : buffer});
    }
    return static_cast<const prepared_work*>(
        kernels_.emplace_back(prepare(backend_of(where), batch_problem{std::move(copies), places}))
            .get());
  };

  for (std::size_t chunk = 0; chunk < chunks.chunk_ends.size(); ++chunk) {
    const std::span parcels = chunks.chunk(chunk);
    std::vector<command>& commands = commands_.emplace_back();
    command shared{};
    std::vector<placed_copy> copies;
    const auto finish_shared = [&] {
      if (copies.empty()) return;
      shared.kernel = prepare_kernel(shared, std::exchange(copies, {}));
      commands.push_back(std::exchange(shared, {}));
    };
    for (const parcel& box : parcels) {
      const transfer& whole = transfers[box.transfer];
      const split_copy& kind = chunks.kinds[box.kind];
      const copy_problem step = step_of(kind, box, whole.device_step, is_source_);
      const std::int64_t offset = (is_source_ ? box.source_offset : box.destination_offset) +
                                  box.first_entry * whole.device_step;
      if (step.is_one_run() && parcels.size() <= bus_tuning::most_commands_for_chunk) {
        finish_shared();
        commands.push_back({{&box, 1},
                            {offset + (is_source_ ? step.source_shift : step.destination_shift)},
                            nullptr});
        continue;
      }
      const std::int64_t on_gpu = shifted_alignment(
          is_source_ ? whole.copy.source_alignment : whole.copy.destination_alignment, offset);
      const std::int64_t in_buffer = shifted_alignment(0, kind.buffer_origin);
      copies.push_back({step, is_source_ ? on_gpu : in_buffer, is_source_ ? in_buffer : on_gpu});
      shared.parcels = {&box + 1 - copies.size(), copies.size()};
      shared.offsets.push_back(offset);
      if (transfers.size() == 1) finish_shared();  // So no table of one copy holds addresses.
    }
    finish_shared();
  }
}

template <class Use>
void gpu_end::bind(const command& next, const bindings& run, address scratch,
                   const Use& use) const {
  std::vector<address> operands;
  std::vector<const copy_options*> options;
  for (std::size_t i = 0; i < next.parcels.size(); ++i) {
    const parcel& box = next.parcels[i];
    const address own = run.operands[2 * box.transfer + (is_source_ ? 0 : 1)] + next.offsets[i];
    const address buffered = scratch + (box.in_chunk + chunks_.kinds[box.kind].buffer_origin);
    operands.insert(operands.end(), {is_source_ ? own : buffered, is_source_ ? buffered : own});
    options.push_back(run.options[box.transfer]);
  }
  use(bindings{operands, options});
}

void gpu_end::load_values(const bindings& run, value_tables& tables) const {
  for (const std::vector<command>& commands : commands_) {
    for (const command& next : commands) {
      if (next.kernel != nullptr && next.kernel->values != tabulated::nothing)
        bind(next, run, {}, [&](const bindings& its) { next.kernel->load_values(its, tables); });
    }
  }
}

void gpu_end::queue(const work_call& call, stream_backend& queue, address scratch,
                    std::int64_t chunk, std::byte* buffer) const {
  for (const command& next : commands_[chunk]) {
    const parcel& first = next.parcels.front();
    const std::int64_t bytes =
        next.parcels.back().in_chunk + chunks_.bytes_of(next.parcels.back()) - first.in_chunk;
    const address on_gpu =
        next.kernel != nullptr
            ? scratch + first.in_chunk
            : call.operands[2 * first.transfer + (is_source_ ? 0 : 1)] + next.offsets[0];
    if (!is_source_) queue.upload(buffer + first.in_chunk, on_gpu, bytes);
    if (next.kernel != nullptr) {
      bind(next, call, scratch, [&](const bindings& its) {
        work_call step = call.step(queue, {});
        static_cast<bindings&>(step) = its;
        next.kernel->run(step);
      });
    }
    if (is_source_) queue.download(on_gpu, buffer + first.in_chunk, bytes);
  }
}

}  // namespace restride::detail
