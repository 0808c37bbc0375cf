#include "ops/batch.hpp"

#include <algorithm>
#include <ostream>

#include <fmt/core.h>

#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>

#include "backend/prepare.hpp"
#include "ops/checks.hpp"
#include "ops/crossing.hpp"
#include "plan/batch/batch_problem.hpp"
#include "plan/common/neighbours.hpp"
#include "plan/profile/bus.hpp"
#include "runtime/route.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

/// Pairs that have elements, and that one kernel or one pipeline moves. It borrows them.
class pair_group {
 public:
  explicit pair_group(std::string_view operation, bool is_on_pinned = false)
      : operation_{operation}, is_on_pinned_{is_on_pinned} {}

  void add(const copy_pair& pair) {
    pairs_.push_back(&pair);
    options_.push_back(&pair.options);
    operands_.insert(operands_.end(), {operand(pair.source), operand(pair.destination)});
  }

  [[nodiscard]] std::span<const copy_pair* const> pairs() const { return pairs_; }
  [[nodiscard]] request as_request() const { return {operation_, operands_, options_}; }

  [[nodiscard]] std::unique_ptr<prepared_work> prepare(device where) const {
    batch_problem batch{{}, {operands_, options_}};
    batch.placement.is_across_bus = is_on_pinned_;
    for (const copy_pair* pair : pairs_)
      batch.copies.push_back(place_copy(pair->source, pair->destination, pair->options));
    const device from = operands_[0].device;
    const device to = operands_[1].device;
    if (from == to || is_on_pinned_)
      return detail::prepare(backend_of(is_on_pinned_ ? where : from), batch);
    std::vector<transfer> transfers;
    transfers.reserve(batch.copies.size());
    for (placed_copy& next : batch.copies) transfers.push_back({std::move(next)});
    return make_transfer_route(from, to, transfers, batch.placement);
  }

  void submit(const stream& s) const {
    if (pairs_.empty()) return;
    const batch_placement placement{operands_, options_};
    plan_key key{"batch", placement.source_spacing, placement.destination_spacing,
                 placement.shares_values, is_on_pinned_};
    key.add_bytes(std::as_bytes(std::span{placement.buffers}));
    for (const copy_pair* pair : pairs_) key.add(pair->source, pair->destination, pair->options);
    for (std::size_t i = 0; is_on_pinned_ && i < operands_.size(); ++i)
      key.add(first_element(operands_[i]).alignment());
    detail::submit(s, as_request(), key, [&] { return prepare(s.device()); });
  }

 private:
  std::string_view operation_;
  bool is_on_pinned_;
  std::vector<const copy_pair*> pairs_;
  std::vector<memory> operands_;
  std::vector<const copy_options*> options_;
};

bool is_within(const copy_pair& pair, device where) {
  return pair.source.device() == where && pair.destination.device() == where;
}

/// Sorts pairs by the way that they take. Those that a capture would refuse go first.
void submit_pairs(const stream& s, const pair_group& all) {
  const device where = s.device();
  const auto is_local = [&](const copy_pair* pair) { return is_within(*pair, where); };
  if (std::ranges::all_of(all.pairs(), is_local)) return all.submit(s);
  if (rehearsal::is_on()) return;
  const std::string_view operation = all.as_request().operation;
  pair_group up{operation};
  pair_group down{operation};
  pair_group on_host{operation};
  pair_group local{operation};
  pair_group on_pinned{operation, true};
  std::vector<const copy_pair*> alone;
  bool may_be_written = false;
  for (const copy_pair* pair : all.pairs()) {
    const bool is_upload = pair->source.device().is_cpu();
    if (pair->source.device() == pair->destination.device()) {
      (is_upload ? on_host : local).add(*pair);
      continue;
    }
    const any_const_view host = is_upload ? pair->source : any_const_view{pair->destination};
    const host_memory kind = locate(s, operation, host);
    may_be_written = may_be_written || kind == host_memory::mixed;
    if (kind != host_memory::pinned) {
      (is_upload ? up : down).add(*pair);
    } else if (host.size_bytes() >= bus_tuning::smallest_sent_alone_bytes) {
      alone.push_back(pair);
    } else {
      on_pinned.add(*pair);
    }
  }
  if (may_be_written && !s.is_capturing()) s.synchronize();
  for (const pair_group* group : {&on_host, &down, &up, &on_pinned, &local}) group->submit(s);
  for (const copy_pair* pair : alone) copy(s, pair->source, pair->destination, pair->options);
}

