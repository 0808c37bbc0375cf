// Sets the unit kernel up for a mapped copy.

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "kernels/mapped/unit_types.hpp"
#include "plan/common/encoding.hpp"
#include "plan/mapped/gpu/mapped_form.hpp"
#include "plan/profile/launch_time.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr i64 unit_kernel_reach = i64{1} << 30;  // Of numbers, indices and offsets.
// A stripe has at most half of the units, and the numbers of empty stripes must not wrap.
static_assert(unit_iterations(1, true) * unit_kernel_reach / 2 <= i64{1} << 32);

/// Nothing if a margin is no straight line, or is out of reach.
std::optional<margin_args> margins_of(const mapped_axis& axis) {
  const index_rule rule = axis.source_rule;
  if (!has_margins(rule)) return margin_args{0, static_cast<u32>(axis.extent), 0, {}};
  const i64 first = rule == index_rule::wrap ? -modulo(axis.before, axis.reach) : -axis.before;
  const i64 end = first + axis.extent;
  if (std::max(std::abs(first), axis.reach) >= unit_kernel_reach) return std::nullopt;
  const auto reach = static_cast<i32>(axis.reach);
  const auto line = [&](bool fits, i32 slope, i32 before, i32 after) {
    const margin_args made{
        static_cast<i32>(first), static_cast<u32>(reach), slope, {before, after}};
    return fits ? std::optional{made} : std::nullopt;
  };
  if (rule == index_rule::constant) return line(true, CONSTANT_SLOPE, 0, 0);
  if (rule == index_rule::wrap) return line(end <= 2 * axis.reach, 1, reach, -reach);
  if (rule == index_rule::edge) return line(axis.group == 1, 0, 0, reach - 1);
  return line(axis.group == 1 && first > -reach && end < 2 * axis.reach, -1, 0, 2 * reach - 2);
}

bool scatters(const mapped_form& form) {
  return std::ranges::any_of(form.axes, &mapped_axis::scatters);
}

/// Of a scatter: the axis that selects among arrays on either side, or -1.
int layer_axis(const mapped_form& form) {
  return std::max(form.axis_with(index_rule::joined), form.destinations_axis());
}

/// Whether every offset that a kernel sums from indices and strides is within its reach.
bool is_near(const mapped_form& form, const mapped_source& source) {
  double read = 0;
  double written = 0;
  for (int k = 0; k < form.rank(); ++k) {
    const mapped_axis& axis = form.axes[k];
    if (!axis.gathers())
      read += real(std::max(axis.extent, axis.reach)) * real(std::abs(source.strides[k]));
    if (axis.writes_in_order() && scatters(form))
      written += real(axis.extent) * real(std::abs(axis.destination_stride));
  }
  return std::max(read, written) < real(unit_kernel_reach);
}

bool suits_dense_units(const mapped_form& form) {
  const auto has_rule = [](const mapped_axis& axis) { return !axis.is_plain(); };
  const bool chooses = form.list_axis() >= 0 || form.axis_with(index_rule::joined) >= 0;
  return form.dense_rank() == form.rank() &&
         (!chooses || std::ranges::count_if(form.axes, has_rule) == 1) &&
         std::ranges::all_of(form.axes,
                             [](const auto& axis) { return margins_of(axis).has_value(); });
}

/// Runs of less than a sector are for the row kernel, which puts them together first.
bool suits_scattered_units(const mapped_form& form) {
  const auto is_like_first = [&](const mapped_source& source) {
    return source.strides == form.sources[0].strides && source.joined_extent <= 1;
  };
  return form.elements_inside(form.dense_rank()) * form.operation.source.size() >= SECTOR_BYTES &&
         form.joined_destinations.size() <= MANY_UNIT_SOURCES &&
         is_one_buffer(form.joined_destinations) &&
         std::ranges::all_of(form.sources, is_like_first);
}

