#include <algorithm>

#include "fuzz.hpp"
#include "io/safetensors_header.hpp"

/// The first byte is the size of the data. Whatever is accepted lies within that, and is read the
/// same again once it has been written.
void restride::test::fuzz(std::string_view input) {
  using namespace detail::io;
  if (input.empty()) return;
  const std::int64_t data_bytes = static_cast<unsigned char>(input[0]);
  const safetensors_header header = parse_safetensors_header(input.substr(1), data_bytes, "fuzz");
  for (const tensor_entry& tensor : header.tensors) {
    const layout elements = tensor.elements();
    require(tensor.bytes.begin >= 0 && tensor.bytes.end <= data_bytes);
    require(elements.size() * elements.dtype().size() == tensor.bytes.end - tensor.bytes.begin);
  }
  const std::string text = format_safetensors_header(header, "fuzz");
  const safetensors_header again =
      parse_safetensors_header(text.substr(safetensors_length_bytes), data_bytes, "fuzz");
  require(again.metadata == header.metadata);
  require(std::ranges::equal(again.tensors, header.tensors, [](const auto& a, const auto& b) {
    return a.name == b.name && a.type == b.type && a.shape == b.shape;
  }));
}
