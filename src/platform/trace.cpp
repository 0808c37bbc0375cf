#include "platform/trace.hpp"

#ifdef RESTRIDE_HAS_CUDA
#include <nvtx3/nvToolsExt.h>

#include <array>
#endif

namespace restride::detail {

#ifdef RESTRIDE_HAS_CUDA

namespace {

/// Only a tool hands out domains, so this is null without one.
nvtxDomainHandle_t domain() noexcept {
  static const nvtxDomainHandle_t handle = nvtxDomainCreateA("restride");
  return handle;
}

}  // namespace

bool trace_range::is_tool_attached() noexcept {
  return domain() != nullptr;
}

void trace_range::begin(std::string_view name) noexcept {
  std::array<char, 32> terminated{};
  name.copy(terminated.data(), terminated.size() - 1);
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = terminated.data();
  nvtxDomainRangePushEx(domain(), &attributes);
  is_open_ = true;
}

void trace_range::end() noexcept {
  nvtxDomainRangePop(domain());
}

#else  // NVTX comes with the CUDA toolkit.

bool trace_range::is_tool_attached() noexcept {
  return false;
}
void trace_range::begin(std::string_view /*name*/) noexcept {}
void trace_range::end() noexcept {}

#endif

}  // namespace restride::detail
