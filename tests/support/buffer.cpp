#include "support/buffer.hpp"

namespace restride::test {
namespace {

layout as_plain_bytes(const bytes& contents) {
  return {dtype::uint8, {contents.size()}};
}

}  // namespace

buffer::buffer(const stream& s, const bytes& contents, placement where) : stream_{s} {
  if (where == placement::pageable) {
    pageable_ = contents;
    return;
  }
  array_.emplace(s, dtype::uint8, dims{contents.size()},
                 where == placement::pinned ? uninitialized | pinned : uninitialized);
  copy(s, host_view(contents.data(), as_plain_bytes(contents)), *array_);
}

any_view buffer::view(const layout& elements) {
  const any_view whole =
      array_ ? array_->view() : host_view(pageable_.data(), as_plain_bytes(pageable_));
  return whole.as_strided(elements);
}

bytes buffer::download() const {
  // Pageable memory must be readable as soon as a copy returns, so no wait may hide a fault.
  if (!array_) return pageable_;
  bytes contents(array_->size());
  copy(stream_, *array_, host_view(contents.data(), as_plain_bytes(contents)));
  return contents;
}

layout shifted(const layout& elements, std::int64_t distance) {
  return {elements.dtype(), elements.shape(), elements.strides(), elements.offset() + distance};
}

}  // namespace restride::test
