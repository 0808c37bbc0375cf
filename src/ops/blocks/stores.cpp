// Memory, and arrays that can only be sliced, as stores.

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>
#include <restride/blocks.hpp>
#include <restride/error.hpp>

#include "ops/crossing.hpp"
#include "plan/blocks/enclosure.hpp"
#include "platform/arithmetic.hpp"
#include "runtime/staging.hpp"

namespace restride {
namespace {

using namespace detail;

class memory_store final : public block_store {
 public:
  memory_store(const memory& block, bool is_writable)
      : block_store{{.is_in_memory = block.file == nullptr, .is_thread_safe = true}},
        block_{block},
        is_writable_{is_writable} {}

  [[nodiscard]] any_const_view read(const layout& part, block_buffer& /*buffer*/) const override {
    return make_view<any_const_view>(block_, part);
  }
  [[nodiscard]] any_view room_for(const layout& part, block_buffer& /*buffer*/) const override {
    if (!is_writable_) throw argument_error{"copy: the destination is read-only"};
    return make_view<any_view>(block_, part);
  }
  void write(const layout& /*part*/, const any_const_view& /*elements*/,
             block_buffer& /*buffer*/) const override {}

 private:
  memory block_;
  bool is_writable_;
};

std::int64_t bytes_in(const layout& elements) {
  return elements.size() * elements.dtype().size();
}

/// Calls `each` with both halves of the axis that has the longest steps, if it has two indices.
template <class View, class Each>
bool halve(const layout& part, const View& elements, const Each& each) {
  int longest = -1;
  for (const std::int64_t axis : axes_by_stride(part)) {
    if (part.shape()[axis] > 1) longest = static_cast<int>(axis);
  }
  if (longest < 0) return false;
  const std::int64_t end = part.extent(longest);
  each(part.slice(longest, 0, end / 2), elements.slice(longest, 0, end / 2));
  each(part.slice(longest, end / 2, end), elements.slice(longest, end / 2, end));
  return true;
}

/// After a reshape, the box around a part can be far larger than the part.
bool is_worth_reading(const enclosure& around, const layout& part) {
  constexpr std::int64_t cheap_bytes = 1 << 20;
  return bytes_in(around.dense) <= std::max(cheap_bytes, 2 * bytes_in(part)) ||
         around.dense.size() <= 2 * part.size();
}

argument_error cannot_be_written() {
  return argument_error{"copy: the destination can only be read"};
}

}  // namespace

any_view block_buffer::take(dtype type, const dims& shape) {
  const layout wanted{type, shape};
  if (!bytes_ || bytes_->size() < bytes_in(wanted)) {
    bytes_.reset();
    bytes_.emplace(internal_stream(device::cpu()), dtype::uint8, dims{bytes_in(wanted)},
                   uninitialized);
  }
  return host_view(bytes_->data(), wanted);
}

any_const_view block_store::read(const layout& /*part*/, block_buffer& /*buffer*/) const {
  throw argument_error{"copy: the source can only be written"};
}

any_view block_store::room_for(const layout& part, block_buffer& buffer) const {
  return buffer.take(part.dtype(), part.shape());
}

void block_store::write(const layout& /*part*/, const any_const_view& /*elements*/,
                        block_buffer& /*buffer*/) const {
  throw cannot_be_written();
}

dims block_store::chunk_of(const layout& part) const {
  return std::vector(part.rank(), 1);
}

stored_view::stored_view(const any_const_view& view)
    : stored_view{std::make_shared<memory_store>(memory_of(view), false), view.layout()} {}

stored_view::stored_view(const any_view& view)
    : stored_view{std::make_shared<memory_store>(memory_of(view), true), view.layout()} {}

sliceable::sliceable(traits own, dtype type, const dims& shape, const dims& chunk)
    : block_store{own}, whole_{type, shape}, chunk_{chunk} {
  if (chunk.empty()) chunk_ = std::vector(shape.size(), 1);
  if (chunk_.size() != shape.size() ||
      std::ranges::any_of(chunk_, [](std::int64_t extent) { return extent < 1; })) {
    throw shape_error{fmt::format("view: chunks of {} do not suit shape {}", chunk.to_string(),
                                  shape.to_string())};
  }
}

any_const_view sliceable::read(const layout& part, block_buffer& buffer) const {
  const enclosure around = enclose(whole_, part);
  if (!is_worth_reading(around, part)) {
    const any_view all = buffer.take(part.dtype(), part.shape());
    read_into(part, all);
    return all;
  }
  const any_const_view got = read_slices(around.box, buffer);
  if (got.dtype() != whole_.dtype() || got.shape() != around.box.count || !got.device().is_cpu()) {
    throw type_error{fmt::format("read: a slice of {} {} should be {} {} on cpu, but is {}",
                                 whole_.dtype().name(), whole_.shape().to_string(),
                                 whole_.dtype().name(), around.box.count.to_string(),
                                 describe(got))};
  }
  if (got.is_dense()) return got.as_strided(around.within);
  const auto dense = std::make_shared<any_array>(internal_stream(device::cpu()), got.dtype(),
                                                 got.shape(), uninitialized);
  copy(dense->stream(), got, *dense);
  buffer.held = dense;
  return dense->view().as_strided(around.within);
}

void sliceable::read_into(const layout& part, const any_view& destination) const {
  if (!is_worth_reading(enclose(whole_, part), part) &&
      halve(part, destination,
            [&](const layout& half, const any_view& its) { read_into(half, its); }))
    return;
  block_buffer buffer;
  copy(internal_stream(device::cpu()), read(part, buffer), destination);
}

any_view sliceable::room_for(const layout& part, block_buffer& buffer) const {
  if (part.dtype().size() != whole_.dtype().size()) {
    throw argument_error{
        fmt::format("copy: an array of {} that can only be sliced is written in "
                    "whole elements, and not as {}",
                    whole_.dtype().name(), part.dtype().name())};
  }
  const enclosure around = enclose(whole_, part);
  return around.dense.size() == part.size()
             ? room_for_slices(around.box, buffer).as_strided(around.within)
             : buffer.take(part.dtype(), part.shape());
}

void sliceable::write(const layout& part, const any_const_view& elements,
                      block_buffer& buffer) const {
  const enclosure around = enclose(whole_, part);
  if (around.dense.size() == part.size()) return write_slices(around.box, buffer);
  write_from(part, elements);
}

void sliceable::write_from(const layout& part, const any_const_view& source) const {
  const enclosure around = enclose(whole_, part);
  if (around.dense.size() != part.size()) {
    const auto write_half = [&](const layout& half, const any_const_view& its) {
      write_from(half, its);
    };
    if (halve(part, source, write_half)) return;
    throw argument_error{"copy: the destination's elements straddle those of its array"};
  }
  block_buffer buffer;
  copy(internal_stream(device::cpu()), source,
       room_for_slices(around.box, buffer).as_strided(around.within));
  write_slices(around.box, buffer);
}

dims sliceable::chunk_of(const layout& part) const {
  dims chunk = std::vector(part.rank(), 1);
  for (int axis = 0; axis < part.rank() && part.size() != 0; ++axis) {
    const std::int64_t stride = std::abs(part.stride(axis));
    // Of the array's axes that this one steps along, the outermost with chunks decides.
    for (int own = whole_.rank() - 1; own >= 0 && stride != 0; --own) {
      const bool steps_along = whole_.stride(own) * whole_.extent(own) > stride &&
                               whole_.stride(own) < stride * part.extent(axis);
      if (steps_along && chunk_[own] > 1)
        chunk[axis] =
            divide_up(std::min(chunk_[own], whole_.extent(own)) * whole_.stride(own), stride);
    }
  }
  return chunk;
}

any_view sliceable::room_for_slices(const slices& /*box*/, block_buffer& /*buffer*/) const {
  throw cannot_be_written();
}

void sliceable::write_slices(const slices& /*box*/, block_buffer& /*buffer*/) const {
  throw cannot_be_written();
}

}  // namespace restride
