#include "plan/mapped/gpu/mapped_form.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "plan/common/encoding.hpp"
#include "plan/common/simplify.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

static_assert(static_cast<int>(index_rule::constant) == RULE_CONSTANT &&
              static_cast<int>(index_rule::listed) == RULE_LISTED);

/// Whether an axis has more than one index in a source.
bool steps_through(const mapped_axis& axis, const mapped_source& source) {
  if (axis.source_rule == index_rule::joined) return source.joined_extent > 1;
  return (has_margins(axis.source_rule) || axis.gathers() ? axis.reach : axis.extent) > 1;
}

bool fills_a_vector(const constant_layout& constants) {
  return !constants.vary && VECTOR_BYTES % std::max<i64>(constants.bytes, 1) == 0;
}

bool has_constants(const mapped_copy& copy) {
  return copy.sources.empty() || copy.axis_with(index_rule::constant) >= 0;
}

digit_args encode_digit(i64 inner, i64 count, i64 first) {
  return {divisor_of(inner), divisor_of(count), static_cast<u32>(count), static_cast<u32>(first)};
}

axis_args encode_axis(const mapped_axis& axis) {
  const i64 period = axis.source_rule == index_rule::wrap      ? axis.reach
                     : axis.source_rule == index_rule::reflect ? 2 * (axis.reach - axis.group)
                                                               : 1;
  const bool repeats =
      axis.source_rule == index_rule::wrap || axis.source_rule == index_rule::reflect;
  return {.by_extent = divisor_of(axis.extent),
          .extent = static_cast<u32>(axis.extent),
          .source_rule = static_cast<u32>(axis.source_rule),
          .destination_rule = static_cast<u32>(axis.destination_rule),
          .offset = static_cast<u32>(repeats ? modulo(-axis.before, period) : -axis.before),
          .reach = static_cast<u32>(axis.reach),
          .by_period = divisor_of(period),
          .period = static_cast<u32>(period),
          .group = static_cast<u32>(axis.group),
          .by_group = divisor_of(axis.group),
          .destination_stride = axis.destination_stride};
}

channel_args encode_channels(const mapped_form& form) {
  const int axis = form.channel_axis();
  const auto parts = static_cast<u32>(form.parts);
  channel_args channels{};
  channels.channel = encode_digit(axis < 0 ? 1 : form.elements_inside(axis) * form.channel_spacing,
                                  form.channel_count, form.first_channel);
  channels.by_parts = divisor_of(parts);
  channels.parts = parts;
  channels.follow_list = axis >= 0 && form.axes[axis].scatters() ? 1 : 0;
  channels.scale_step = form.scales_vary ? parts : 0;
  channels.constant_step = form.constants.vary ? parts : 0;
  channels.has_constant_table = form.has_constant_table ? 1 : 0;
  channels.constant_table = host_table_offset(form);
  return channels;
}

whole_vectors whole_vectors_of(const mapped_copy& copy, const mapped_source& source) {
  const auto [begin, end] = copy.footprint(source);
  const i64 lowest = std::max<i64>(begin, std::numeric_limits<i32>::min());
  const i64 first = lowest + modulo(-(source.alignment + source.shift + lowest), VECTOR_BYTES);
  return {static_cast<i32>(first),
          static_cast<u32>(
              std::clamp<i64>((end - first) / VECTOR_BYTES, 0, std::numeric_limits<u32>::max()))};
}

list_args encode_list(const mapped_copy& copy, const index_list& given, i64 reach, bool wraps) {
  const i64 size = given.type.size();
  list_args list{};
  list.origin = given.shift + (given.is_on_device ? 0 : host_table_offset(copy));
  list.stride = given.stride;
  list.limit = static_cast<u64>(reach);
  list.index_size = static_cast<u32>(size);
  list.unaligned = (given.alignment | given.stride) % size != 0 ? 1 : 0;
  list.is_checked = given.is_on_device ? 0 : 1;
  if (given.is_on_device && given.type.is_signed_integer()) {
    list.sign_shift = static_cast<u32>(64 - 8 * size);
    list.wrap = wraps ? list.limit : 0;
  }
  // An unsigned index is never negative, whatever its bits.
  if (given.ignored && (*given.ignored >= 0 || given.type.is_signed_integer())) {
    list.ignored = *given.ignored;
    list.has_ignored = 1;
  }
  return list;
}

}  // namespace

i64 host_table_offset(const mapped_copy& copy) {
  return scale_table_bytes(std::ssize(copy.channels()));
}

