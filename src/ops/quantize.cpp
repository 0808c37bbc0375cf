#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/quantize.hpp>

#include "backend/prepare.hpp"
#include "core/axis.hpp"
#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "plan/quantize/quantize_problem.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace detail {
namespace {

dims count_blocks(std::string_view operation, const dims& shape, const dims& block) {
  if (block.size() != shape.size()) {
    throw shape_error{fmt::format("{}: the block, {}, needs an extent for each axis of shape {}",
                                  operation, block.to_string(), shape.to_string())};
  }
  dims counts = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (block[axis] < 1 && block[axis] != -1) {
      throw shape_error{fmt::format(
          "{}: the block is {}, but each extent must be positive, or -1 for the whole axis",
          operation, block.to_string())};
    }
    if (shape[axis] > 0) counts[axis] = block[axis] < 0 ? 1 : (shape[axis] - 1) / block[axis] + 1;
  }
  return counts;
}

int pack_axis_of(int rank, const block_format& format) {
  return resolve_axis("pack_axis", format.pack_axis, rank);
}

std::int64_t elements_in_word(dtype word) {
  return 2 * word.size();
}

/// A number is one that stays on the host.
float number_in(const number_or_array& value, float otherwise) {
  const auto* const number = std::get_if<double>(&value);
  return number != nullptr ? static_cast<float>(*number) : otherwise;
}

struct block_call {
  bool widens;
  std::optional<scale_rule> rule;  ///< Unless the scales are given.
  any_const_view source;
  any_const_view destination;
  any_const_view scales;
  dims block;
  block_format format;

  [[nodiscard]] std::string_view operation() const { return widens ? "dequantize" : "quantize"; }
  [[nodiscard]] const any_const_view& wide() const { return widens ? destination : source; }
  [[nodiscard]] const any_const_view& narrow() const { return widens ? source : destination; }
  /// Calls `visit` with the role and the view of any zeros and tensor scale that are arrays.
  template <class Visit>
  void for_each_extra(const Visit& visit) const {
    if (const auto* array = std::get_if<any_const_view>(&format.zeros))
      visit("array of zeros", *array);
    if (const auto* array = std::get_if<any_const_view>(&format.tensor_scale))
      visit("tensor scale", *array);
  }

  /// Gives `use` the request.
  template <class Use>
  void with_request(const Use& use) const {
    const auto or_scales = [&](const number_or_array& value) {
      const auto* const array = std::get_if<any_const_view>(&value);
      return operand(array != nullptr ? *array : scales);
    };
    const std::array operands{operand(source), operand(destination), operand(scales),
                              or_scales(format.zeros), or_scales(format.tensor_scale)};
    const block_numbers numbers{number_in(format.zeros, 0), number_in(format.tensor_scale, 1)};
    use(request{operation(), operands, {}, std::as_bytes(std::span{&numbers, 1})});
  }
  [[nodiscard]] std::unique_ptr<prepared_work> prepare_for(device where) const {
    return prepare(backend_of(where),
                   simplify_blocks(source.layout(), destination.layout(), scales.layout(), block,
                                   rule, format, widens));
  }
};

