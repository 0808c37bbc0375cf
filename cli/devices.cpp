#include "cli/devices.hpp"

#include <algorithm>
#include <ostream>
#include <vector>

#include <fmt/core.h>

#include "cli/json.hpp"

namespace restride::cli {
namespace {

void print_table(const std::vector<device>& devices, const absent_kinds& absent, device best,
                 std::ostream& out) {
  std::size_t name_width = 0;
  for (const auto where : devices) name_width = std::max(name_width, where.info().name.size());

  constexpr auto row = "{:<9} {:<{}}  {:>10}  {:>5}  {}\n";
  out << fmt::format(row, "device", "name", name_width, "memory", "units", "platform");
  for (const auto where : devices) {
    const device_info& info = where.info();
    const auto memory = fmt::format("{:.1f} GiB", static_cast<double>(info.memory_bytes) / 0x1p30);
    out << fmt::format(row, where.to_string(), info.name, name_width, memory, info.compute_units,
                       info.platform);
  }
  for (const auto where : devices) {
    const std::string& why = where.info().why_unusable;
    if (!why.empty()) out << fmt::format("\n{} cannot be used: {}", where.to_string(), why);
  }
  for (const auto& [name, why] : absent) out << fmt::format("\nno {} device: {}", name, why);
  out << fmt::format("\nauto is {}\n", best.to_string());
}

}  // namespace

void list_devices(const devices_request& request, std::ostream& out) {
  const auto devices = request.only ? std::vector{*request.only} : device::all();
  absent_kinds absent;
  for (const auto& [name, kind] :
       {std::pair{"cuda", device_kind::cuda}, {"opencl", device_kind::opencl}}) {
    if (!request.only && !device::why_absent(kind).empty()) absent[name] = device::why_absent(kind);
  }
  if (request.json) {
    print_json(devices, absent, device::best(), out);
  } else {
    print_table(devices, absent, device::best(), out);
  }
}

}  // namespace restride::cli
