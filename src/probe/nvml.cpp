#include "probe/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "probe/throttling.hpp"

namespace restride::detail::probing {
namespace {

// From nvml.h, which not every toolkit installs.
constexpr int success = 0;
constexpr int memory_clock = 2;
struct memory_info {
  unsigned long long total, free, used;
};
struct process_info {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance, compute_instance;
};

std::string name_of(const gpu_uuid& uuid) {
  std::string name = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) name += '-';
    name += fmt::format("{:02x}", uuid[i]);
  }
  return name;
}

}  // namespace

template <class... Arguments>
bool nvml_card::call(const char* name, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  return function != nullptr && function(arguments...) == success;
}

template <class Value, class... Arguments>
std::optional<Value> nvml_card::ask(const char* name, Arguments... arguments) const {
  Value value{};
  if (card_ == nullptr || !call(name, card_, arguments..., &value)) return std::nullopt;
  return value;
}

// The library stays loaded, as drivers expect.
nvml_card::nvml_card(const std::optional<gpu_uuid>& uuid, const char* library)
    : library_{uuid ? dlopen(library, RTLD_NOW | RTLD_LOCAL) : nullptr},
      started_{library_ != nullptr && call("nvmlInit_v2")} {
  if (started_ && !call("nvmlDeviceGetHandleByUUID", name_of(*uuid).c_str(), &card_)) {
    card_ = nullptr;
  }
}

nvml_card::~nvml_card() {
  if (started_) call("nvmlShutdown");
}

void nvml_card::complete(device_facts& facts) const {
  if (const auto memory = ask<memory_info>("nvmlDeviceGetMemoryInfo");
      memory && !facts.free_bytes) {
    facts.free_bytes = static_cast<std::int64_t>(memory->free);
  }
  const auto clock = ask<unsigned>("nvmlDeviceGetMaxClockInfo", memory_clock);
  const auto bits = ask<unsigned>("nvmlDeviceGetMemoryBusWidth");
  if (!facts.memory_clock_mhz && clock > 0U && bits > 0U) {
    facts.memory_clock_mhz = *clock;
    facts.bus_width_bits = *bits;
  }
}

void nvml_card::observe(probe_hardware& seen) const {
  const auto reasons = ask<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons");
  for (const throttle_cause& cause : throttle_causes) {
    if ((reasons.value_or(0) & cause.nvml_bit) != 0 &&
        std::ranges::count(seen.throttling, cause.name) == 0) {
      seen.throttling.emplace_back(cause.name);
    }
  }
  // An idle link slows down to save power, so the best state is the one that counts.
  const auto raise = [this](std::optional<int>& best, const char* name) {
    const auto now = static_cast<int>(ask<unsigned>(name).value_or(0));
    if (now > best.value_or(0)) best = now;
  };
  raise(seen.link_generation, "nvmlDeviceGetCurrPcieLinkGeneration");
  raise(seen.link_width, "nvmlDeviceGetCurrPcieLinkWidth");
  raise(seen.max_link_generation, "nvmlDeviceGetMaxPcieLinkGeneration");
  raise(seen.max_link_width, "nvmlDeviceGetMaxPcieLinkWidth");
  seen.other_processes = std::max(seen.other_processes, other_processes());
}

// In a container our own number differs from the one listed, so one entry is taken to be ours.
std::optional<int> nvml_card::other_processes() const {
  std::vector<process_info> processes(256);
  auto count = static_cast<unsigned>(processes.size());
  if (card_ == nullptr ||
      !call("nvmlDeviceGetComputeRunningProcesses_v3", card_, &count, processes.data())) {
    return std::nullopt;
  }
  processes.resize(count);
  std::set<unsigned> distinct;
  for (const process_info& process : processes) distinct.insert(process.pid);
  if (distinct.empty()) return std::nullopt;
  return static_cast<int>(distinct.size()) - 1;
}

}  // namespace restride::detail::probing