list_args encode_source_list(const mapped_copy& copy) {
  const int along = copy.list_axis();
  if (along < 0 || !copy.axes[along].gathers()) return {};
  return encode_list(copy, copy.lists.source, copy.axes[along].reach, true);
}

list_args encode_destination_list(const mapped_copy& copy) {
  const int along = copy.list_axis();
  if (along < 0 || !copy.axes[along].scatters()) return {};
  return encode_list(copy, copy.lists.destination, copy.axes[along].destination_reach, false);
}

mapped_form::mapped_form(const mapped_copy& copy, i64 widest_unit) : mapped_copy{copy} {
  // A move starts as single bytes.
  const bool moves = operation.is_move();
  const i64 size = operation.destination.size();
  axes.assign(1, {{}, moves ? size : 1, 0, moves ? 1 : size});
  for (mapped_source& source : sources) source.strides = {moves ? 1 : operation.source.size()};
  outermost = {-1};
  for (int axis = 0; axis < std::ssize(copy.axes); ++axis) append(copy, axis);

  i64 source_bits = 0;
  i64 destination_bits = destination.alignment + destination.shift;
  for (const mapped_source& source : sources) source_bits |= source.alignment + source.shift;
  for (int axis = moves && axes[0].destination_stride == 1 ? 1 : 0; axis < rank(); ++axis) {
    destination_bits |= axes[axis].destination_stride;
    for (const mapped_source& source : sources) source_bits |= source.strides[axis];
  }
  if (moves) {
    widen_unit(source_bits | destination_bits | widest_unit);
  } else {
    source_unaligned = source_bits % operation.source.size() != 0;
    destination_unaligned = destination_bits % size != 0;
  }
  const i64 unit = operation.destination.size();
  has_constant_table =
      has_constants(copy) && (!fills_a_vector(constants) || constants.bytes > unit);
  parts = in_pairs ? 2 : has_constant_table ? constants.bytes / unit : 1;
}

// An axis with a rule takes in those inside it, but nothing takes in that one.
void mapped_form::append(const mapped_copy& copy, int axis) {
  mapped_axis next = copy.axes[axis];
  if (next.extent == 1 && next.is_plain()) return;
  const mapped_axis inner = axes.back();
  const auto stride_of = [&](std::size_t source) {
    return steps_through(next, sources[source]) ? copy.sources[source].strides[axis] : 0;
  };
  bool merges = inner.is_plain() && !next.gathers() && next.writes_in_order() &&
                next.destination_stride == inner.extent * inner.destination_stride;
  for (std::size_t i = 0; merges && i < sources.size(); ++i) {
    merges = !steps_through(next, sources[i]) ||
             stride_of(i) == inner.extent * sources[i].strides.back();
  }
  if (next.has_channels) {
    channel_count = next.extent;
    channel_spacing = merges ? inner.extent : 1;
  }
  if (merges) {
    for (i64* count : {&next.extent, &next.before, &next.reach, &next.group})
      *count *= inner.extent;
    for (mapped_source& source : sources) {
      if (next.source_rule == index_rule::joined) source.joined_extent *= inner.extent;
    }
    next.destination_stride = inner.destination_stride;
    next.has_channels = next.has_channels || inner.has_channels;
  } else if (inner.extent == 1 && inner.is_plain()) {
    for (std::size_t i = 0; i < sources.size(); ++i) sources[i].strides.back() = stride_of(i);
  } else {
    axes.emplace_back();
    outermost.emplace_back();
    for (std::size_t i = 0; i < sources.size(); ++i) sources[i].strides.push_back(stride_of(i));
  }
  axes.back() = next;
  outermost.back() = in_pairs && axis == 0 ? -1 : axis;
}

// `bits` are those of the widest unit, of the addresses, and of all strides but a first one of a
// byte.
void mapped_form::widen_unit(i64 bits) {
  mapped_axis& first = axes[0];
  const bool is_joined = first.source_rule == index_rule::joined;
  bits |= first.extent;
  if (first.destination_stride != 1 || first.gathers() || !first.writes_in_order()) bits |= 1;
  if (has_margins(first.source_rule)) bits |= first.before | first.reach;
  if (first.source_rule == index_rule::edge || first.source_rule == index_rule::reflect)
    bits |= first.group;
  if (has_constants(*this) && !fills_a_vector(constants)) bits |= constants.bytes;
  for (const mapped_source& source : sources)
    bits |= (source.strides[0] != 1 ? 1 : 0) | (is_joined ? source.joined_extent : 0);

  const i64 unit = lowest_bit(bits);
  operation = move_of(unit);
  for (i64* count : {&first.extent, &first.before, &first.reach}) *count /= unit;
  first.group = divide_up(first.group, unit);
  first.destination_stride *= unit;
  if (first.has_channels) channel_spacing = divide_up(channel_spacing, unit);
  for (mapped_source& source : sources) {
    source.strides[0] *= unit;
    if (is_joined) source.joined_extent /= unit;
  }
  if (first.extent > 1 || !first.is_plain() || first.has_channels || rank() == 1) return;
  axes.erase(axes.begin());
  outermost.erase(outermost.begin());
  for (mapped_source& source : sources) source.strides.erase(source.strides.begin());
}

