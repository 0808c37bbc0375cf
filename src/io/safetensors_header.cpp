#include "safetensors_header.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <restride/error.hpp>

#include "byte_source.hpp"

namespace restride::detail::io {
namespace {

constexpr std::string_view metadata_key = "__metadata__";

constexpr auto tensor_types = std::to_array<tensor_type>({
    {"BOOL", "bool", 8},
    {"U8", "uint8", 8},
    {"I8", "int8", 8},
    {"U16", "uint16", 16},
    {"I16", "int16", 16},
    {"U32", "uint32", 32},
    {"I32", "int32", 32},
    {"U64", "uint64", 64},
    {"I64", "int64", 64},
    {"F16", "float16", 16},
    {"BF16", "bfloat16", 16},
    {"F32", "float32", 32},
    {"F64", "float64", 64},
    {"C64", "complex64", 64},
    {"F8_E4M3", "float8_e4m3fn", 8},
    {"F8_E5M2", "float8_e5m2", 8},
    {"F8_E8M0", "float8_e8m0fnu", 8},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz", 8, true},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz", 8, true},
    {"F4", "float4_e2m1fn_x2", 4, true},
    {"F6_E2M3", "float6_e2m3fn_packed", 6, true},
    {"F6_E3M2", "float6_e3m2fn_packed", 6, true},
});

/// Takes the parser's events, so that a repeated name is seen, and no tree is held. The header is
/// at depth 1, a tensor or the metadata at 2, and a tensor's lists at 3.
class header_reader final : public nlohmann::json::json_sax_t {
 public:
  explicit header_reader(std::string_view subject) : subject_{subject} {}

  safetensors_header header;

  bool null() override { return (depth_ == 1 && is_metadata_) || pass_over(); }
  bool boolean(bool /*value*/) override { return pass_over(); }
  bool number_integer(std::int64_t /*negative*/) override { return pass_over(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return pass_over(); }
  bool binary(binary_t& /*value*/) override { return pass_over(); }

  bool number_unsigned(std::uint64_t value) override {
    if (depth_ != 3 || !is_in_list() || value > INT64_MAX) return pass_over();
    if (std::ssize(numbers_) == max_rank) refuse(fmt::format("has over {} axes", max_rank));
    numbers_.push_back(static_cast<std::int64_t>(value));
    return true;
  }

  bool string(std::string& value) override {
    if (depth_ == 2 && is_metadata_) {
      if (!header.metadata.emplace(field_, value).second) refuse("repeats a key");
    } else if (depth_ == 2 && field_ == "dtype") {
      const auto* const found = std::ranges::find(tensor_types, value, &tensor_type::code);
      if (found == tensor_types.end())
        refuse(fmt::format("has the unknown type {}", printable(value)));
      header.tensors.back().type = found;
    } else {
      pass_over();
    }
    return true;
  }

  bool key(std::string& name) override {
    if (depth_ == 1) {
      name_ = name;
      is_metadata_ = name == metadata_key;
      if (!names_.insert(name).second) refuse("is repeated");
    } else if (depth_ == 2) {
      field_ = name;
      if (!is_metadata_ && (fields_ & field_bit()) != 0) refuse("repeats " + field_);
      fields_ |= field_bit();
    }
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ >= 2) pass_over();
    if (depth_ == 1) fields_ = 0;
    if (depth_ == 1 && !is_metadata_) header.tensors.push_back({name_});
    ++depth_;
    return true;
  }
  bool end_object() override {
    if (--depth_ == 1 && !is_metadata_ && fields_ != all_fields)
      refuse("lacks its dtype, shape or data_offsets");
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (depth_ != 2 || !is_in_list()) pass_over();
    numbers_.clear();
    ++depth_;
    return true;
  }
  bool end_array() override {
    if (--depth_ != 2 || !is_in_list()) return true;
    if (field_ == "shape") {
      header.tensors.back().shape = numbers_;
    } else {
      if (numbers_.size() != 2) refuse("does not have two data_offsets");
      header.tensors.back().bytes = {numbers_[0], numbers_[1]};
    }
    return true;
  }

  bool parse_error(std::size_t place, const std::string& /*token*/,
                   const nlohmann::json::exception& /*problem*/) override {
    throw io_error{
        fmt::format("{} has a header that is not JSON in UTF-8, at its byte {}", subject_, place)};
  }

 private:
  static constexpr int all_fields = 7;

  [[nodiscard]] int field_bit() const {
    return field_ == "dtype" ? 1 : field_ == "shape" ? 2 : field_ == "data_offsets" ? 4 : 0;
  }
  [[nodiscard]] bool is_in_list() const { return !is_metadata_ && field_bit() > 1; }

