#pragma once

#include <cstdint>
#include <optional>

#include <restride/array.hpp>

#include "support/reference.hpp"

namespace restride::test {

enum class placement : std::uint8_t { device, pageable, pinned };

/// Plain bytes, on a stream's device or on the host, that can be viewed in any layout.
class buffer {
 public:
  buffer(const stream& s, const bytes& contents, placement where = placement::device);

  /// The layout's offset counts from the buffer's first byte.
  [[nodiscard]] any_view view(const layout& elements);
  /// The contents, after the work queued on the stream.
  [[nodiscard]] bytes download() const;

 private:
  stream stream_;
  bytes pageable_;
  std::optional<any_array> array_;
};

/// The same elements, `distance` bytes further on.
layout shifted(const layout& elements, std::int64_t distance);

}  // namespace restride::test