bool suits_units(const mapped_form& form, const device_traits& traits) {
  const auto is_in_words = [](const list_args& list) {
    return list.index_size == 0 || (list.index_size >= 4 && list.unaligned == 0);
  };
  return form.operation.is_move() && !form.is_across_bus && !form.has_constant_table &&
         form.rank() <= UNIT_AXES && !form.sources.empty() &&
         form.sources.size() <= MANY_UNIT_SOURCES && is_one_buffer(form.sources) &&
         form.element_count() <= std::min(unit_kernel_reach, traits.max_launch_items) &&
         is_in_words(encode_source_list(form)) && is_in_words(encode_destination_list(form)) &&
         std::ranges::all_of(form.sources, [&](const auto& next) { return is_near(form, next); }) &&
         (scatters(form) ? suits_scattered_units(form) : suits_dense_units(form));
}

/// A warp's load fetches a sector for each unit that lies apart from the others.
double bytes_read_for_a_unit(const mapped_form& form) {
  i64 warp_bytes = WARP_SIZE * form.operation.source.size();
  for (const mapped_source& source : form.sources) {
    warp_bytes = std::max(warp_bytes, std::min<i64>(std::abs(source.strides[0]), SECTOR_BYTES) *
                                          std::min<i64>(form.axes[0].extent, WARP_SIZE));
  }
  // Short units of a join also waste about a sector wherever the source changes.
  const i64 sources = std::ssize(form.sources);
  if (form.axes[0].source_rule == index_rule::joined && form.operation.source.size() < VECTOR_BYTES)
    warp_bytes +=
        std::min(sources * SECTOR_BYTES, sources * SECTOR_BYTES * WARP_SIZE / form.axes[0].extent);
  return real(warp_bytes) / real(WARP_SIZE);
}

/// How the units are shared among threads.
struct unit_design {
  bool is_striped;
  i64 threads;
  unit_numbering numbering;
  double clocks;
};

unit_design design_units(const mapped_form& form, bool is_striped, int block,
                         const device_traits& traits) {
  const i64 unit = form.operation.source.size();
  const i64 units = form.element_count();
  const i64 iterations = unit_iterations(static_cast<int>(unit), is_striped);
  const i64 inner = form.elements_inside(form.rank() - 1);
  const i64 extent = form.axes.back().extent;
  // Where it costs little, stripes start at sectors, so that no two warps share one.
  const i64 least = divide_up(extent, iterations);
  const i64 aligned = round_up(least, SECTOR_BYTES / std::gcd(inner * unit, i64{SECTOR_BYTES}));
  const i64 width = 4 * aligned <= 5 * least ? aligned : least;

  unit_numbering all{};
  all.destination_origin = form.destination.shift;
  all.units = static_cast<u32>(units);
  all.numbered = static_cast<u32>(is_striped ? std::min(width * inner, units) : units);
  all.number_step = is_striped ? all.numbered : block;
  all.stripe_width = is_striped ? static_cast<i32>(width) : 0;
  all.rank = form.rank();
  const bool has_list = form.list_axis() >= 0;
  all.chosen_axis = has_list ? form.list_axis() : std::max(form.axis_with(index_rule::joined), 0);
  for (int k = 0; k + 1 < form.rank(); ++k) all.extents[k] = count_of(form.axes[k].extent);
  double searches = 0;
  for (u32 step = 1; !has_list && step < form.sources.size(); step *= 4, ++searches)
    all.search_step = step;

  namespace counts = tuning::units;
  const double mapping = form.rank() * counts::axis_instructions +
                         searches * counts::search_instructions +
                         (has_list ? counts::list_instructions : 0) * (scatters(form) ? 2 : 1);
  const i64 threads = is_striped ? all.numbered : divide_up(units, iterations);
  const launch_outline work{real(units) * (real(unit) + bytes_read_for_a_unit(form)), real(threads),
                            counts::start_instructions +
                                real(iterations) * counts::move_instructions +
                                mapping * real(is_striped ? 1 : iterations),
                            has_list ? 2.0 : 1.0};
  return {is_striped, threads, all, estimated_clocks(work, traits)};
}

