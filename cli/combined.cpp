#include "cli/combined.hpp"

#include <numeric>

#include <fmt/core.h>

#include <restride/error.hpp>
#include <restride/gather.hpp>

namespace restride::cli {
namespace {

/// A layout or a view, cut by the box's axes from `first_axis` on, but for `skipped`.
template <class Elements>
Elements cut_to(Elements elements, const slices& box, int first_axis, int skipped = -1) {
  for (int axis = first_axis; axis < box.first.size(); ++axis) {
    if (axis == skipped) continue;
    const std::int64_t last = box.first[axis] + (box.count[axis] - 1) * box.step[axis];
    elements = elements.slice(axis - first_axis, box.first[axis], last + 1, box.step[axis]);
  }
  return elements;
}

class stack_of_inputs final : public sliceable {
 public:
  stack_of_inputs(std::vector<stored_view> inputs, const dims& shape)
      : sliceable{{.is_thread_safe = true}, inputs[0].elements.dtype(), shape},
        inputs_{std::move(inputs)} {}

 private:
  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    const any_view all = buffer.take(whole().dtype(), box.count);
    block_buffer each;
    for (std::int64_t i = 0; i < box.count[0]; ++i) {
      const stored_view& input = inputs_[box.first[0] + i * box.step[0]];
      copy(host_, input.store->read(cut_to(input.elements, box, 1), each), all.select(0, i));
    }
    return all;
  }

  std::vector<stored_view> inputs_;
  stream host_{device::cpu()};
};

class listed_entries final : public sliceable {
 public:
  listed_entries(const array_file& file, const any_const_view& elements,
                 std::vector<std::int64_t> indices, int axis, const dims& shape)
      : sliceable{{.is_thread_safe = true}, elements.dtype(), shape},
        file_{file},
        elements_{elements},
        indices_{std::move(indices)},
        axis_{axis} {}

 private:
  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    const any_view all = buffer.take(whole().dtype(), box.count);
    const layout list{dtype::int64, {box.count[axis_]}, {box.step[axis_] * sizeof(std::int64_t)}};
    gather(host_, cut_to(elements_, box, 0, axis_), all,
           host_view(static_cast<const void*>(&indices_[box.first[axis_]]), list), axis_);
    return all;
  }

  array_file file_;
  any_const_view elements_;
  std::vector<std::int64_t> indices_;
  int axis_;
  stream host_{device::cpu()};
};

class repacked final : public sliceable {
 public:
  repacked(const stored_view& source, bool packs, sample_format format, copy_options options)
      : sliceable{{.is_thread_safe = source.store->is.is_thread_safe},
                  packs ? dtype::uint8 : sample_type(format),
                  (packs ? packed_shape : unpacked_shape)(source.elements.shape(), format)},
        source_{source},
        packs_{packs},
        format_{format},
        options_{std::move(options)} {}

 private:
  /// It reads whole groups, and then cuts the result.
  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    const int last = whole().rank() - 1;
    const std::int64_t groups = std::gcd(whole().extent(last), source_.elements.extent(last));
    const std::int64_t made = whole().extent(last) / groups;
    const std::int64_t read = source_.elements.extent(last) / groups;
    const std::int64_t span = (box.count[last] - 1) * box.step[last] + 1;
    const std::int64_t first = box.first[last] / made;
    const std::int64_t end = (box.first[last] + span + made - 1) / made;
    const layout part =
        cut_to(source_.elements, box, 0, last).slice(last, first * read, end * read);
    dims origin = box.first;
    origin[last] = first * read;
    dims shape = box.count;
    shape[last] = (end - first) * made;
    const any_view all = buffer.take(whole().dtype(), shape);
    block_buffer held;
    (packs_ ? pack : unpack)(host_, source_.store->read(part, held), all, format_,
                             options_for_block(options_, origin, part.shape()));
    return all.slice(last, box.first[last] % made, box.first[last] % made + span, box.step[last]);
  }

  stored_view source_;
  bool packs_;
  sample_format format_;
  copy_options options_;
  stream host_{device::cpu()};
};

stored_view all_of(const std::shared_ptr<const sliceable>& array) {
  return {array, array->whole()};
}

}  // namespace

stored_view stacked(std::vector<stored_view> inputs) {
  dims shape{inputs.size()};
  for (const std::int64_t extent : inputs[0].elements.shape()) shape.push_back(extent);
  return all_of(std::make_shared<stack_of_inputs>(std::move(inputs), shape));
}

stored_view unpacked(const stored_view& bytes, sample_format format) {
  return all_of(std::make_shared<repacked>(bytes, false, format, copy_options{}));
}

stored_view packed(const stored_view& numbers, sample_format format, const copy_options& options) {
  check_copy_in_blocks("convert", numbers.elements, {sample_type(format), numbers.elements.shape()},
                       options);
  return all_of(std::make_shared<repacked>(numbers, true, format, options));
}

stored_view taken(const array_file& file, const any_const_view& elements,
                  std::vector<std::int64_t> indices, int axis) {
  const std::int64_t extent = elements.extent(axis);
  for (const std::int64_t index : indices) {
    if (index >= -extent && index < extent) continue;
    throw range_error{fmt::format("convert: --take has index {}, but axis {} of shape {} has {}",
                                  index, axis, elements.shape().to_string(), extent)};
  }
  if (axis < 0) axis += elements.rank();
  dims shape = elements.shape();
  shape[axis] = std::ssize(indices);
  return all_of(std::make_shared<listed_entries>(file, elements, std::move(indices), axis, shape));
}

}  // namespace restride::cli
