#include "npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::detail::io {
namespace {

using namespace std::string_view_literals;

/// Reads the few kinds of Python literal that a header holds. Nothing is ever evaluated.
class literal_reader {
 public:
  literal_reader(std::string_view text, std::string_view subject)
      : text_{text}, rest_{text}, subject_{subject} {}

  [[noreturn]] void fail(std::string_view expected) const {
    throw io_error{fmt::format("{} has a damaged header: expected {} at character {} of {}",
                               subject_, expected, text_.size() - rest_.size(), text_.size())};
  }

  bool accept(std::string_view token) {
    skip_padding();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  void expect_end() {
    skip_padding();
    if (!rest_.empty()) fail("nothing more");
  }

  /// Reads items, separated and perhaps followed by commas, and then `closer`.
  template <class ReadItem>
  void items_until(std::string_view closer, const ReadItem& read_item) {
    while (!accept(closer)) {
      read_item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    accept("u");  // Python 2's mark of a Unicode string
    const bool single = accept("'");
    if (!single && !accept("\"")) fail("a string");
    const auto length = rest_.find(single ? '\'' : '"');
    if (length == std::string_view::npos) fail("a closing quote");
    const auto value = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return value;
  }

  /// A string's value, or a list's text.
  std::string_view string_or_list() {
    skip_padding();
    if (!rest_.starts_with('[')) return string();
    // Only the message that refuses it needs the list, and the shape holds no later bracket.
    const auto length = rest_.rfind(']');
    if (length == std::string_view::npos) fail("a closing bracket");
    const auto list = rest_.substr(0, length + 1);
    rest_.remove_prefix(list.size());
    return list;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    fail("True or False");
  }

  dims shape() {
    dims extents;
    expect("(");
    items_until(")", [&] {
      if (extents.size() == max_rank) fail(fmt::format("at most {} extents", max_rank));
      extents.push_back(extent());
    });
    return extents;
  }

 private:
  void skip_padding() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\0"sv), rest_.size()));
  }

  std::int64_t extent() {
    std::int64_t value = 0;
    const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (problem != std::errc{} || value < 0) fail("an extent from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2's mark of a long integer
    return value;
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view subject_;
};

}  // namespace

npy_header parse_npy_header(std::string_view text, std::string_view subject) {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<dims> shape;

  literal_reader reader{text, subject};
  reader.expect("{");
  reader.items_until("}", [&] {
    const auto key = reader.string();
    reader.expect(":");
    if (key == "descr" && !descr) {
      descr = reader.string_or_list();
    } else if (key == "fortran_order" && !fortran_order) {
      fortran_order = reader.boolean();
    } else if (key == "shape" && !shape) {
      shape = reader.shape();
    } else {
      reader.fail("'descr', 'fortran_order' and 'shape', once each, and no other key");
    }
  });
  if (!descr) reader.fail("the key 'descr'");
  if (!fortran_order) reader.fail("the key 'fortran_order'");
  if (!shape) reader.fail("the key 'shape'");
  reader.expect_end();
  return {std::string{*descr}, *fortran_order, *shape};
}

std::string format_npy_header(const npy_header& header) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", header.descr,
                     header.fortran_order ? "True" : "False", header.shape.to_string());
}

}  // namespace restride::detail::io
