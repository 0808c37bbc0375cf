#include <array>
#include <charconv>
#include <ostream>

#include <fmt/core.h>
#include <restride/device.hpp>
#include <restride/error.hpp>

#include "backend/access.hpp"

namespace restride {
namespace {

constexpr std::array kinds{device_kind::cpu, device_kind::cuda, device_kind::opencl};

std::string_view name_of(device_kind kind) {
  if (kind == device_kind::cuda) return "cuda";
  return kind == device_kind::opencl ? "opencl" : "cpu";
}

std::string list_present() {
  std::string text;
  for (const device present : device::all()) {
    text += text.empty() ? "the devices present are: " : ", ";
    text += present.to_string();
  }
  return text;
}

}  // namespace

device::device(device_kind kind, int index) : kind_{kind}, index_{index} {
  const detail::device_list& list = detail::devices_of(kind);
  if (index >= 0 && index < std::ssize(list.devices)) return;
  const std::string reason = list.devices.empty() ? fmt::format(" ({})", list.why_none) : "";
  throw device_error{fmt::format("device: {}:{} is not present{}; {}", name_of(kind), index, reason,
                                 list_present())};
}

device device::parse(std::string_view name) {
  if (name == "auto") return best();
  const std::size_t colon = name.find(':');
  const std::string_view digits = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
  const char* const begin = digits.data();
  const char* const end = begin + digits.size();
  int number = 0;
  const auto [stop, failure] = std::from_chars(begin, end, number);
  if (failure == std::errc{} && stop == end && number >= 0) {
    for (const device_kind candidate : kinds) {
      if (name.substr(0, colon) == name_of(candidate)) return {candidate, number};
    }
  }
  throw argument_error{
      fmt::format("device: '{}' is not cpu, cuda:N, opencl:N or auto; {}", name, list_present())};
}

device device::best() {
  for (const device_kind kind : {device_kind::cuda, device_kind::opencl}) {
    for (const detail::device_backend* candidate : detail::devices_of(kind).devices) {
      const device_info& info = candidate->info();
      if (info.is_gpu && info.why_unusable.empty()) return candidate->where();
    }
  }
  return cpu();
}

std::vector<device> device::all() {
  std::vector<device> present;
  for (const device_kind each : kinds) {
    for (const detail::device_backend* found : detail::devices_of(each).devices) {
      present.push_back(found->where());
    }
  }
  return present;
}

std::string device::why_absent(device_kind kind) {
  const detail::device_list& list = detail::devices_of(kind);
  return list.devices.empty() ? list.why_none : "";
}

std::string device::to_string() const {
  return is_cpu() ? "cpu" : fmt::format("{}:{}", name_of(kind_), index_);
}

const device_info& device::info() const {
  return detail::backend_of(*this).info();
}

std::ostream& operator<<(std::ostream& out, device where) {
  return out << where.to_string();
}

}  // namespace restride
