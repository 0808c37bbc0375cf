// A mapped copy goes to the unit kernel, the slot kernel, or the row kernel. One that a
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
#include "plan/profile/bus.hpp"
#include "plan/profile/gpu.hpp"
#include "plan/profile/launch_time.hpp"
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

/// Between two groups of `MOST_SOURCES`, of which there are several.
cut halve_sources(const mapped_copy& copy) {
  cut between{copy.axis_with(index_rule::joined), 0};
  const i64 groups = divide_up(std::ssize(copy.sources), i64{MOST_SOURCES});
  for (i64 i = 0; i < groups / 2 * MOST_SOURCES; ++i)
    between.index += copy.sources[i].joined_extent;
  return between;
}

/// Nothing if the arguments can hold the form.
std::optional<cut> cut_to_fit(const mapped_copy& copy, const mapped_form& form,
                              const device_traits& traits) {
  if (!is_one_buffer(copy.joined_destinations))
    return cut{copy.destinations_axis(), std::ssize(copy.joined_destinations) / 2};
  if (copy.sources.size() > MOST_SOURCES && !is_one_buffer(copy.sources))
    return halve_sources(copy);
  for (int axis = 0; axis < form.rank(); ++axis) {
    if (form.outermost[axis] < 0 || form.axes[axis].gathers()) continue;
    const mapped_axis& whole = copy.axes[form.outermost[axis]];
    if (has_margins(whole.source_rule) && form.axes[axis].reach >= furthest_reach)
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
         ((design.sources.operands.empty() ? 0 : element.source_size) + element.destination_size);
}

/// With shorter runs, a few blocks of the slot kernel could not keep up with the bus.
bool is_bound_by_bus(const mapped_form& form) {
  return form.is_across_bus &&
         form.axes[0].extent * form.operation.destination.size() >= bus_tuning::shortest_run_bytes;
}

mapped_design choose_design(const mapped_copy& copy, const mapped_form& form,
                            const device_traits& traits) {
  mapped_design slots = design_slots(form, traits);
  if (cost_of(slots) <= tuning::free_instructions_per_byte || is_bound_by_bus(form)) return slots;
  const mapped_form narrow{copy, widest_row_unit};
  const auto rows = cut_to_fit(copy, narrow, traits) ? std::nullopt : design_rows(narrow, traits);
  return rows && cost_of(*rows) < cost_of(slots) ? *rows : slots;
}

double clocks_of(const mapped_design& design, const mapped_form& form,
                 const device_traits& traits) {
  const double elements = design.args.elements;
  const double threads = real(design.blocks * design.threads);
  return estimated_clocks(
      {2 * elements * design.args.element.source_size, threads,
       tuning::mapped_start_instructions + design.instructions * elements / threads,
       form.list_axis() >= 0 ? 2.0 : 1.0},
      traits);
}

/// Whether the row kernel would be far faster, if it were given only as many sources as it can
/// stage.
bool has_many_narrow_sources(const mapped_copy& copy, const mapped_design& whole,
                             const device_traits& traits) {
  if (copy.sources.size() <= MOST_SOURCES || copy.is_across_bus ||
      cost_of(whole) <= tuning::free_instructions_per_byte)
    return false;
  i64 end = 0;
  for (i64 i = 0; i < MOST_SOURCES; ++i) end += copy.sources[i].joined_extent;
  const mapped_copy first = slice_of(copy, copy.axis_with(index_rule::joined), 0, end);
  const mapped_design design = choose_design(first, mapped_form{first}, traits);
  return design.kernel.family() == kernel_family::rows && 2 * cost_of(design) < cost_of(whole) &&
         first.element_count() >= tuning::fewest_elements_for_a_launch;
}

/// The table of values holds the scales, then the constants or the lists from the host, and then
/// each launch's addresses.
class mapped_plan final : public launch_plan {
 public:
  mapped_plan(const mapped_copy& copy, const device_traits& traits) : copy_{copy} {
    copy_.sources = std::vector<mapped_source>{};
    require_support(copy.operation, traits);
    if (!copy.channels().empty()) values = tabulated::values;
    add(copy, traits);
    if (copy.lists.checks.finds_repeats) {
      repeat_check_ = design_repeat_check(copy, traits);
      kernels.push_back(repeat_check_[0].kernel);
      launch& first = parts_[0].unbound;
      first.arguments.as<mapped_args>().first_waiting_block = static_cast<u32>(first.blocks - 1);
    }
    if (address_table_bytes != 0) values = tabulated::values_and_addresses;
  }

  void bind(const bindings& run, launch_list& launches) const override {
    for (const launch& next : repeat_check_)
      bind_lists(copy_.lists, run, launches.emplace_back(next).arguments.as<repeats_args>());
    for (const part& next : parts_) {
      auto& args = launches.emplace_back(next.unbound).arguments.as<mapped_args>();
      args.destination_origin += run.operands[next.destinations.destination.operand].offset;
      args.address_tables += address_tables(run);
      bind_lists(copy_.lists, run, args);
      if (next.sources.fit_arguments()) next.sources.bind_origins(run, args.origins);
      bind_uniform(args.element, coefficient_at(*run.options[0], 0));
      bind_pattern(run, copy_.constants.bytes, args.channels.pattern);
    }
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<std::byte> table;
    append_channels(table,
                    {.operation = copy_.operation,
                     .channels = {copy_.channels().begin(), copy_.channels().end()}},
                    *run.options[0]);
    table.resize(host_table_offset(copy_));
    append_bytes(table, run.host_bytes);
    if (address_table_bytes == 0) return table;
    table.resize(address_tables(run));
    for (const part& next : parts_) {
      append_table(table, next.destinations.destination_offsets(run));
      if (!next.sources.fit_arguments()) next.sources.append_to(table, &run);
      table.resize(round_up(std::ssize(table), line_bytes));
    }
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
    source_table sources;
    mapped_copy destinations;  ///< Nothing else of it is set.

    [[nodiscard]] auto owners() const { return std::tie(sources, destinations); }
  };

  [[nodiscard]] i64 address_tables(const bindings& run) const {
    return host_table_offset(copy_) + round_up(std::ssize(run.host_bytes), line_bytes);
  }

  void add(const mapped_copy& copy, const device_traits& traits) {
    const mapped_form form{copy};
    std::optional<cut> at = cut_to_fit(copy, form, traits);
    if (!at) {
      mapped_design design = choose_design(copy, form, traits);
      if (has_many_narrow_sources(copy, design, traits)) {
        at = halve_sources(copy);
      } else if (design.slots > most_slots) {
        at = halve(copy);
      } else {
        return add(copy, std::move(design));
      }
    }
    const auto [axis, index] = at.value();
    add(slice_of(copy, axis, 0, index), traits);
    add(slice_of(copy, axis, index, copy.axes[axis].extent), traits);
  }

  /// Gives the sources' place, in the arguments or in a table as long as `tabulate` makes it.
  void place_addresses(const mapped_copy& copy, mapped_design& design) {
    mapped_args& args = design.args;
    args.words_per_source =
        static_cast<u32>(design.sources.words.size() / std::max(args.sources, 1U));
    args.address_tables = address_table_bytes;
    std::vector<std::byte> table(copy.joined_destinations.size() * sizeof(i64));
    if (design.sources.fit_arguments()) {
      design.sources.write_to(args);
    } else {
      args.source_columns = design.sources.append_to(table, nullptr);
      design.kernel = design.kernel.with(sources_variant, SOURCES_IN_TABLE);
    }
    if (!design.sources.is_one_buffer)
      design.kernel = design.kernel.with(sources_variant, SOURCES_IN_BUFFERS);
    address_table_bytes += round_up(std::ssize(table), line_bytes);
  }

  void add(const mapped_copy& copy, mapped_design design) {
    const auto is_from_host = [](const list_args& list) { return list.is_checked != 0; };
    if (design.args.channels.has_constant_table != 0 || is_from_host(design.args.source_list) ||
        is_from_host(design.args.destination_list))
      values = tabulated::values;
    place_addresses(copy, design);
    launch made{design.kernel,
                design.blocks,
                design.threads,
                {copy.destination.operand, scale_table, value_table, pointer_to(copy.lists.source),
                 pointer_to(copy.lists.destination), fault_word_of(copy.lists)},
                design.args};
    made.shared_bytes = design.shared_bytes;
    made.may_start_early = true;
    const std::vector<int>& operands = design.sources.operands;
    for (std::size_t i = 0; i < (design.sources.is_one_buffer ? 1 : MOST_SOURCES); ++i)
      made.pointers[made.pointer_count++] = i < operands.size() ? operands[i] : no_pointer;
    kernels.push_back(made.kernel);
    parts_.push_back({made,
                      std::move(design.sources),
                      {.operation = copy.operation,
                       .destination = copy.destination,
                       .joined_destinations = copy.joined_destinations}});
  }

  mapped_copy copy_;  ///< Without its sources.
  std::vector<launch> repeat_check_;
  std::vector<part> parts_;
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const mapped_copy& copy, const device_traits& traits) {
  const mapped_form form{copy};
  const auto others = [&] { return clocks_of(choose_design(copy, form, traits), form, traits); };
  if (auto units = plan_in_units(form, traits, others)) return units;
  return plan_in_slots_or_rows(copy, traits);
}

std::unique_ptr<launch_plan> gpu::plan_in_slots_or_rows(const mapped_copy& copy,
                                                        const device_traits& traits) {
  return folding_late_values(std::make_unique<mapped_plan>(with_short_elements(copy), traits),
                             copy.operation, copy.channels(), traits);
}

std::unique_ptr<launch_plan> gpu::plan_in_rows(const mapped_copy& copy,
                                               const device_traits& traits) {
  const mapped_form form{copy};
  if (cut_to_fit(copy, form, traits)) return nullptr;
  const mapped_design design = choose_design(copy, form, traits);
  if (design.kernel.family() != kernel_family::rows ||
      design.instructions > tuning::direct_kernel_instructions)
    return nullptr;
  return std::make_unique<mapped_plan>(copy, traits);
}

}  // namespace restride::detail
