// A mapped copy goes to the slot kernel, or to the row kernel where runs are short. One that a
// launch cannot number is cut in two until it can.

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "plan/common/encoding.hpp"
#include "plan/common/late_plan.hpp"
#include "plan/common/simplify.hpp"
#include "plan/mapped/gpu/mapped_form.hpp"
#include "plan/mapped/gpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

// These leave room below 2^31 for slots and lanes past the end, and for a reflection's period.
constexpr i64 most_elements = i64{1} << 30;
constexpr i64 most_slots = i64{3} << 29;
constexpr i64 furthest_reach = i64{1} << 29;

struct cut {
  int axis;
  i64 index;
};

/// The outermost axis that can be cut, in the middle.
std::optional<cut> halve(const mapped_copy& copy) {
  for (int axis = static_cast<int>(copy.axes.size()) - 1; axis >= (copy.in_pairs ? 1 : 0); --axis) {
    if (copy.axes[axis].extent > 1) return cut{axis, copy.axes[axis].extent / 2};
  }
  return std::nullopt;
}

/// Nothing if the arguments can hold the form.
std::optional<cut> cut_to_fit(const mapped_copy& copy, const mapped_form& form,
                              const device_traits& traits) {
  const i64 most_sources = std::min<i64>(MOST_SOURCES, SOURCE_WORDS / form.rank());
  if (std::ssize(copy.sources) > most_sources) {
    cut between{copy.axis_with(index_rule::joined), 0};
    const i64 launches = divide_up(std::ssize(copy.sources), most_sources);
    for (i64 i = 0; i < launches / 2 * most_sources; ++i)
      between.index += copy.sources[i].joined_extent;
    return between;
  }
  for (int axis = 0; axis < form.rank(); ++axis) {
    if (form.outermost[axis] < 0 || form.axes[axis].rule == index_rule::gathered) continue;
    const mapped_axis& whole = copy.axes[form.outermost[axis]];
    if (has_margins(whole.rule) && form.axes[axis].reach >= furthest_reach)
      return cut{form.outermost[axis], run_from(whole, 0).end};
    for (const mapped_source& source : form.sources) {
      if (std::abs(source.strides[axis]) > std::numeric_limits<i32>::max())
        return cut{form.outermost[axis], whole.extent / 2};
    }
  }
  if (form.rank() > MAPPED_AXES ||
      form.element_count() > std::min(most_elements, traits.max_launch_items))
    return halve(copy);
  return std::nullopt;
}

/// The bytes of a very long element become an axis, which can be cut.
mapped_copy with_short_elements(mapped_copy copy) {
  const i64 size = copy.operation.source.size();
  if (size < furthest_reach) return copy;
  if (copy.constants.bytes == size) {
    throw unsupported_error{
        fmt::format("a GPU cannot repeat a value of {} bytes, unless it is a short pattern", size)};
  }
  const i64 unit = lowest_bit(size | VECTOR_BYTES);
  copy.operation = move_of(unit);
  copy.axes.insert(copy.axes.begin(), {{}, size / unit, 0, unit});
  for (mapped_source& source : copy.sources) source.strides.insert(source.strides.begin(), unit);
  return copy;
}

/// Instructions for each byte of traffic.
double cost_of(const mapped_design& design) {
  const element_args& element = design.args.element;
  return design.instructions /
         ((design.sources.empty() ? 0 : element.source_size) + element.destination_size);
}

mapped_design choose_design(const mapped_copy& copy, const mapped_form& form,
                            const device_traits& traits) {
  mapped_design slots = design_slots(form, traits);
  if (cost_of(slots) <= tuning::free_instructions_per_byte) return slots;
  const mapped_form narrow{copy, widest_row_unit};
  const auto rows = cut_to_fit(copy, narrow, traits) ? std::nullopt : design_rows(narrow, traits);
  return rows && cost_of(*rows) < cost_of(slots) ? *rows : slots;
}

/// The table of values holds the scales, and then the constants or a list from the host.
class mapped_plan final : public launch_plan {
 public:
  mapped_plan(const mapped_copy& copy, const device_traits& traits)
      : copy_{copy}, has_addresses_{traits.has_addresses} {
    require_support(copy.operation, traits);
    add(copy, traits);
    if (copy.list.checks.finds_repeats) {
      repeat_check_ = design_repeat_check(copy, traits);
      kernels.push_back(repeat_check_[0].kernel);
      launch& first = parts_[0].unbound;
      first.arguments.as<mapped_args>().first_waiting_block = static_cast<u32>(first.blocks - 1);
    }
    const bool has_list = copy.list_axis() >= 0;
    if (!copy.channels().empty() || (has_list && copy.list.place == list_place::host))
      values = tabulated::values;
    if (copy.list.place == list_place::operands) values = tabulated::values_and_addresses;
  }

