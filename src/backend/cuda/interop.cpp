#include <restride/cuda/interop.hpp>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/access.hpp"
#include "backend/cuda/borrowed_stream.hpp"
#include "backend/cuda/pointers.hpp"
#include "backend/cuda/stream.hpp"

namespace restride::cuda {
namespace {

using detail::access;
using detail::cuda::describe_pointer;
using detail::cuda::memory_kind;
using detail::cuda::pointer_info;

void require_cuda(const char* operation, const char* what, device where) {
  if (where.kind() == device_kind::cuda) return;
  throw device_error{fmt::format("{}: the {} is on {}, which is not a CUDA device", operation, what,
                                 where.to_string())};
}

void require_pointer(const void* data, const layout& elements) {
  if (data != nullptr || elements.size() == 0) return;
  throw argument_error{fmt::format("borrow_view: the pointer is null, but shape {} has elements",
                                   elements.shape().to_string())};
}

/// One array may span allocations that the driver has mapped side by side.
void require_same_memory_up_to(std::uintptr_t end, std::uintptr_t begin,
                               const pointer_info& first) {
  for (std::uintptr_t reached = first.allocation_end; reached < end;) {
    const pointer_info next = describe_pointer(reached, "borrow_view");
    if (next.kind != first.kind || next.ordinal != first.ordinal ||
        next.allocation_end <= reached) {
      throw range_error{fmt::format(
          "borrow_view: the elements span {} bytes from {:#x}, but the memory ends after {}",
          end - begin, begin, reached - begin)};
    }
    reached = next.allocation_end;
  }
}

}  // namespace

stream borrow_stream(CUstream_st* handle, device where) {
  require_cuda("borrow_stream", "stream", where);
  auto& gpu = static_cast<detail::cuda::cuda_device&>(detail::backend_of(where));
  return access::make_stream(detail::cuda::borrow_stream(gpu, handle));
}

CUstream_st* native_handle(const stream& s) {
  require_cuda("native_handle", "stream", s.device());
  return static_cast<detail::cuda::cuda_stream&>(access::backend(s)).handle();
}

any_view borrow_view(void* data, const layout& elements, std::optional<device> where) {
  if (where) require_cuda("borrow_view", "memory", *where);
  const detail::device_list& present = detail::cuda_devices();
  if (present.devices.empty()) {
    throw device_error{
        fmt::format("borrow_view: {} is not device memory: {}", data, present.why_none)};
  }
  if (elements.size() == 0)
    return detail::make_view<any_view>({where.value_or(present.devices[0]->where()), data},
                                       elements);
  require_pointer(data, elements);

  const byte_range reach = elements.footprint();
  const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(data) + reach.begin;
  const pointer_info first = describe_pointer(begin, "borrow_view");
  if (first.kind == memory_kind::pageable || first.kind == memory_kind::pinned) {
    throw device_error{
        fmt::format("borrow_view: {:#x} is {} host memory, not device memory; use host_view", begin,
                    first.kind == memory_kind::pinned ? "pinned" : "pageable")};
  }
  require_same_memory_up_to(begin + (reach.end - reach.begin), begin, first);

  const device holder{device_kind::cuda, first.ordinal};
  if (where && *where != holder && first.kind != memory_kind::managed) {
    throw device_error{fmt::format("borrow_view: {} is memory of {}, not of {}", data,
                                   holder.to_string(), where->to_string())};
  }
  return detail::make_view<any_view>({where.value_or(holder), data}, elements);
}

any_view borrow_view_unchecked(void* data, const layout& elements, device where) {
  require_cuda("borrow_view", "memory", where);
  require_pointer(data, elements);
  return detail::make_view<any_view>({where, data}, elements);
}

bool is_pinned(const any_const_view& elements) {
  return elements.device().is_cpu() && elements.size() != 0 &&
         !detail::cuda_devices().devices.empty() &&
         describe_pointer(reinterpret_cast<std::uintptr_t>(elements.data()), "is_pinned").kind ==
             memory_kind::pinned;
}

}  // namespace restride::cuda