void check_block_types(const block_call& call) {
  const auto require = [&](bool holds, std::string_view role, dtype type, std::string_view wanted) {
    if (holds) return;
    throw type_error{
        fmt::format("{}: the {} must be {}, not {}", call.operation(), role, wanted,
                    type.is_opaque() ? "a type that restride can only move" : type.name())};
  };
  const dtype wide = call.wide().dtype();
  const dtype narrow = call.narrow().dtype();
  const dtype scales = call.scales.dtype();
  const std::optional<four_bits> stored = call.format.stored;
  require(wide.is_float() && !wide.is_float8(), call.widens ? "result" : "source", wide,
          "float16, bfloat16, float32 or float64");
  require(stored ? narrow.is_integer() || narrow == dtype::opaque(1)
                 : narrow == dtype::float8_e4m3fn || narrow == dtype::float8_e5m2 ||
                       narrow == dtype::int8,
          call.widens ? "source" : "result", narrow,
          stored ? "words of an integer type"
                 : "float8_e4m3fn, float8_e5m2 or int8, unless `stored` names four bits");
  require(scales.is_float() && scales != dtype::float64 && scales != dtype::float8_e5m2, "scales",
          scales, "float32, float16, bfloat16, float8_e4m3fn or float8_e8m0fnu");
  require(scales != dtype::float8_e8m0fnu || call.rule != scale_rule::absmax, "computed scales",
          scales, "able to hold any quotient, unless the rule is power_of_two, ocp or even");
  call.for_each_extra([&](std::string_view role, const any_const_view& array) {
    require(!array.dtype().is_complex() && !array.dtype().is_opaque(), role, array.dtype(),
            "of real numbers");
  });

  const auto refuse_if = [&](bool is_wrong, std::string_view cause) {
    if (is_wrong) throw argument_error{fmt::format("{}: {}", call.operation(), cause)};
  };
  const bool has_four_bit_integers = stored && stored != four_bits::float4_e2m1fn;
  refuse_if(call.format.zeros.index() != 0 && !has_four_bit_integers,
            "zeros need `stored` to be int4 or uint4");
  refuse_if(
      call.rule >= scale_rule::ocp && (has_four_bit_integers || (!stored && narrow == dtype::int8)),
      "the rules ocp and even are for floats, and not for integers");
  const float tensor_scale = number_in(call.format.tensor_scale, 1);
  refuse_if(!(std::isfinite(tensor_scale) && tensor_scale > 0),
            "tensor_scale must be positive and finite");
  refuse_if(!std::isfinite(number_in(call.format.zeros, 0)), "zeros must be finite");
}

void check_extra_shapes(const block_call& call) {
  const block_format& format = call.format;
  if (const auto* zeros = std::get_if<any_const_view>(&format.zeros);
      zeros != nullptr && zeros->size() != 1 && zeros->shape() != call.scales.shape()) {
    throw shape_error{fmt::format("{}: the zeros have shape {}, but the scales have shape {}",
                                  call.operation(), zeros->shape().to_string(),
                                  call.scales.shape().to_string())};
  }
  if (const auto* one = std::get_if<any_const_view>(&format.tensor_scale);
      one != nullptr && one->size() != 1) {
    throw shape_error{fmt::format("{}: tensor_scale has shape {}, but must have one element",
                                  call.operation(), one->shape().to_string())};
  }
  if (!format.stored) return;
  const int axis = pack_axis_of(call.block.size(), format);
  const std::int64_t block = call.block[axis];
  const std::int64_t word = elements_in_word(call.narrow().dtype());
  if (block < 0 || block >= call.wide().extent(axis) || block % word == 0 || word % block == 0)
    return;
  throw shape_error{
      fmt::format("{}: a block of {} along axis {} splits words of {} elements unevenly",
                  call.operation(), block, axis, word)};
}

void check_overlap(const block_call& call) {
  const std::string_view operation = call.operation();
  require_disjoint(operation, "source", call.source, call.destination);
  require_disjoint(operation, "array of scales", call.scales, call.destination);
  call.for_each_extra([&](std::string_view role, const any_const_view& array) {
    require_disjoint(operation, role, array, call.destination);
    if (call.rule) require_disjoint(operation, role, array, call.scales);
  });
  if (call.rule && share_bytes(call.scales, call.source)) {
    throw overlap_error{fmt::format("{}: the array of scales, {}, overlaps the source, {}",
                                    operation, describe(call.scales), describe(call.source))};
  }
}

void check(const block_call& call) {
  const std::string_view operation = call.operation();
  const dims& shape = call.wide().shape();
  const dims counts = count_blocks(operation, shape, call.block);
  check_block_types(call);
  const dtype narrow = call.narrow().dtype();
  require_same_shape(operation,
                     call.widens ? element_shape(call.source.shape(), narrow, call.format)
                                 : stored_shape(shape, narrow, call.format),
                     call.destination.shape());
  if (counts != call.scales.shape()) {
    throw shape_error{
        fmt::format("{}: the scales have shape {}, but shape {} in blocks of {} needs {}",
                    operation, call.scales.shape().to_string(), shape.to_string(),
                    call.block.to_string(), counts.to_string())};
  }
  check_extra_shapes(call);
  require_distinct_elements(operation, call.destination);
  if (call.rule) require_distinct_elements(operation, call.scales);
  check_overlap(call);
}