class unit_plan : public launch_plan {
 public:
  /// The lists from the host.
  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    return {run.host_bytes.begin(), run.host_bytes.end()};
  }
  [[nodiscard]] std::string describe() const override {
    return describe_launches(1, "unit kernel, which maps each piece of up to 16 bytes");
  }

 protected:
  unit_plan(const mapped_form& form, int rules, const unit_design& design, int block)
      : blocks{divide_up(design.threads, block)},
        threads{block},
        destination{form.destination.operand},
        lists{form.lists} {
    kernels.emplace_back(kernel_family::units, form.operation.source.size(), rules,
                         design.is_striped);
    for (const mapped_source& source : form.sources) sources.push_back(source.operand);
    if (encode_source_list(form).is_checked != 0 || encode_destination_list(form).is_checked != 0)
      values = tabulated::values;
  }

  template <class Arguments>
  Arguments& add_launch(launch_list& launches, const Arguments& args) const {
    launch& made = launches.emplace_back(
        kernels[0], blocks, threads,
        std::initializer_list<i32>{destination, sources[0], pointer_to(lists.source),
                                   pointer_to(lists.destination), fault_word_of(lists)},
        args);
    made.may_start_early = true;
    return made.arguments.as<Arguments>();
  }
  /// From the pointer that the kernel gets.
  [[nodiscard]] i64 source_offset(const bindings& run, std::size_t i) const {
    return run.operands[sources[i]] - address{run.operands[sources[0]].base};
  }

  i64 blocks;
  int threads;
  int destination;
  std::vector<int> sources;
  index_lists lists;
};

template <class Arguments, int Rules>
class dense_unit_plan final : public unit_plan {
 public:
  dense_unit_plan(const mapped_form& form, const unit_design& design, int block)
      : unit_plan{form, Rules, design, block}, constant_bytes_{form.constants.bytes} {
    args_.numbering = design.numbering;
    if constexpr (Rules >= UNITS_OF_FEW) std::ranges::fill(args_.starts, ~0U);
    i64 start = 0;
    for (std::size_t i = 0; i < form.sources.size(); ++i) {
      const mapped_source& source = form.sources[i];
      unit_source& own = args_.sources[i];
      for (int k = 0; k < form.rank(); ++k)
        own.strides[k] = form.axes[k].gathers() ? 0 : static_cast<i32>(source.strides[k]);
      own.origin = source.shift - start * own.strides[design.numbering.chosen_axis];
      if constexpr (Rules >= UNITS_OF_FEW) args_.starts[i] = static_cast<u32>(start);
      start += source.joined_extent;
    }
    if constexpr (Rules == UNITS_WITH_MARGINS) {
      for (int k = 0; k < form.rank(); ++k) args_.margins[k] = margins_of(form.axes[k]).value();
    } else if constexpr (Rules == UNITS_LISTED) {
      args_.listed_step = form.sources[0].strides[form.list_axis()];
      args_.list = encode_source_list(form);
    }
  }

  void bind(const bindings& run, launch_list& launches) const override {
    Arguments& args = add_launch(launches, args_);
    args.numbering.destination_origin += run.operands[destination].offset;
    for (std::size_t i = 0; i < sources.size(); ++i)
      args.sources[i].origin += source_offset(run, i);
    if constexpr (Rules == UNITS_WITH_MARGINS) {
      bind_pattern(run, constant_bytes_, args.pattern);
    } else if constexpr (Rules == UNITS_LISTED) {
      if (lists.source.is_on_device) args.list.origin += run.operands[lists.source.operand].offset;
    }
  }

  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this, sources); }

 private:
  i64 constant_bytes_;
  Arguments args_{};
};

