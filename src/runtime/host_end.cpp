#include <algorithm>
#include <array>
#include <cstring>

#include "backend/cpu/kernels.hpp"
#include "core/mapped_file.hpp"
#include "plan/common/simplify.hpp"
#include "plan/profile/bus.hpp"
#include "plan/profile/files.hpp"
#include "platform/arithmetic.hpp"
#include "platform/pages.hpp"
#include "runtime/transfer_ends.hpp"

namespace restride::detail {

host_end::host_end(const chunked_transfers& chunks, std::span<const transfer> transfers, side own)
    : chunks_{chunks},
      is_source_{own == side::source},
      streams_{is_source_ && (transfers[0].entries != 0 ||
                              chunks.bytes <= bus_tuning::largest_streamed_upload_bytes)} {
  using namespace bus_tuning;
  for (const transfer& next : transfers) {
    const copy_problem& problem = next.copy.problem;
    std::int64_t span = problem.operation.destination.size();
    for (const copy_axis& axis : problem.axes) span += (axis.extent - 1) * axis.destination_stride;
    const bool is_dense = !is_source_ && next.entries == 0 &&
                          span == problem.element_count() * problem.operation.destination.size();
    dense_.push_back(
        {problem.destination_shift, problem.destination_shift + (is_dense ? span : 0)});
    steps_.push_back(next.host_step);
  }
  const std::int64_t piece_bytes = std::clamp(chunks.chunk_bytes / wanted_pieces_in_chunk,
                                              smallest_piece_bytes, largest_piece_bytes);
  for (const split_copy& kind : chunks.kinds) parts_.push_back(cut_into_parts(kind, piece_bytes));
  for (std::size_t chunk = 0; chunk < chunks.chunk_ends.size(); ++chunk) {
    for (const parcel& whole : chunks.chunk(chunk)) {
      for (const part& box : parts_[whole.kind]) {
        const std::int64_t together = std::max<std::int64_t>(piece_bytes / box.bytes, 1);
        for (std::int64_t first = 0; first < whole.entries; first += together)
          pieces_.push_back({&whole, &box, first, std::min(together, whole.entries - first)});
      }
    }
    piece_ends_.push_back(std::ssize(pieces_));
  }
}

std::vector<host_end::part> host_end::cut_into_parts(const split_copy& kind,
                                                     std::int64_t piece_bytes) const {
  using namespace bus_tuning;
  const copy_problem& step = is_source_ ? kind.pack : kind.unpack;
  cpu::cpu_traits traits = cpu::processor_traits();
  traits.streaming_bytes = streams_ ? smallest_piece_bytes : INT64_MAX;
  traits.prefetching_bytes = 0;

  const dims extents = extents_of(step);
  const dims order = innermost_first(step, &copy_axis::destination_stride);
  const std::int64_t size =
      is_source_ ? step.operation.destination.size() : step.operation.source.size();
  const std::span channels =
      step.channels.empty() ? std::span{&step.only_channel, 1} : std::span{step.channels};
  std::vector<part> parts;
  copy_problem last;
  for_each_box(
      extents, choose_box(extents, order, order, piece_bytes / size, 1), order,
      [&](const box& inside) {
        std::vector<copy_axis> axes = step.axes;
        for (int i = 0; i < extents.size(); ++i) axes[i].extent = inside.extents[i];
        copy_problem problem =
            simplify_axes(step.operation, std::move(axes), channels,
                          offset_of(step, inside.origin, &copy_axis::channel_stride));
        const std::int64_t read =
            step.source_shift + offset_of(step, inside.origin, &copy_axis::source_stride);
        const std::int64_t written =
            step.destination_shift + offset_of(step, inside.origin, &copy_axis::destination_stride);
        const dtype buffered =
            is_source_ ? problem.operation.destination : problem.operation.source;
        part next{is_source_ ? read : written, kind.buffer_origin + (is_source_ ? written : read),
                  problem.element_count() * buffered.size(), nullptr};
        if (!problem.is_one_run() || next.bytes >= traits.streaming_bytes)
          next.copy = !parts.empty() && problem == last
                          ? parts.back().copy
                          : std::make_shared<const cpu::tiled_copy>(problem, traits);
        last = std::move(problem);
        parts.push_back(std::move(next));
      });
  return parts;
}

void host_end::move_piece(const work_call& run, std::int64_t number, std::byte* buffer) const {
  const auto& [whole, box, first, entries] = pieces_[number];
  const std::int64_t pitch = chunks_.kinds[whole->kind].buffer_bytes;
  const std::int64_t step = steps_[whole->transfer];
  std::byte* const host =
      run.operands[2 * whole->transfer + (is_source_ ? 0 : 1)].pointer() +
      ((is_source_ ? whole->source_offset : whole->destination_offset) + box->host_offset);
  const auto place_of = [&, list = reinterpret_cast<const std::int64_t*>(run.host_bytes.data()),
                         start = whole->first_entry + first](std::int64_t entry) {
    return step == 0 ? host : host + list[start + entry] * step;
  };
  buffer += whole->in_chunk + first * pitch + box->buffer_offset;
  const cpu::move_kernels& moves = cpu::best_move_kernels();
  cpu::unfinished_line held;
  const mapped_file* const file = is_source_ ? run.file_of(2 * whole->transfer) : nullptr;
  if (file != nullptr && step == 0 && chunks_.bytes >= file_tuning::far_reading_bytes)
    file->read_far_ahead();
  const auto move_run = [&](const std::byte* source, std::byte* destination, std::int64_t bytes) {
    if (streams_) return moves.stream_run_exactly(source, destination, bytes, held);
    if (file != nullptr && bytes >= file_tuning::shortest_read_bytes)
      return file->read({source, source + bytes}, destination);
    std::memcpy(destination, source, bytes);
  };
  // Short entries are put together first, since only whole lines can be streamed.
  std::array<std::byte, 16 << 10> collected;
  const bool collects = streams_ && box->bytes == pitch && pitch <= std::ssize(collected) / 4;
  std::byte* next = collects ? collected.data() : buffer;
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    // The core cannot foresee where a list leads.
    constexpr std::int64_t entries_ahead = 6;
    constexpr std::int64_t most_fetched_bytes = 512;
    for (std::int64_t at = 0; entry + entries_ahead < entries &&
                              at < std::min(box->bytes + cpu::line_bytes - 1, most_fetched_bytes);
         at += cpu::line_bytes)
      __builtin_prefetch(place_of(entry + entries_ahead) + at);
    std::byte* const source = is_source_ ? place_of(entry) : next;
    std::byte* const destination = is_source_ ? next : place_of(entry);
    if (box->copy) {
      box->copy->run(address{source}, address{destination}, *run.options[whole->transfer]);
    } else if (collects) {
      std::memcpy(destination, source, box->bytes);
    } else {
      move_run(source, destination, box->bytes);
    }
    next += pitch;
    if (collects && (entry + 1 == entries || collected.data() + collected.size() - next < pitch)) {
      move_run(collected.data(), buffer, next - collected.data());
      buffer += next - collected.data();
      next = collected.data();
    }
  }
  held.flush();
  if (streams_) moves.finish_streaming();
}

std::vector<std::byte*> host_end::absent_pages(const bindings& run) const {
  std::vector<std::byte*> pages;
  for (std::size_t i = 0; i < dense_.size(); ++i) {
    const auto [begin, end] = dense_[i];
    if (end - begin < 2 * huge_page_bytes) continue;
    const std::span absent =
        absent_huge_pages(run.operands[2 * i + 1].pointer() + begin, end - begin);
    for (std::size_t at = 0; at < absent.size(); at += huge_page_bytes)
      pages.push_back(&absent[at]);
  }
  return pages;
}

}  // namespace restride::detail
