#include <restride/cuda/interop.hpp>
#include <restride/threads.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

restride_status restride_device_parse(const char* name, restride_device* result) {
  return guarded(__func__, [&] {
    required(result, "result") = to_c(rs::device::parse(&required(name, "name")));
  });
}

restride_status restride_device_count(int32_t* result) {
  return guarded(__func__, [&] {
    required(result, "result") = static_cast<int32_t>(rs::device::all().size());
  });
}

restride_status restride_device_at(int32_t position, restride_device* result) {
  return guarded(__func__, [&] {
    const std::vector<rs::device> all = rs::device::all();
    if (position < 0 || position >= std::ssize(all)) {
      throw rs::range_error{
          fmt::format("position {} is not among {} devices", position, all.size())};
    }
    required(result, "result") = to_c(all[position]);
  });
}

restride_status restride_device_describe(restride_device device, restride_device_info* result) {
  return guarded(__func__, [&] {
    restride_device_info& filled = sized(result, "result");
    const rs::device_info& info = device_of(device).info();
    filled = {filled.size,
              info.name.c_str(),
              info.platform.c_str(),
              info.why_unusable.c_str(),
              info.memory_bytes,
              info.max_allocation_bytes,
              info.row_alignment,
              info.compute_units,
              info.is_gpu};
  });
}

restride_status restride_set_cpu_threads(int32_t count) {
  return guarded(__func__, [&] { rs::set_cpu_threads(count); });
}

restride_status restride_stream_create(restride_device device, restride_stream** result) {
  return guarded(__func__, [&] { create(result, [&] { return rs::stream{device_of(device)}; }); });
}

restride_status restride_stream_borrow_cuda(restride_device device, void* cuda_stream,
                                            restride_stream** result) {
  return guarded(__func__, [&] {
    create(result, [&] {
      return rs::cuda::borrow_stream(static_cast<CUstream_st*>(cuda_stream), device_of(device));
    });
  });
}

restride_status restride_stream_cuda_handle(const restride_stream* stream, void** result) {
  return guarded(__func__,
                 [&] { required(result, "result") = rs::cuda::native_handle(stream_of(stream)); });
}

restride_status restride_stream_synchronize(const restride_stream* stream) {
  return guarded(__func__, [&] { stream_of(stream).synchronize(); });
}

restride_status restride_stream_wait(const restride_stream* stream, const restride_stream* other) {
  return guarded(__func__, [&] { stream_of(stream).wait(stream_of(other, "other").record()); });
}

restride_status restride_stream_destroy(restride_stream* stream) {
  return destroy(__func__, stream);
}