  void bind(const bindings& run, launch_list& launches) const override {
    for (const launch& next : repeat_check_)
      launches.emplace_back(next).arguments.as<repeats_args>().list.origin +=
          run.operands[copy_.list.operand].offset;
    for (const part& next : parts_) {
      launch& made = launches.emplace_back(next.unbound);
      auto& args = made.arguments.as<mapped_args>();
      args.destination_origin += run.operands[copy_.destination.operand].offset;
      if (copy_.list.place == list_place::device)
        args.list.origin += run.operands[copy_.list.operand].offset;
      for (std::size_t i = 0; i < next.sources.size(); ++i) {
        const address& source = run.operands[next.sources[i]];
        args.origins[i] +=
            source - address{run.operands[next.sources[has_addresses_ ? 0 : i]].base};
      }
      bind_uniform(args.element, coefficient_at(*run.options[0], 0));
      if (const i64 period = copy_.constants.bytes; period != 0) {
        auto* const vector = reinterpret_cast<std::byte*>(args.channels.pattern);
        for (i64 i = 0; i < VECTOR_BYTES; ++i) vector[i] = run.host_bytes[i % period];
      }
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<std::byte> table;
    append_channels(table,
                    {.operation = copy_.operation,
                     .channels = {copy_.channels().begin(), copy_.channels().end()}},
                    *run.options[0]);
    table.resize(host_table_offset(copy_));
    if (copy_.list.place != list_place::operands) {
      append_bytes(table, run.host_bytes);
      return table;
    }
    std::vector<i64> indices(copy_.axes[copy_.list_axis()].extent);
    for (i64 entry = 0; entry < std::ssize(indices); ++entry)
      indices[entry] = copy_.index_at(run, entry);
    append_table(table, indices);
    return table;
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(parts_.size(),
                             kernels[0].family() == kernel_family::rows
                                 ? "row kernel, which stages tiles of short rows"
                                 : "slot kernel, which maps each vector to a source");
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return bytes_of(*this, copy_, repeat_check_, parts_);
  }

 private:
  struct part {
    launch unbound;
    std::vector<int> sources;  ///< Their operands.

    [[nodiscard]] auto owners() const { return std::tie(sources); }
  };

  void add(const mapped_copy& copy, const device_traits& traits) {
    const mapped_form form{copy};
    std::optional<cut> at = cut_to_fit(copy, form, traits);
    if (!at) {
      const mapped_design design = choose_design(copy, form, traits);
      if (design.slots <= most_slots) return add(design);
      at = halve(copy);
    }
    const auto [axis, index] = at.value();
    add(slice_of(copy, axis, 0, index), traits);
    add(slice_of(copy, axis, index, copy.axes[axis].extent), traits);
  }

  void add(const mapped_design& design) {
    if (design.args.channels.has_constant_table != 0) values = tabulated::values;
    const bool is_checked = copy_.list.place != list_place::device;
    const bool in_many_buffers = !has_addresses_ && design.sources.size() > 1;
    part next{{in_many_buffers ? design.kernel.with(many_buffers_variant, 1) : design.kernel,
               design.blocks,
               design.threads,
               {copy_.destination.operand, scale_table,
                is_checked ? int{value_table} : copy_.list.operand, fault_word_of(copy_)},
               design.args},
              design.sources};
    launch& made = next.unbound;
    made.shared_bytes = design.shared_bytes;
    made.may_start_early = true;
    for (std::size_t i = 0; i < (in_many_buffers ? MOST_SOURCES : 1); ++i)
      made.pointers[made.pointer_count++] = i < next.sources.size() ? next.sources[i] : no_pointer;
    kernels.push_back(made.kernel);
    parts_.push_back(std::move(next));
  }

  mapped_copy copy_;
  bool has_addresses_;
  std::vector<launch> repeat_check_;
  std::vector<part> parts_;
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const mapped_copy& copy, const device_traits& traits) {
  return folding_late_values(std::make_unique<mapped_plan>(with_short_elements(copy), traits),
                             copy.operation, copy.channels(), traits);
}

std::unique_ptr<launch_plan> plan_in_rows(const mapped_copy& copy, const device_traits& traits) {
  const mapped_form form{copy};
  if (cut_to_fit(copy, form, traits)) return nullptr;
  const mapped_design design = choose_design(copy, form, traits);
  if (design.kernel.family() != kernel_family::rows ||
      design.instructions > tuning::direct_kernel_instructions)
    return nullptr;
  return std::make_unique<mapped_plan>(copy, traits);
}

}  // namespace restride::detail
