#include <algorithm>

#include <fmt/core.h>
#include <restride/cuda/interop.hpp>
#include <restride/error.hpp>

#include "backend/access.hpp"
#include "opengl/registration.hpp"
#include "platform/trace.hpp"

namespace restride::opengl {
namespace {

using detail::cuda::check;
using detail::cuda::context_scope;

cudaGraphicsResource_t* as_resources(std::vector<void*>& handles) {
  return reinterpret_cast<cudaGraphicsResource_t*>(handles.data());
}

}  // namespace

mapping::mapping(const stream& s,
                 const std::vector<std::reference_wrapper<const resource>>& resources)
    : stream_{s} {
  const detail::trace_range traced{"mapping"};
  detail::require_gl_context("mapping");
  if (detail::access::backend(s).is_capturing()) {
    throw unsupported_error{
        "mapping: the stream is capturing a graph, which cannot hold a mapping"};
  }
  for (const resource& each : resources) {
    const auto& registered = each.registration("mapping");
    if (registered->where != s.device()) {
      throw device_error{fmt::format("mapping: resource {} is on {}, but the stream is on {}",
                                     mapped_.size(), registered->where.to_string(),
                                     s.device().to_string())};
    }
    if (registered->mapped_on != 0 || std::ranges::count(mapped_, registered) != 0) {
      throw argument_error{
          fmt::format("mapping: resource {} is mapped already, or listed twice", mapped_.size())};
    }
    mapped_.push_back(registered);
    handles_.push_back(registered->handle);
  }
  if (mapped_.empty()) return;

  const context_scope scope{mapped_.front()->context};
  check(cudaGraphicsMapResources(static_cast<int>(handles_.size()), as_resources(handles_),
                                 cuda::native_handle(s)),
        "mapping");
  for (const auto& registered : mapped_) registered->mapped_on = detail::access::backend(s).id();
}

mapping::~mapping() {
  if (mapped_.empty()) return;
  const context_scope scope{mapped_.front()->context};
  cudaGraphicsUnmapResources(static_cast<int>(handles_.size()), as_resources(handles_),
                             cuda::native_handle(stream_));
  for (const auto& registered : mapped_) registered->mapped_on = 0;
}

const std::shared_ptr<detail::gl_registration>& mapping::find(const resource& wanted) const {
  const auto found = std::ranges::find(mapped_, wanted.registration("view"));
  if (found != mapped_.end()) return *found;
  throw argument_error{"view: the resource is not among those that this scope mapped"};
}

any_view mapping::view(const buffer& mapped, const layout& elements) const {
  const detail::gl_registration& registered = *find(mapped);
  const context_scope scope{registered.context};
  void* base = nullptr;  // It may differ from one mapping to the next.
  std::size_t size = 0;
  check(cudaGraphicsResourceGetMappedPointer(&base, &size, registered.handle), "view");
  const std::int64_t bytes = std::min(static_cast<std::int64_t>(size), registered.elements->size());
  const byte_range reach = elements.footprint();
  if (elements.size() > 0 && (reach.begin < 0 || reach.end > bytes)) {
    throw range_error{fmt::format("view: the elements take bytes {} to {} of a buffer of {}",
                                  reach.begin, reach.end, bytes)};
  }
  return detail::make_view<any_view>({registered.where, base}, elements);
}

texels mapping::view(const texture& mapped) const {
  return texels{find(mapped)};
}

}  // namespace restride::opengl
