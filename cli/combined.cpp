#include "cli/combined.hpp"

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

stored_view all_of(const std::shared_ptr<const sliceable>& array) {
  return {array, array->whole()};
}

}  // namespace

stored_view stacked(std::vector<stored_view> inputs) {
  dims shape{inputs.size()};
  for (const std::int64_t extent : inputs[0].elements.shape()) shape.push_back(extent);
  return all_of(std::make_shared<stack_of_inputs>(std::move(inputs), shape));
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
