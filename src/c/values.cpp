#include "c/values.hpp"

#include <restride/cuda/interop.hpp>

namespace restride::detail::c {

// The constants are fixed for good, so a new type goes after these in the table.
static_assert(RESTRIDE_FLOAT8_E8M0FNU == static_cast<int>(type_code::float8_e8m0fnu) + 1);
static_assert(RESTRIDE_MAX_RANK == max_rank);

device device_of(restride_device given) {
  return {choice(given.kind, "the device's kind",
                 {device_kind::cpu, device_kind::cuda, device_kind::opencl}),
          given.index};
}

restride_device to_c(device where) {
  return {static_cast<std::int32_t>(where.kind()), where.index()};
}

dtype dtype_of(std::int32_t constant, std::string_view name) {
  if (constant < 0) return dtype::opaque(-std::int64_t{constant});
  const auto type = dtype::find(
      [&](const type_facts& row) { return static_cast<int>(row.code) + 1 == constant; });
  if (!type)
    throw type_error{fmt::format("the type of {} is {}, which is unknown", name, constant)};
  return *type;
}

std::int32_t to_c(dtype type) {
  return type.is_opaque() ? static_cast<std::int32_t>(-type.size())
                          : static_cast<std::int32_t>(type.code()) + 1;
}

layout layout_of(const restride_view& given, std::string_view name) {
  return {dtype_of(given.dtype, name), dims_of(given.shape, given.rank, name),
          dims_of(given.strides, given.rank, name), given.offset};
}

any_view call_views::operator()(const restride_view* given, std::string_view name) {
  const layout elements = layout_of(required(given, name), name);
  const device where = device_of(given->device);
  if (given->array == nullptr) {
    if (where.is_cpu()) return host_view(given->data, elements);
    if (where.kind() == device_kind::cuda) return cuda::borrow_view(given->data, elements, where);
    throw device_error{fmt::format("{} is on OpenCL, so it must be a view of an array", name)};
  }
  arrays_.push_back(object_of(given->array, fmt::format("the array of {}", name)));
  const any_view whole = arrays_.back()->elements.view();
  if (whole.device() != where) {
    throw device_error{fmt::format("{} names {}, but its array is on {}", name, where.to_string(),
                                   whole.device().to_string())};
  }
  // Unsigned, so that an address far from the array is out of range and does not overflow.
  std::uint64_t offset = reinterpret_cast<std::uintptr_t>(given->data) + given->offset;
  if (where.kind() != device_kind::opencl) offset -= reinterpret_cast<std::uintptr_t>(whole.data());
  const layout placed{elements.dtype(), elements.shape(), elements.strides(),
                      static_cast<std::int64_t>(offset)};
  try {
    return whole.as_strided(placed);
  } catch (const range_error&) {
    throw range_error{fmt::format("{} takes bytes {} to {} of its array, which has {}", name,
                                  placed.footprint().begin, placed.footprint().end,
                                  whole.layout().footprint().end)};
  }
}

copy_options copy_options_of(const restride_copy_options* given) {
  const restride_copy_options fields = options_of(given, "options");
  if (fields.reserved != 0) throw argument_error{"options->reserved must be 0"};
  copy_options options{
      .scale = option_list(fields.scale, fields.scale_count, "scale"),
      .bias = option_list(fields.bias, fields.bias_count, "bias"),
      .rounding = choice(fields.rounding, "rounding", {rounding::nearest, rounding::zero})};
  if (fields.channel_axis != nullptr) options.channel_axis = *fields.channel_axis;
  return normalized(std::move(options), option_list(fields.mean, fields.mean_count, "mean"),
                    option_list(fields.deviation, fields.deviation_count, "deviation"));
}

}  // namespace restride::detail::c