void submit_within_reach(const stream& s, const block_call& call) {
  plan_key key{"quantize", call.source, call.destination, call.scales,
               call.rule ? static_cast<int>(*call.rule) : -1};
  for (const std::int64_t extent : call.block) key.add(extent);
  const block_format& format = call.format;
  key.add(call.widens, format.stored ? static_cast<int>(*format.stored) : -1, format.pack_axis,
          format.zeros.index(), format.tensor_scale.index());
  call.for_each_extra(
      [&](std::string_view /*role*/, const any_const_view& array) { key.add(array); });
  const auto prepare_work = [&] { return call.prepare_for(s.device()); };
  call.with_request([&](const request& made) { submit(s, made, key, std::ref(prepare_work)); });
}

void submit_blocks(const stream& s, block_call call) {
  check(call);
  bool crosses = require_reachable(call.operation(), s.device(),
                                   {{"source", call.source.device()},
                                    {"destination", call.destination.device()},
                                    {"array of scales", call.scales.device()}});
  call.for_each_extra([&](std::string_view role, const any_const_view& array) {
    crosses = require_reachable(call.operation(), s.device(),
                                {{"stream", s.device()}, {role, array.device()}}) ||
              crosses;
  });
  if (call.source.size() == 0) return;
  if (!crosses) return submit_within_reach(s, call);
  std::vector<any_const_view*> places{&call.source, std::get_if<any_const_view>(&call.format.zeros),
                                      std::get_if<any_const_view>(&call.format.tensor_scale),
                                      call.rule ? nullptr : &call.scales};
  std::erase(places, nullptr);
  std::vector<any_const_view> read;
  read.reserve(places.size());
  for (const any_const_view* place : places) read.push_back(*place);
  const auto writable = [](const any_const_view& given) {
    return make_view<any_view>(memory_of(given), given.layout());
  };
  std::array written{writable(call.destination), writable(call.scales)};
  across_bus(s, call.operation(), read, std::span{written}.first(call.rule ? 2 : 1),
             host_access::scattered, [&] {
               for (std::size_t i = 0; i < places.size(); ++i) *places[i] = read[i];
               call.destination = written[0];
               if (call.rule) call.scales = written[1];
               submit_within_reach(s, call);
             });
}

void require_like_planned(std::string_view operation, std::string_view role,
                          const number_or_array& given, const number_or_array& planned) {
  if (given.index() != planned.index()) {
    constexpr std::array kinds{"absent", "a number", "an array"};
    throw argument_error{fmt::format("{}: the {} is {}, but in the plan it is {}", operation, role,
                                     kinds.at(given.index()), kinds.at(planned.index()))};
  }
  if (const auto* array = std::get_if<any_const_view>(&given))
    require_same(operation, role, *array, std::get<any_const_view>(planned));
}

}  // namespace

struct planned_blocks {
  planned_blocks(device planned, block_call example) : where{planned}, call{std::move(example)} {
    check(call);
    require_on(call.operation(), "source", call.source, where);
    require_on(call.operation(), "destination", call.destination, where);
    require_on(call.operation(), "array of scales", call.scales, where);
    call.for_each_extra([&](std::string_view role, const any_const_view& array) {
      require_on(call.operation(), role, array, where);
    });
    if (call.source.size() == 0) return;
    call.with_request(
        [&](const request& made) { work.emplace(made, [&] { return call.prepare_for(where); }); });
  }

  device where;
  block_call call;
  std::optional<fixed_work> work;  ///< Unless there are no elements.
};

