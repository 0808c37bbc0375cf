#include "fuzz.hpp"
#include "io/text_table.hpp"

namespace restride::test {
namespace {

class bytes_in_memory final : public detail::io::byte_source {
 public:
  explicit bytes_in_memory(std::string_view bytes) : byte_source{"fuzz"}, bytes_{bytes} {}
  [[nodiscard]] std::int64_t size() const noexcept override { return std::ssize(bytes_); }
  void read(std::int64_t offset, void* bytes, std::int64_t count) const override {
    require(offset >= 0 && offset + count <= size());
    bytes_.copy(static_cast<char*>(bytes), count, offset);
  }

 private:
  std::string_view bytes_;
};

}  // namespace

/// The first byte picks the options. The elements delivered fill the shape exactly.
void fuzz(std::string_view input) {
  if (input.empty()) return;
  const auto has = [&](int bit) { return (input.front() >> bit & 1) != 0; };
  std::optional<dtype> wanted;
  if (has(0)) wanted = has(1) ? dtype::int16 : dtype::float16;
  text_options options{.keep_empty_rows = has(6), .exact_integers = has(1)};
  if (has(2)) options.delimiter = ',';
  if (has(3)) options.decimal = ',';
  if (has(4)) options.skip_rows = 1;
  if (has(5)) options.columns = {2, 0};

  std::int64_t bytes = 0;
  const detail::io::table_summary table =
      detail::io::read_text_table(bytes_in_memory{input.substr(1)}, options, wanted,
                                  [&](std::string_view row) { bytes += std::ssize(row); });
  const dims& shape = table.shape;
  require(bytes > 0 && bytes == shape[0] * (shape.size() == 2 ? shape[1] : 1) * table.type.size());
}

}  // namespace restride::test