  /// A tensor may have other fields, with any values.
  bool pass_over() const {  // NOLINT(modernize-use-nodiscard)
    if (depth_ == 0)
      throw io_error{fmt::format("{} has a header that is no JSON object", subject_)};
    if (depth_ == 1) refuse("is no JSON object");
    if (is_metadata_) refuse("may hold only strings");
    if (field_bit() == 1) refuse("has a dtype that is no string");
    if (field_bit() != 0) refuse(fmt::format("has a {} that is no list of sizes", field_));
    return true;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw io_error{
        fmt::format("{} has a damaged header: '{}' {}", subject_, printable(name_), cause)};
  }

  std::string_view subject_;
  std::int64_t depth_ = 0;
  std::unordered_set<std::string> names_;
  std::string name_;
  bool is_metadata_ = false;
  std::string field_;
  int fields_ = 0;
  std::vector<std::int64_t> numbers_;
};

/// -1 if a stride would overflow, or the elements are no whole bytes.
std::int64_t bytes_of_shape(const tensor_entry& tensor) {
  std::int64_t bits = tensor.type->bits;
  for (const std::int64_t extent : tensor.shape) {
    if (extent != 0 && __builtin_mul_overflow(bits, extent, &bits)) return -1;
  }
  return std::ranges::count(tensor.shape, 0) != 0 ? 0 : bits % 8 == 0 ? bits / 8 : -1;
}

}  // namespace

const tensor_type* find_tensor_type(std::string_view name) {
  const auto* const found = std::ranges::find(tensor_types, name, &tensor_type::name);
  return found == tensor_types.end() ? nullptr : found;
}

layout tensor_entry::elements() const {
  if (!type->is_foreign) return {dtype::parse(type->name), shape};
  dims in_bytes = shape;
  if (type->bits < 8 && shape.back() * type->bits % 8 != 0) in_bytes = {bytes.end - bytes.begin};
  if (type->bits < 8 && shape.back() * type->bits % 8 == 0)
    in_bytes[in_bytes.size() - 1] = shape.back() * type->bits / 8;
  return {dtype::opaque(1), in_bytes};
}

safetensors_header parse_safetensors_header(std::string_view text, std::int64_t data_bytes,
                                            std::string_view subject) {
  header_reader reader{subject};
  nlohmann::json::sax_parse(text, &reader);
  std::vector<tensor_entry>& tensors = reader.header.tensors;
  std::ranges::stable_sort(tensors, {}, [](const tensor_entry& tensor) {
    return std::tuple{tensor.bytes.begin, tensor.bytes.end};
  });
  std::int64_t end = 0;
  for (const tensor_entry& tensor : tensors) {
    const auto refuse = [&](const std::string& cause) {
      throw io_error{fmt::format("{} has a damaged header: '{}' lies at bytes {} to {}, {}",
                                 subject, printable(tensor.name), tensor.bytes.begin,
                                 tensor.bytes.end, cause)};
    };
    const std::int64_t needed = bytes_of_shape(tensor);
    if (needed < 0 || needed != tensor.bytes.end - tensor.bytes.begin) {
      refuse(fmt::format("which is not the size of {} of shape {}", tensor.type->code,
                         dims{tensor.shape}.to_string()));
    }
    if (tensor.bytes.begin < end) refuse(fmt::format("and overlaps what ends at {}", end));
    if (tensor.bytes.begin > end) refuse(fmt::format("and leaves a hole from {}", end));
    end = tensor.bytes.end;
  }
  if (end != data_bytes) {
    throw io_error{fmt::format("{} is {}: its tensors need {} bytes, but {} follow the header",
                               subject, end > data_bytes ? "truncated" : "too long", end,
                               data_bytes)};
  }
  return std::move(reader.header);
}

std::string json_quoted(const std::string& text, std::string_view subject) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    throw argument_error{fmt::format("{}: '{}' is not UTF-8", subject, printable(text))};
  }
}

std::string format_safetensors_header(const safetensors_header& header, std::string_view subject) {
  std::vector<std::string> entries;
  entries.reserve(header.metadata.size());
  for (const auto& [key, value] : header.metadata)
    entries.push_back(json_quoted(key, subject) + ':' + json_quoted(value, subject));
  if (!entries.empty())
    entries = {fmt::format(R"("{}":{{{}}})", metadata_key, fmt::join(entries, ","))};
  for (const tensor_entry& tensor : header.tensors) {
    if (tensor.name == metadata_key)
      throw argument_error{fmt::format("{}: no array may be named {}", subject, metadata_key)};
    entries.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                                  json_quoted(tensor.name, subject), tensor.type->code,
                                  fmt::join(tensor.shape, ","), tensor.bytes.begin,
                                  tensor.bytes.end));
  }
  constexpr std::size_t data_alignment = 64;
  std::string text = fmt::format("{{{}}}", fmt::join(entries, ","));
  text.append(-(safetensors_length_bytes + text.size()) % data_alignment, ' ');
  const std::int64_t length = std::ssize(text);
  if (length > longest_safetensors_header) {
    throw argument_error{fmt::format("{} would have a header of {} bytes; the limit is {}", subject,
                                     length, longest_safetensors_header)};
  }
  return std::string{reinterpret_cast<const char*>(&length), sizeof length} + text;
}

}  // namespace restride::detail::io
