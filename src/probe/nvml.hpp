#pragma once

#include <restride/probe.hpp>

#include "probe/target.hpp"

namespace restride::detail::probing {

/// Reads one card's state through NVIDIA's management library, and never changes it. Where the
/// library, the card or a query is missing, it adds nothing.
class nvml_card {
 public:
  explicit nvml_card(const std::optional<gpu_uuid>& uuid,
                     const char* library = "libnvidia-ml.so.1");
  nvml_card(const nvml_card&) = delete;
  nvml_card& operator=(const nvml_card&) = delete;
  ~nvml_card();

  /// Fills in what the driver left empty.
  void complete(device_facts& facts) const;
  /// Adds the present throttling, link and other processes to those seen before.
  void observe(probe_hardware& seen) const;

 private:
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const;
  template <class Value, class... Arguments>
  std::optional<Value> ask(const char* name, Arguments... arguments) const;
  [[nodiscard]] std::optional<int> other_processes() const;

  void* library_ = nullptr;
  bool started_ = false;
  void* card_ = nullptr;
};

}  // namespace restride::detail::probing
