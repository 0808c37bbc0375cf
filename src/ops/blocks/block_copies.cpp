#include <algorithm>
#include <vector>

#include <restride/blocks.hpp>
#include <restride/error.hpp>

#include "core/axis.hpp"
#include "ops/blocks/block_loop.hpp"
#include "ops/calibrate.hpp"
#include "ops/checks.hpp"
#include "plan/common/simplify.hpp"
#include "plan/profile/files.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

/// It returns once the host's memory has been read or written.
void convert_block(const stream& s, const any_const_view& source, const any_view& destination,
                   const copy_options& options) {
  if (source.device() == s.device() || destination.device() == s.device()) {
    copy(s, source, destination, options);
    if (source.device().is_cpu()) s.synchronize();
  } else if (source.device().is_cpu() && destination.device().is_cpu()) {
    any_array on_device{s, destination.dtype(), destination.shape(), uninitialized};
    copy(s, source, on_device, options);
    copy(s, on_device, destination);
    s.synchronize();
  } else {
    copy(internal_stream(device::cpu()), source, destination, options);
  }
}

class block_copier {
 public:
  block_copier(const stream& s, std::span<const block_copy> pairs, const block_options& how,
               std::string_view operation)
      : s_{s}, pairs_{pairs}, how_{how} {
    for (const auto& [source, destination, options] : pairs) {
      check_copy_in_blocks(operation, source.elements, destination.elements, options);
      is_thread_safe_ = is_thread_safe_ && source.store->is.is_thread_safe &&
                        destination.store->is.is_thread_safe;
    }
    for (const block_copy& pair : pairs) plan(pair, operation);
    order_blocks();
  }

  void run() {
    block_loop loop{std::ssize(tasks_), held_bytes_, is_thread_safe_, how_};
    loop.run([&](std::int64_t number, block_loop::buffers& own) {
      const auto& [source, destination, options] = pairs_[tasks_[number].pair];
      const block_grid& grid = grids_[tasks_[number].pair];
      const dims origin = grid.origin_of(tasks_[number].block);
      const layout place = grid.cut(destination.elements, origin);
      any_const_view block = source.store->read(grid.cut(source.elements, origin), own.read);
      const std::int64_t bytes = block.size_bytes();
      const bool is_ready = destination.store->is.writes_any_block && block.device().is_cpu() &&
                            memory_of(block).file == nullptr && block.is_dense() &&
                            block.dtype() == place.dtype() && !is_affine(options);
      if (!is_ready) {
        const any_view room = destination.store->room_for(place, own.written);
        convert_block(s_, block, room, options_for_block(options, origin, place.shape()));
        block = room;
      }
      if (destination.store->is.is_sequential) loop.wait_for_turn(number);
      destination.store->write(place, block, own.written);
      return bytes;
    });
  }

 private:
  struct task {
    std::size_t pair;
    std::int64_t block;
    double progress;  ///< The share of its destination's store that comes before it.
  };

  void plan(const block_copy& pair, std::string_view operation) {
    const std::int64_t in = pair.source.elements.dtype().size();
    const std::int64_t out = pair.destination.elements.dtype().size();
    // A device's own pair counts too, as it may be host memory.
    const std::int64_t bytes_each = (s_.device().is_cpu() ? 1 : 2) * (in + out);
    block_limits limits =
        limits_for(operation, how_.memory, bytes_each, std::max(in, out), is_thread_safe_);
    const bool is_saved =
        pair.source.store->is.is_in_memory && !pair.destination.store->is.is_in_memory;
    if (is_saved && is_thread_safe_ && !s_.device().is_cpu())
      limits.enough_elements = file_tuning::enough_downloaded_block_bytes / out;
    std::vector sides{side_of(pair.destination), side_of(pair.source)};
    if (pair.destination.store->is.is_sequential) {
      // That order may read the whole source for each block, so its blocks are few.
      if (!pair.source.elements.is_dense()) limits.enough_elements = limits.most_elements;
      sides.pop_back();
    }
    const dims block = choose_block(sides, limits);
    grids_.emplace_back(pair.source.elements.shape(), block);
    held_bytes_ = std::max(held_bytes_, layout{dtype::uint8, block}.size() * bytes_each);
  }

  /// A file takes one writer at a time, so the threads are dealt out among the destinations. All
  /// advance at one rate, or the largest would be left to end alone.
  void order_blocks() {
    for (std::size_t first = 0, end = 0; first < pairs_.size(); first = end) {
      std::int64_t blocks = 0;
      while (end < pairs_.size() &&
             pairs_[end].destination.store == pairs_[first].destination.store)
        blocks += grids_[end++].size();
      std::int64_t before = 0;
      for (std::size_t pair = first; pair < end; ++pair) {
        for (std::int64_t block = 0; block < grids_[pair].size(); ++block)
          tasks_.push_back({pair, block, real(before++) / real(blocks)});
      }
    }
    if (is_thread_safe_) std::ranges::stable_sort(tasks_, {}, &task::progress);
  }

  const stream& s_;
  std::span<const block_copy> pairs_;
  const block_options& how_;
  bool is_thread_safe_ = true;
  std::vector<block_grid> grids_;
  std::int64_t held_bytes_ = 0;
  std::vector<task> tasks_;
};

}  // namespace

copy_options options_for_block(copy_options options, const dims& origin, const dims& extents) {
  if (options.calibration)
    return calibrated(cut_to_block(*options.calibration, origin, extents), options.rounding);
  for (std::vector<double>* values : {&options.scale, &options.bias}) {
    if (values->size() <= 1) continue;
    const int axis = resolve_axis("copy", options.channel_axis.value_or(0), origin.size());
    *values = {values->begin() + origin[axis], values->begin() + origin[axis] + extents[axis]};
  }
  return options;
}

void check_copy_in_blocks(std::string_view operation, const layout& source,
                          const layout& destination, const copy_options& options) {
  require_same_shape(operation, source.shape(), destination.shape());
  if (options.calibration) return check_broadcasts(operation, source.dtype(), destination, options);
  check_conversion(operation, source.dtype(), destination.dtype(), source.shape(), options);
}

void copy_in_blocks(const stream& s, std::span<const block_copy> pairs, const block_options& how,
                    std::string_view operation) {
  refuse_capture(operation, s, "work on files");
  block_copier copier{s, pairs, how, operation};
  // Some blocks are read by no stream, or by another.
  s.synchronize();
  copier.run();
  s.synchronize();
}

}  // namespace restride
