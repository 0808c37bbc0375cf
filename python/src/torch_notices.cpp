#include "torch_notices.hpp"

#include <array>
#include <cstdint>

namespace restride::python {
namespace {

struct recorded_use {
  nb::object storage;  ///< A weak reference.
  const void* data = nullptr;
  const queue* stream = nullptr;
};

/// The one entry that may hold a use of this address.
recorded_use& entry_for(const void* data) {
  constexpr int index_bits = 8;
  static auto* const recent = new std::array<recorded_use, 1 << index_bits>;
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  return (*recent)[address * 0x9e3779b97f4a7c15U >> (64 - index_bits)];
}

}  // namespace

void mark_tensor_written(const operand& tensor) {
  static const nb::handle method = interned("mark_written");
  tensor.from->adapter.attr(method)(nb::make_tuple(tensor.origin));
}

void record_tensor_use(const operand& tensor, const queue& stream) {
  static const nb::handle untyped_storage = interned("untyped_storage");
  static const nb::handle record_stream = interned("record_stream");
  // The allocator remembers a stream until the memory is freed, so a storage needs it only once.
  const nb::object storage = tensor.origin.attr(untyped_storage)();
  const void* const data = tensor.view.data();
  recorded_use& last = entry_for(data);
  if (last.data == data && last.stream == &stream && last.storage().is(storage)) return;
  tensor.origin.attr(record_stream)(stream.keeper);
  last = {nb::weakref{storage}, data, &stream};
}

}  // namespace restride::python
