#pragma once

// What operations refuse. Each check throws in the name of `operation`, and calls a view its
// `role`.

#include <initializer_list>
#include <string_view>
#include <utility>

#include <restride/copy.hpp>

#include "core/placement.hpp"

namespace restride::detail {

void require_same_shape(std::string_view operation, const dims& source, const dims& destination);

/// Checks the types, and the options for channels of this shape.
void check_conversion(std::string_view operation, dtype source, dtype destination,
                      const dims& shape, const copy_options& options);

/// Checks shapes, types, options and devices, but not overlap. It is cheap enough for every call.
void check_copy(std::string_view operation, device where, const any_const_view& source,
                const any_view& destination, const copy_options& options);

void require_on(std::string_view operation, std::string_view role, const any_const_view& elements,
                device where);

/// That each is on `where` or on the host, and that not all are on the host beside a GPU's stream.
/// Gives whether the call crosses the bus.
bool require_reachable(std::string_view operation, device where,
                       std::initializer_list<std::pair<std::string_view, device>> arrays);

/// That a plan's stream is on its device.
void require_stream_on(std::string_view operation, const stream& s, device planned);

/// That a plan's view has the planned device, type, shape and strides.
void require_same(std::string_view operation, std::string_view role, const any_const_view& given,
                  const any_const_view& planned);

void require_distinct_elements(std::string_view operation, const any_const_view& destination);

[[nodiscard]] bool share_bytes(const any_const_view& a, const any_const_view& b);

void require_disjoint(std::string_view operation, std::string_view role,
                      const any_const_view& elements, const any_const_view& destination);

}  // namespace restride::detail
