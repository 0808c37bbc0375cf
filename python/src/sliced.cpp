#include "sliced.hpp"

#include <array>

#include <restride/array.hpp>

#include "arguments.hpp"
#include "libraries.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

/// Calls a `Sliced` of _sliced.py, which its operand keeps.
class python_sliceable final : public sliceable {
 public:
  python_sliceable(nb::handle adapter, dtype type, const dims& shape, const dims& chunk)
      : sliceable{{}, type, shape, chunk}, adapter_{adapter} {}

 private:
  static nb::tuple key_of(const slices& box) {
    nb::list key;
    for (int axis = 0; axis < box.first.size(); ++axis) {
      const std::int64_t step = box.step[axis];
      key.append(nb::handle{reinterpret_cast<PyObject*>(&PySlice_Type)}(
          nb::int_(box.first[axis]), nb::int_(box.first[axis] + (box.count[axis] - 1) * step + 1),
          step == 1 ? nb::none() : nb::object{nb::int_(step)}));
    }
    return nb::tuple{key};
  }

  static any_view hold(operand block, block_buffer& buffer) {
    const any_view elements = block.view;
    buffer.held =
        std::shared_ptr<operand>{new operand{std::move(block)}, [](const operand* unused) {
                                   const nb::gil_scoped_acquire held;
                                   delete unused;
                                 }};
    return elements;
  }

  [[nodiscard]] any_const_view read_slices(const slices& box, block_buffer& buffer) const override {
    const nb::gil_scoped_acquire held;
    return hold(take({"read", "a slice"}, adapter_.attr("read")(key_of(box))), buffer);
  }
  [[nodiscard]] any_view room_for_slices(const slices& box, block_buffer& buffer) const override {
    const nb::gil_scoped_acquire held;
    return hold(take({"write", "a slice"}, adapter_.attr("empty")(to_tuple(box.count))), buffer);
  }
  void write_slices(const slices& box, block_buffer& buffer) const override {
    const nb::gil_scoped_acquire held;
    adapter_.attr("write")(key_of(box), static_cast<const operand*>(buffer.held.get())->origin);
  }

  nb::handle adapter_;
};

bool may_overlap(const operand& source, const stored_view& read, const operand& destination,
                 const stored_view& written) {
  if (!are_one_sliced_array(source, destination)) return false;
  const layout& a = read.elements;
  const layout& b = written.elements;
  const bool is_in_place = a.offset() == b.offset() && a.strides() == b.strides() &&
                           a.dtype().size() == b.dtype().size();
  return !is_in_place && a.footprint().begin < b.footprint().end &&
         b.footprint().begin < a.footprint().end;
}

}  // namespace

std::optional<operand> take_sliced(const argument& role, nb::handle array) {
  static constinit package_function sliced_of{"_sliced", "sliced_of"};
  const nb::object adapter = sliced_of(array);
  if (adapter.is_none()) return {};
  const nb::object type = adapter.attr("dtype");
  const auto store = std::make_shared<python_sliceable>(adapter, to_dtype(role, type),
                                                        to_dims(role, adapter.attr("shape")),
                                                        to_dims(role, adapter.attr("chunks")));
  const nb::object like = adapter.attr("like");
  return operand{.view = host_view(static_cast<void*>(adapter.ptr()), store->whole()),
                 .from = &library_of(like.type()),
                 .origin = like,
                 .owner = adapter,
                 .opaque_type = to_opaque_type(store->whole().dtype(), type),
                 .sliced = store,
                 .read_only = !nb::cast<bool>(adapter.attr("is_writable"))};
}

operand read_whole(const operand& sliced) {
  const result_request request{"read", Py_None};
  const destination to{request, sliced, sliced.view.shape(), reach::any_device};
  std::array uses{use{}};
  const operand& room = *to.used().array;
  operand whole =
      take({"read", "the array"},
           to.write(uses, sliced_copy{"read", sliced, sliced.view, room, room.view, {}, {}}));
  whole.read_only = true;
  return whole;
}

bool are_one_sliced_array(const operand& a, const operand& b) {
  return a.sliced && b.sliced && nb::cast<bool>(a.owner.attr("is_same_as")(b.owner));
}

stored_view stored_view_of(const operand& array, const any_view& part) {
  if (!array.sliced) return part;
  return {array.sliced,
          {part.dtype(), part.shape(), part.strides(),
           part.size() == 0 ? 0 : detail::memory_of(part).offset}};
}

block_options to_block_options(std::string_view operation, nb::handle memory) {
  if (memory.is_none()) return {};
  const argument role{operation, "memory"};
  const std::string text = PyUnicode_Check(memory.ptr()) ? std::string{to_text(role, memory)}
                                                         : std::to_string(to_integer(role, memory));
  try {
    return {parse_memory(text)};
  } catch (const argument_error& problem) {
    throw argument_error{role.says(problem.what())};
  }
}

sliced_copy::sliced_copy(std::string_view operation, const operand& source, const any_view& read,
                         const operand& destination, const any_view& written,
                         const copy_options& options, block_options how)
    : operation_{operation},
      pair_{stored_view_of(source, read), stored_view_of(destination, written), options},
      how_{std::move(how)},
      overlaps_{may_overlap(source, pair_.source, destination, pair_.destination)} {}

void sliced_copy::operator()(const stream& s) const {
  if (!overlaps_) return copy_in_blocks(s, {&pair_, 1}, how_, operation_);
  const layout& read = pair_.source.elements;
  check_copy_in_blocks(operation_, read, pair_.destination.elements, pair_.options);
  if (read.size() * read.dtype().size() > how_.memory / 2) {
    throw overlap_error{argument{operation_, "out"}.says(
        "overlaps the source, which is too large to hold meanwhile; write another array, or raise "
        "memory to twice the source's size")};
  }
  any_array whole{s, read.dtype(), read.shape(), uninitialized};
  for (const block_copy& step : {block_copy{pair_.source, whole.view()},
                                 block_copy{whole.view(), pair_.destination, pair_.options}})
    copy_in_blocks(s, {&step, 1}, {how_.memory / 2}, operation_);
}

}  // namespace restride::python