class scattered_unit_plan final : public unit_plan {
 public:
  scattered_unit_plan(const mapped_form& form, const unit_design& design, int block,
                      const device_traits& traits)
      : unit_plan{form, UNITS_SCATTERED, design, block} {
    const mapped_source& source = form.sources[0];
    for (int k = 0; k < form.rank(); ++k) {
      const mapped_axis& axis = form.axes[k];
      if (axis.source_rule == index_rule::same)
        args_.source_strides[k] = static_cast<i32>(source.strides[k]);
      if (axis.writes_in_order())
        args_.destination_strides[k] = static_cast<i32>(axis.destination_stride);
    }
    args_.numbering = design.numbering;
    args_.listed_source_step = source.strides[form.list_axis()];
    args_.listed_destination_step = form.axes[form.list_axis()].destination_stride;
    args_.layer_axis = layer_axis(form) < 0 ? UNIT_AXES : layer_axis(form);
    args_.source_list = encode_source_list(form);
    args_.destination_list = encode_destination_list(form);
    // A side with one array has it in every layer.
    const std::size_t layers = std::max(sources.size(), form.joined_destinations.size());
    sources.resize(layers, source.operand);
    for (const mapped_operand& next : form.joined_destinations)
      destinations_.push_back(next.operand);
    destinations_.resize(layers, destination);
    std::ranges::fill(args_.layers, layer_origins{source.shift, form.destination.shift});
    if (!lists.checks.finds_repeats) return;
    repeat_check_ = design_repeat_check(form, traits);
    kernels.push_back(repeat_check_[0].kernel);
    args_.first_waiting_block = static_cast<u32>(blocks - 1);
  }

  void bind(const bindings& run, launch_list& launches) const override {
    for (const launch& next : repeat_check_)
      bind_lists(lists, run, launches.emplace_back(next).arguments.as<repeats_args>());
    scattered_unit_args& args = add_launch(launches, args_);
    bind_lists(lists, run, args);
    const address base{run.operands[destination].base};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      args.layers[i].source += source_offset(run, i);
      args.layers[i].destination += run.operands[destinations_[i]] - base;
    }
  }

  [[nodiscard]] std::size_t held_bytes() const override {
    return bytes_of(*this, sources, destinations_, repeat_check_);
  }

 private:
  std::vector<int> destinations_;
  std::vector<launch> repeat_check_;
  scattered_unit_args args_{};
};

}  // namespace

std::unique_ptr<launch_plan> plan_in_units(const mapped_form& form, const device_traits& traits,
                                           const std::function<double()>& clocks_of_others) {
  if (!suits_units(form, traits)) return nullptr;
  const int block = std::min(unit_kernel_threads, traits.max_block_threads);
  unit_design design = design_units(form, false, block, traits);
  if (form.axes.back().is_plain() && !scatters(form)) {
    design =
        std::min(design, design_units(form, true, block, traits),
                 [](const unit_design& a, const unit_design& b) { return a.clocks < b.clocks; });
  }
  const bool is_worth_comparing = design.clocks > tuning::units::unrivalled_clocks;
  if (is_worth_comparing && design.clocks > clocks_of_others()) return nullptr;
  if (scatters(form)) return std::make_unique<scattered_unit_plan>(form, design, block, traits);
  if (form.list_axis() >= 0)
    return std::make_unique<dense_unit_plan<listed_unit_args, UNITS_LISTED>>(form, design, block);
  if (form.sources.size() == 1)
    return std::make_unique<dense_unit_plan<margin_unit_args, UNITS_WITH_MARGINS>>(form, design,
                                                                                   block);
  if (form.sources.size() <= FEW_UNIT_SOURCES)
    return std::make_unique<dense_unit_plan<few_unit_args, UNITS_OF_FEW>>(form, design, block);
  return std::make_unique<dense_unit_plan<many_unit_args, UNITS_OF_MANY>>(form, design, block);
}

}  // namespace restride::detail::gpu
