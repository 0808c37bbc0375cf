// CUDA interop in a build without CUDA, so that one program links against either build.

#ifndef RESTRIDE_HAS_CUDA

#include <string>

#include <restride/cuda/interop.hpp>
#include <restride/error.hpp>

namespace restride::cuda {
namespace {

[[noreturn]] void refuse(const std::string& operation) {
  throw device_error{operation + ": restride was built without CUDA"};
}

}  // namespace

stream borrow_stream(CUstream_st* /*handle*/, device /*where*/) {
  refuse("borrow_stream");
}

CUstream_st* native_handle(const stream& /*s*/) {
  refuse("native_handle");
}

any_view borrow_view(void* /*data*/, const layout& /*elements*/, std::optional<device> /*where*/) {
  refuse("borrow_view");
}

any_view borrow_view_unchecked(void* /*data*/, const layout& /*elements*/, device /*where*/) {
  refuse("borrow_view");
}

bool is_pinned(const any_const_view& /*elements*/) {
  refuse("is_pinned");
}

}  // namespace restride::cuda

#endif
