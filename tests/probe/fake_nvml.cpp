// Stands in for NVML: one hot card on a narrow link, shared with another process. It lacks the
// query for the highest link generation, as an old driver might.

#include <cstring>

namespace {

int card = 0;

template <class T>
int answer(const void* handle, T* result, T value) {
  if (handle != &card) return 2;
  *result = value;
  return 0;
}

struct process {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance, compute_instance;
};

}  // namespace

extern "C" {

int nvmlInit_v2() {
  return 0;
}
int nvmlDeviceGetHandleByUUID(const char* uuid, void** handle) {
  if (std::strcmp(uuid, "GPU-00010203-0405-0607-0809-0a0b0c0d0eff") != 0) return 6;
  *handle = &card;
  return 0;
}
int nvmlDeviceGetMaxClockInfo(void* handle, int clock, unsigned* megahertz) {
  return answer(handle, megahertz, clock == 2 ? 1215U : 1410U);
}
int nvmlDeviceGetMemoryBusWidth(void* handle, unsigned* bits) {
  return answer(handle, bits, 5120U);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void* handle, unsigned long long* reasons) {
  return answer(handle, reasons, 0x25ULL);
}
int nvmlDeviceGetCurrPcieLinkGeneration(void* handle, unsigned* generation) {
  static unsigned calls = 0;
  return answer(handle, generation, calls++ % 2 == 0 ? 4U : 1U);
}
int nvmlDeviceGetCurrPcieLinkWidth(void* handle, unsigned* lanes) {
  return answer(handle, lanes, 4U);
}
int nvmlDeviceGetMaxPcieLinkWidth(void* handle, unsigned* lanes) {
  return answer(handle, lanes, 16U);
}
int nvmlDeviceGetComputeRunningProcesses_v3(void* handle, unsigned* count, process* found) {
  if (*count < 3) return 7;
  found[0] = found[1] = {100, 1, 0, 0};
  found[2] = {200, 1, 0, 0};
  return answer(handle, count, 3U);
}
}