/// Those that have elements.
pair_group checked(std::string_view operation, device where, const std::vector<copy_pair>& pairs) {
  pair_group all{operation};
  std::vector<placed_view> views;
  for (const copy_pair& pair : pairs) {
    const auto& [source, destination, options] = pair;
    const std::string name = fmt::format("{}: pair {}", operation, &pair - pairs.data());
    if (!source.device().is_cpu()) require_on(name, "source", source, where);
    if (!destination.device().is_cpu()) require_on(name, "destination", destination, where);
    check_copy(name, where, source, destination, options);
    require_distinct_elements(name, destination);
    if (destination.size() == 0) continue;
    all.add(pair);
    views.push_back(place_view(memory_of(source), source.layout(), false));
    views.push_back(place_view(memory_of(destination), destination.layout(), true));
  }
  for_each_suspect_pair(views, [&](std::size_t written, std::size_t other) {
    const copy_pair& writer = *all.pairs()[written / 2];
    const copy_pair& pair = *all.pairs()[other / 2];
    const bool is_written = views[other].is_written;
    const any_const_view seen = is_written ? any_const_view{pair.destination} : pair.source;
    if (!share_bytes(seen, writer.destination)) return;
    throw overlap_error{
        fmt::format("{}: the destination of pair {}, {}, overlaps the {} of pair {}, {}", operation,
                    &writer - pairs.data(), describe(writer.destination),
                    is_written ? "destination" : "source", &pair - pairs.data(), describe(seen))};
  });
  return all;
}

}  // namespace

void detail::copy_checked_pairs(const stream& s, std::string_view operation,
                                std::span<const copy_pair> pairs) {
  pair_group all{operation};
  for (const copy_pair& pair : pairs) all.add(pair);
  submit_pairs(s, all);
}

struct detail::planned_batch {
  planned_batch(device place, std::vector<copy_pair> given)
      : where{place}, pairs{std::move(given)}, batch{checked("batch_plan", where, pairs)} {
    if (!batch.pairs().empty() && std::ranges::all_of(batch.pairs(), [&](const copy_pair* pair) {
          return is_within(*pair, where);
        }))
      work.emplace(batch.as_request(), [this] { return batch.prepare(where); });
  }

  device where;
  std::vector<copy_pair> pairs;
  pair_group batch;
  /// None across the bus, where the way depends on whether the memory is pinned at each run.
  std::optional<fixed_work> work;
};

batch_plan::batch_plan(restride::device where, const std::vector<copy_pair>& pairs)
    : plan_{std::make_shared<const planned_batch>(where, pairs)} {}

void batch_plan::operator()(const stream& s) const {
  require_stream_on("batch_plan", s, plan_->where);
  plan_->work ? plan_->work->submit(s, plan_->batch.as_request()) : submit_pairs(s, plan_->batch);
}

void batch_plan::operator()(const stream& s, const std::vector<any_const_view>& sources,
                            const std::vector<any_view>& destinations) const {
  require_stream_on("batch_plan", s, plan_->where);
  std::vector<copy_pair> pairs = plan_->pairs;
  if (sources.size() != pairs.size() || destinations.size() != pairs.size()) {
    throw shape_error{fmt::format(
        "batch_plan: there are {} sources and {} destinations, but the plan is for {} pairs",
        sources.size(), destinations.size(), pairs.size())};
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::string name = fmt::format("batch_plan: pair {}", i);
    require_same(name, "source", sources[i], pairs[i].source);
    require_same(name, "destination", destinations[i], pairs[i].destination);
    pairs[i].source = sources[i];
    pairs[i].destination = destinations[i];
  }
  // How the arrays lie beside each other may call for other work, so the cache chooses.
  submit_pairs(s, checked("batch_plan", plan_->where, pairs));
}

device batch_plan::device() const noexcept {
  return plan_->where;
}

std::string batch_plan::describe() const {
  return fmt::format("{} pairs on {}\n{}", plan_->pairs.size(), plan_->where.to_string(),
                     plan_->work                    ? plan_->work->describe()
                     : plan_->batch.pairs().empty() ? "nothing to do: there are no elements\n"
                                                    : "across the bus, planned at the first run\n");
}

void copy_batch(const stream& s, const std::vector<copy_pair>& pairs) {
  submit_pairs(s, checked("copy_batch", s.device(), pairs));
}

std::ostream& operator<<(std::ostream& out, const batch_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
