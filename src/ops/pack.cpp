#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <restride/error.hpp>
#include <restride/pack.hpp>

#include "backend/prepare.hpp"
#include "ops/calibrate.hpp"
#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "plan/packing/packing_problem.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace detail {
namespace {

/// `shape`, with so many of its last axis's indices in place of each `group` of them.
dims regrouped(bool packs, const dims& shape, sample_format format) {
  const format_row& row = row_of(format);
  const std::int64_t group = packs ? row.samples() : row.group_bytes;
  dims result = shape;
  if (shape.empty() || shape[shape.size() - 1] % group != 0) {
    throw shape_error{fmt::format(
        "{}: the last axis of shape {} is no whole number of groups of {} {}, as {} needs",
        packs ? "pack" : "unpack", shape.to_string(), group, packs ? "samples" : "bytes",
        row.name)};
  }
  std::int64_t& last = result[shape.size() - 1];
  last = last / group * (packs ? row.group_bytes : row.samples());
  return result;
}

struct packing_call {
  bool packs;
  sample_format format;
  any_const_view source;
  any_const_view destination;

  [[nodiscard]] std::string_view operation() const { return packs ? "pack" : "unpack"; }
  [[nodiscard]] const any_const_view& bytes() const { return packs ? destination : source; }
  [[nodiscard]] const any_const_view& numbers() const { return packs ? source : destination; }
  [[nodiscard]] std::array<memory, 2> operands() const {
    return {operand(bytes()), operand(numbers())};
  }
  [[nodiscard]] std::unique_ptr<prepared_work> prepare_for(device where,
                                                           const copy_options& options) const {
    return prepare(backend_of(where),
                   simplify_packing(packs, format, bytes().layout(), numbers().layout(), options));
  }

  void check(const copy_options& options) const {
    if (bytes().dtype() != dtype::uint8)
      throw type_error{
          fmt::format("{}: the bytes must be uint8, not {}", operation(), bytes().dtype().name())};
    const dims shape = regrouped(packs, source.shape(), format);
    if (shape != destination.shape()) {
      throw shape_error{
          fmt::format("{}: shape {} as {} makes shape {}, but the destination has shape {}",
                      operation(), source.shape().to_string(), row_of(format).name,
                      shape.to_string(), destination.shape().to_string())};
    }
    const dtype samples = sample_type(format);
    check_conversion(operation(), packs ? source.dtype() : samples,
                     packs ? samples : destination.dtype(), numbers().shape(), options);
    require_distinct_elements(operation(), destination);
    require_disjoint(operation(), "source", source, destination);
  }
};

void submit_packing(const stream& s, bool packs, sample_format format, any_const_view source,
                    any_view destination, const copy_options& options) {
  if (options.calibration && !packs) {
    return calibrate_result("unpack", s, sample_type(format), destination, options,
                            [&](const any_view& to, const copy_options& its) {
                              submit_packing(s, packs, format, source, to, its);
                            });
  }
  const packing_call given{packs, format, source, destination};
  given.check(options);
  const bool crosses =
      require_reachable(given.operation(), s.device(),
                        {{"source", source.device()}, {"destination", destination.device()}});
  if (source.size() == 0) return;
  const auto work = [&] {
    const packing_call call{packs, format, source, destination};
    const auto prepare_work = [&] { return call.prepare_for(s.device(), options); };
    submit(
        s, {call.operation(), call.operands(), std::array{&options}},
        plan_key{"pack", packs, static_cast<int>(format), call.source, call.destination, options},
        std::ref(prepare_work));
  };
  crosses ? across_bus(s, given.operation(), {&source, 1}, {&destination, 1},
                       host_access::scattered, work)
          : work();
}

}  // namespace

struct planned_packing {
  planned_packing(device where, const packing_call& example, copy_options given)
      : call{example}, options{std::move(given)} {
    call.check(options);
    require_on(call.operation(), "source", call.source, where);
    require_on(call.operation(), "destination", call.destination, where);
    if (call.source.size() == 0) return;
    work.emplace(
        request{call.operation(), call.operands(), std::array<const copy_options*, 1>{&options}},
        [&] { return call.prepare_for(where, options); });
  }

  packing_call call;
  copy_options options;
  std::optional<fixed_work> work;  ///< Unless there are no elements.
};

void packing_plan::operator()(const stream& s, const any_const_view& source,
                              const any_view& destination) const {
  const packing_call& planned = plan_->call;
  const packing_call call{planned.packs, planned.format, source, destination};
  require_stream_on(call.operation(), s, device());
  require_same(call.operation(), "source", source, planned.source);
  require_same(call.operation(), "destination", call.destination, planned.destination);
  require_disjoint(call.operation(), "source", source, destination);
  if (plan_->work)
    plan_->work->submit(s, {call.operation(), call.operands(), std::array{&plan_->options}});
}

device packing_plan::device() const noexcept {
  return plan_->call.source.device();
}

std::string packing_plan::describe() const {
  const packing_call& call = plan_->call;
  return fmt::format(
      "from {}\nto {}\nas {}\n{}", detail::describe(call.source),
      detail::describe(call.destination), row_of(call.format).name,
      plan_->work ? plan_->work->describe() : "nothing to do: there are no elements");
}

}  // namespace detail

using namespace detail;

sample_format parse_sample_format(std::string_view name) {
  const auto* const found = std::ranges::find(format_rows, name, &format_row::name);
  if (found != format_rows.end()) return static_cast<sample_format>(found - format_rows.begin());
  std::array<std::string_view, format_rows.size()> names;
  std::ranges::transform(format_rows, names.begin(), &format_row::name);
  throw argument_error{
      fmt::format("'{}' is no packed format; they are {}", name, fmt::join(names, ", "))};
}

dtype sample_type(sample_format format) {
  return type_of_samples(row_of(format));
}

dims unpacked_shape(const dims& bytes, sample_format format) {
  return regrouped(false, bytes, format);
}

dims packed_shape(const dims& numbers, sample_format format) {
  return regrouped(true, numbers, format);
}

void unpack(const stream& s, const any_const_view& bytes, const any_view& numbers,
            sample_format format, const copy_options& options) {
  submit_packing(s, false, format, bytes, numbers, options);
}

void pack(const stream& s, const any_const_view& numbers, const any_view& bytes,
          sample_format format, const copy_options& options) {
  submit_packing(s, true, format, numbers, bytes, options);
}

unpack_plan::unpack_plan(restride::device where, const any_const_view& bytes,
                         const any_view& numbers, sample_format format, const copy_options& options)
    : packing_plan{std::make_shared<planned_packing>(
          where, packing_call{false, format, bytes, numbers}, options)} {}

pack_plan::pack_plan(restride::device where, const any_const_view& numbers, const any_view& bytes,
                     sample_format format, const copy_options& options)
    : packing_plan{std::make_shared<planned_packing>(
          where, packing_call{true, format, numbers, bytes}, options)} {}

}  // namespace restride