i64 mapped_form::elements_inside(int axis) const {
  i64 count = 1;
  for (int i = 0; i < axis; ++i) count *= axes[i].extent;
  return count;
}

int mapped_form::dense_rank() const {
  int count = 0;
  while (count < rank() && axes[count].writes_in_order() &&
         axes[count].destination_stride == elements_inside(count) * operation.destination.size())
    ++count;
  return count;
}

int mapped_form::channel_axis() const {
  const auto found = std::ranges::find(axes, true, &mapped_axis::has_channels);
  return found == axes.end() ? -1 : static_cast<int>(found - axes.begin());
}

void mapped_form::move_axis(int from, int after) {
  const auto move_in = [&](auto& all) {
    std::rotate(all.begin() + after + 1, all.begin() + from, all.begin() + from + 1);
  };
  move_in(axes);
  move_in(outermost);
  for (mapped_source& source : sources) move_in(source.strides);
}

void mapped_form::split_axis(int axis, i64 count) {
  mapped_axis outer = axes[axis];
  const i64 inner = axes[axis].extent /= count;
  outer.extent = count;
  outer.destination_stride *= inner;
  axes.push_back(outer);
  outermost.push_back(outermost[axis]);
  for (mapped_source& source : sources) source.strides.push_back(source.strides[axis] * inner);
}

mapped_args mapped_form::encode(int row_rank) const {
  mapped_args args{};
  args.destination_origin = destination.shift;
  args.element = gpu::encode(operation);
  if (!channels().empty()) args.element.affine = parts > 1 ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT;
  args.source_list = encode_source_list(*this);
  args.destination_list = encode_destination_list(*this);
  if (list_axis() >= 0) args.listed_source_step = sources[0].strides[list_axis()];
  args.channels = encode_channels(*this);
  args.elements = static_cast<u32>(element_count());
  args.row_elements = static_cast<u32>(elements_inside(row_rank));
  args.rank = rank();
  args.row_rank = row_rank;
  args.source_rank = sources.empty() ? 0 : rank();
  args.unrolled_rank = std::min<u32>(
      {UNROLLED_AXES, args.source_rank, static_cast<u32>(list_axis() < 0 ? rank() : list_axis())});
  args.source_unaligned = source_unaligned ? 1 : 0;
  args.destination_unaligned = destination_unaligned ? 1 : 0;
  args.sources = static_cast<u32>(sources.size());
  std::ranges::transform(axes, args.axes, encode_axis);
  if (const int joined = axis_with(index_rule::joined); joined >= 0) {
    args.joined = encode_digit(elements_inside(joined), axes[joined].extent, 0);
    args.search_step = std::bit_ceil(args.sources) / 2;
    const i64 first = sources[0].joined_extent;
    args.by_source_extent = divisor_of(first);
    args.sources_are_even =
        std::ranges::count(sources, first, &mapped_source::joined_extent) == std::ssize(sources)
            ? 1
            : 0;
  }
  return args;
}

source_table mapped_form::tabulate_sources(int extra_words) const {
  source_table table;
  table.starts = {0};
  for (const mapped_source& source : sources) {
    table.operands.push_back(source.operand);
    table.is_one_buffer = table.is_one_buffer && source.buffer == sources[0].buffer;
    table.origins.push_back(source.shift);
    table.bounds.push_back(whole_vectors_of(*this, source));
    table.starts.push_back(table.starts.back() + static_cast<u32>(source.joined_extent));
    for (int axis = 0; axis < rank(); ++axis)
      table.words.push_back(axes[axis].gathers() ? 0 : static_cast<i32>(source.strides[axis]));
    table.words.resize(table.words.size() + extra_words);
  }
  table.starts.resize(std::bit_ceil(sources.size()) + 1, table.starts.back());
  return table;
}

}  // namespace restride::detail::gpu
