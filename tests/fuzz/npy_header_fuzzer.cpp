#include "fuzz.hpp"
#include "io/npy_descr.hpp"
#include "io/npy_header.hpp"

/// Whatever is read, is read the same again once it has been written.
void restride::test::fuzz(std::string_view input) {
  const detail::io::npy_header header = detail::io::parse_npy_header(input, "fuzz");
  const dtype type = detail::io::parse_npy_descr(header.descr, "fuzz").type;
  const detail::io::npy_header again = detail::io::parse_npy_header(
      detail::io::format_npy_header(
          {detail::io::format_npy_descr(type), header.fortran_order, header.shape}),
      "fuzz");
  require(again.shape == header.shape && again.fortran_order == header.fortran_order);
  require(detail::io::parse_npy_descr(again.descr, "fuzz").type == type);
}
