#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/quantize.hpp>

#include "backend/prepare.hpp"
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

struct block_call {
  bool widens;
  std::optional<scale_rule> rule;  ///< Unless the scales are given.
  any_const_view source;
  any_const_view destination;
  any_const_view scales;
  dims block;

  [[nodiscard]] std::string_view operation() const { return widens ? "dequantize" : "quantize"; }
  [[nodiscard]] std::array<memory, 3> operands() const {
    return {operand(source), operand(destination), operand(scales)};
  }
  [[nodiscard]] std::unique_ptr<prepared_work> prepare_for(device where) const {
    return prepare(backend_of(where), simplify_blocks(source.layout(), destination.layout(),
                                                      scales.layout(), block, rule));
  }
};

void check_block_types(const block_call& call) {
  const auto require = [&](bool holds, std::string_view role, dtype type, std::string_view wanted) {
    if (holds) return;
    throw type_error{
        fmt::format("{}: the {} must be {}, not {}", call.operation(), role, wanted,
                    type.is_opaque() ? "a type that restride can only move" : type.name())};
  };
  const dtype wide = (call.widens ? call.destination : call.source).dtype();
  const dtype narrow = (call.widens ? call.source : call.destination).dtype();
  const dtype scales = call.scales.dtype();
  require(wide.is_float() && !wide.is_float8(), call.widens ? "result" : "source", wide,
          "float16, bfloat16, float32 or float64");
  require(narrow == dtype::float8_e4m3fn || narrow == dtype::float8_e5m2 || narrow == dtype::int8,
          call.widens ? "source" : "result", narrow, "float8_e4m3fn, float8_e5m2 or int8");
  const bool is_usual = scales == dtype::float32 || scales == dtype::float8_e8m0fnu;
  if (!call.rule) {
    require(is_usual || scales == dtype::float16 || scales == dtype::bfloat16, "scales", scales,
            "float32, float16, bfloat16 or float8_e8m0fnu");
  } else {
    require(is_usual && (scales == dtype::float32 || call.rule == scale_rule::power_of_two),
            "computed scales", scales, "float32, or with the rule power_of_two float8_e8m0fnu");
  }
}

void check_overlap(const block_call& call) {
  const std::string_view operation = call.operation();
  require_disjoint(operation, "source", call.source, call.destination);
  require_disjoint(operation, "array of scales", call.scales, call.destination);
  if (call.rule && share_bytes(call.scales, call.source)) {
    throw overlap_error{fmt::format("{}: the array of scales, {}, overlaps the source, {}",
                                    operation, describe(call.scales), describe(call.source))};
  }
}

void check(const block_call& call) {
  const std::string_view operation = call.operation();
  const dims& shape = call.source.shape();
  const dims counts = count_blocks(operation, shape, call.block);
  check_block_types(call);
  require_same_shape(operation, shape, call.destination.shape());
  if (counts != call.scales.shape()) {
    throw shape_error{
        fmt::format("{}: the scales have shape {}, but shape {} in blocks of {} needs {}",
                    operation, call.scales.shape().to_string(), shape.to_string(),
                    call.block.to_string(), counts.to_string())};
  }
  require_distinct_elements(operation, call.destination);
  if (call.rule) require_distinct_elements(operation, call.scales);
  check_overlap(call);
}

void submit_within_reach(const stream& s, const block_call& call) {
  plan_key key{"quantize", call.source, call.destination, call.scales,
               call.rule ? static_cast<int>(*call.rule) : -1};
  for (const std::int64_t extent : call.block) key.add(extent);
  const auto prepare_work = [&] { return call.prepare_for(s.device()); };
  submit(s, {call.operation(), call.operands()}, key, std::ref(prepare_work));
}

void submit_blocks(const stream& s, const block_call& call) {
  check(call);
  const bool crosses = require_reachable(call.operation(), s.device(),
                                         {{"source", call.source.device()},
                                          {"destination", call.destination.device()},
                                          {"array of scales", call.scales.device()}});
  if (call.source.size() == 0) return;
  if (!crosses) return submit_within_reach(s, call);
  const auto writable = [](const any_const_view& given) {
    return make_view<any_view>(memory_of(given), given.layout());
  };
  std::array read{call.source, call.scales};
  std::array written{writable(call.destination), writable(call.scales)};
  across_bus(s, call.operation(), std::span{read}.first(call.rule ? 1 : 2),
             std::span{written}.first(call.rule ? 2 : 1), host_access::scattered, [&] {
               submit_within_reach(s,
                                   {call.widens, call.rule, read[0], written[0],
                                    call.rule ? any_const_view{written[1]} : read[1], call.block});
             });
}

}  // namespace

struct planned_blocks {
  planned_blocks(device planned, const block_call& example) : where{planned}, call{example} {
    check(call);
    require_on(call.operation(), "source", call.source, where);
    require_on(call.operation(), "destination", call.destination, where);
    require_on(call.operation(), "array of scales", call.scales, where);
    if (call.source.size() == 0) return;
    work.emplace(request{call.operation(), call.operands()},
                 [&] { return call.prepare_for(where); });
  }

  device where;
  block_call call;
  std::optional<fixed_work> work;  ///< Unless there are no elements.
};

void block_plan::run(const stream& s, const any_const_view& source, const any_view& destination,
                     const any_const_view& scales) const {
  const block_call& planned = plan_->call;
  const block_call call{planned.widens, planned.rule, source, destination, scales, {}};
  require_stream_on(call.operation(), s, plan_->where);
  require_same(call.operation(), "source", source, planned.source);
  require_same(call.operation(), "destination", call.destination, planned.destination);
  require_same(call.operation(), "array of scales", scales, planned.scales);
  check_overlap(call);
  if (plan_->work) plan_->work->submit(s, {call.operation(), call.operands()});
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

void quantize(const stream& s, const any_const_view& source, const any_view& destination,
              const any_view& scales, const dims& block, scale_rule rule) {
  submit_blocks(s, {false, rule, source, destination, scales, block});
}

void quantize_with(const stream& s, const any_const_view& source, const any_view& destination,
                   const any_const_view& scales, const dims& block) {
  submit_blocks(s, {false, {}, source, destination, scales, block});
}

void dequantize(const stream& s, const any_const_view& source, const any_view& destination,
                const any_const_view& scales, const dims& block) {
  submit_blocks(s, {true, {}, source, destination, scales, block});
}

quantize_plan::quantize_plan(restride::device where, const any_const_view& source,
                             const any_view& destination, const any_view& scales, const dims& block,
                             scale_rule rule)
    : block_plan{std::make_shared<planned_blocks>(
          where, block_call{false, rule, source, destination, scales, block})} {}

quantize_with_plan::quantize_with_plan(restride::device where, const any_const_view& source,
                                       const any_view& destination, const any_const_view& scales,
                                       const dims& block)
    : block_plan{std::make_shared<planned_blocks>(
          where, block_call{false, {}, source, destination, scales, block})} {}

dequantize_plan::dequantize_plan(restride::device where, const any_const_view& source,
                                 const any_view& destination, const any_const_view& scales,
                                 const dims& block)
    : block_plan{std::make_shared<planned_blocks>(
          where, block_call{true, {}, source, destination, scales, block})} {}

}  // namespace restride