void block_plan::run(const stream& s, const any_const_view& source, const any_view& destination,
                     const any_const_view& scales,
                     const std::optional<block_format>& format) const {
  const block_call& planned = plan_->call;
  const block_call call{planned.widens,
                        planned.rule,
                        source,
                        destination,
                        scales,
                        {},
                        format.value_or(planned.format)};
  require_stream_on(call.operation(), s, plan_->where);
  require_same(call.operation(), "source", source, planned.source);
  require_same(call.operation(), "destination", call.destination, planned.destination);
  require_same(call.operation(), "array of scales", scales, planned.scales);
  if (format) {
    if (format->stored != planned.format.stored || format->pack_axis != planned.format.pack_axis)
      throw argument_error{
          fmt::format("{}: the plan is for another `stored` or pack_axis", call.operation())};
    require_like_planned(call.operation(), "zero point", format->zeros, planned.format.zeros);
    require_like_planned(call.operation(), "tensor scale", format->tensor_scale,
                         planned.format.tensor_scale);
    check_block_types(call);
  }
  check_overlap(call);
  if (plan_->work) call.with_request([&](const request& made) { plan_->work->submit(s, made); });
}

device block_plan::device() const noexcept {
  return plan_->where;
}

std::string block_plan::describe() const {
  const block_call& call = plan_->call;
  return fmt::format(
      "from {}\nto {}\nin blocks of {}\n{}", detail::describe(call.source),
      detail::describe(call.destination), call.block.to_string(),
      plan_->work ? plan_->work->describe() : "nothing to do: there are no elements");
}

}  // namespace detail

using namespace detail;

dims block_counts(const dims& shape, const dims& block) {
  return count_blocks("quantize", shape, block);
}

dims stored_shape(const dims& elements, dtype narrow, const block_format& format) {
  dims shape = elements;
  if (!format.stored) return shape;
  const int axis = pack_axis_of(shape.size(), format);
  if (shape[axis] % elements_in_word(narrow) != 0) {
    throw shape_error{
        fmt::format("quantize: axis {} of shape {} is no whole number of words of {} elements",
                    axis, shape.to_string(), elements_in_word(narrow))};
  }
  shape[axis] /= elements_in_word(narrow);
  return shape;
}

dims element_shape(const dims& stored, dtype narrow, const block_format& format) {
  dims shape = stored;
  if (format.stored) shape[pack_axis_of(shape.size(), format)] *= elements_in_word(narrow);
  return shape;
}

void quantize(const stream& s, const any_const_view& source, const any_view& destination,
              const any_view& scales, const dims& block, scale_rule rule,
              const block_format& format) {
  submit_blocks(s, {false, rule, source, destination, scales, block, format});
}

void quantize_with(const stream& s, const any_const_view& source, const any_view& destination,
                   const any_const_view& scales, const dims& block, const block_format& format) {
  submit_blocks(s, {false, {}, source, destination, scales, block, format});
}

void dequantize(const stream& s, const any_const_view& source, const any_view& destination,
                const any_const_view& scales, const dims& block, const block_format& format) {
  submit_blocks(s, {true, {}, source, destination, scales, block, format});
}

quantize_plan::quantize_plan(restride::device where, const any_const_view& source,
                             const any_view& destination, const any_view& scales, const dims& block,
                             scale_rule rule, const block_format& format)
    : block_plan{std::make_shared<planned_blocks>(
          where, block_call{false, rule, source, destination, scales, block, format})} {}

quantize_with_plan::quantize_with_plan(restride::device where, const any_const_view& source,
                                       const any_view& destination, const any_const_view& scales,
                                       const dims& block, const block_format& format)
    : block_plan{std::make_shared<planned_blocks>(
          where, block_call{false, {}, source, destination, scales, block, format})} {}

dequantize_plan::dequantize_plan(restride::device where, const any_const_view& source,
                                 const any_view& destination, const any_const_view& scales,
                                 const dims& block, const block_format& format)
    : block_plan{std::make_shared<planned_blocks>(
          where, block_call{true, {}, source, destination, scales, block, format})} {}

}  // namespace restride
