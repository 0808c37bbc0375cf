#include <fmt/core.h>
#include <restride/copy.hpp>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/copy_checks.hpp"
#include "api/live_arrays.hpp"
#include "api/placement.hpp"

namespace restride {

void device_memcpy(const stream& s, const any_const_view& source, const any_view& destination) {
  const auto message = [&](std::string_view requirement) {
    return fmt::format(
        "device_memcpy: the views must {}, but the source is {} and the destination "
        "is {}",
        requirement, detail::describe(source.layout(), source.device()),
        detail::describe(destination.layout(), destination.device()));
  };
  if (source.device() != s.device() || destination.device() != s.device()) {
    throw device_error{message(fmt::format("be on the stream's {}", s.device().to_string()))};
  }
  if (!source.is_dense() || !destination.is_dense()) throw shape_error{message("be dense")};
  const std::int64_t bytes = source.size_bytes();
  if (bytes != destination.size_bytes()) {
    throw shape_error{message(fmt::format("hold the same number of bytes, not {} and {}", bytes,
                                          destination.size_bytes()))};
  }
  if (bytes == 0) return;
  const auto distance = detail::distance_between(source, destination);
  if (distance && -bytes < *distance && *distance < bytes)
    throw overlap_error{message("not overlap")};

  detail::access::backend(s).copy_bytes(detail::first_element(source),
                                        detail::first_element(destination), bytes);
  detail::note_use(detail::memory_of(source), s);
  detail::note_use(detail::memory_of(destination), s);
}

}  // namespace restride
