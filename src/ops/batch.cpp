#include <ostream>

#include <fmt/core.h>

#include <restride/batch.hpp>
#include <restride/error.hpp>

#include "backend/prepare.hpp"
#include "ops/checks.hpp"
#include "plan/batch/batch_problem.hpp"
#include "plan/common/neighbours.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

/// The pairs that have elements, once all have been checked. It borrows them.
class checked_batch {
 public:
  checked_batch(std::string_view operation, device where, const std::vector<copy_pair>& pairs)
      : operation_{operation}, where_{where} {
    std::vector<placed_view> views;
    for (const copy_pair& pair : pairs) {
      const auto& [source, destination, options] = pair;
      const std::string name = fmt::format("{}: pair {}", operation, &pair - pairs.data());
      require_on(name, "source", source, where);
      require_on(name, "destination", destination, where);
      check_copy(name, where, source, destination, options);
      require_distinct_elements(name, destination);
      if (destination.size() == 0) continue;
      pairs_.push_back(&pair);
      options_.push_back(&options);
      views.push_back(add_operand(memory_of(source), source.layout(), false));
      views.push_back(add_operand(memory_of(destination), destination.layout(), true));
    }
    for_each_suspect_pair(views, [&](std::size_t written, std::size_t other) {
      const any_const_view destination = pairs_[written / 2]->destination;
      const copy_pair& pair = *pairs_[other / 2];
      const bool is_written = views[other].is_written;
      const any_const_view seen = is_written ? any_const_view{pair.destination} : pair.source;
      if (!share_bytes(seen, destination)) return;
      throw overlap_error{
          fmt::format("{}: the destination of pair {}, {}, overlaps the {} of pair {}, {}",
                      operation, pairs_[written / 2] - pairs.data(), describe(destination),
                      is_written ? "destination" : "source", &pair - pairs.data(), describe(seen))};
    });
  }

  [[nodiscard]] bool is_empty() const { return pairs_.empty(); }
  [[nodiscard]] request as_request() const { return {operation_, operands_, options_}; }

  [[nodiscard]] std::unique_ptr<prepared_work> prepare() const {
    batch_problem batch{{}, {operands_, options_}};
    for (const copy_pair* pair : pairs_)
      batch.copies.push_back(place_copy(pair->source, pair->destination, pair->options));
    return detail::prepare(backend_of(where_), batch);
  }

  void submit(const stream& s) const {
    if (is_empty()) return;
    const batch_placement placement{operands_, options_};
    plan_key key{"batch", placement.source_spacing, placement.destination_spacing,
                 placement.shares_values};
    key.add_bytes(std::as_bytes(std::span{placement.buffers}));
    for (const copy_pair* pair : pairs_) key.add(pair->source, pair->destination, pair->options);
    detail::submit(s, as_request(), key, [this] { return prepare(); });
  }

 private:
  placed_view add_operand(const memory& block, const layout& elements, bool is_written) {
    operands_.push_back(block);
    return place_view(block, elements, is_written);
  }

  std::string_view operation_;
  device where_;
  std::vector<const copy_pair*> pairs_;
  std::vector<memory> operands_;
  std::vector<const copy_options*> options_;
};

}  // namespace

struct detail::planned_batch {
  planned_batch(device place, std::vector<copy_pair> given)
      : where{place}, pairs{std::move(given)}, batch{"batch_plan", where, pairs} {
    if (!batch.is_empty()) work.emplace(batch.as_request(), [this] { return batch.prepare(); });
  }

  device where;
  std::vector<copy_pair> pairs;
  checked_batch batch;
  std::optional<fixed_work> work;
};

batch_plan::batch_plan(restride::device where, const std::vector<copy_pair>& pairs)
    : plan_{std::make_shared<const planned_batch>(where, pairs)} {}

void batch_plan::operator()(const stream& s) const {
  require_stream_on("batch_plan", s, plan_->where);
  if (plan_->work) plan_->work->submit(s, plan_->batch.as_request());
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
  checked_batch{"batch_plan", plan_->where, pairs}.submit(s);
}

device batch_plan::device() const noexcept {
  return plan_->where;
}

std::string batch_plan::describe() const {
  return fmt::format(
      "{} pairs on {}\n{}", plan_->pairs.size(), plan_->where.to_string(),
      plan_->work ? plan_->work->describe() : "nothing to do: there are no elements\n");
}

void copy_batch(const stream& s, const std::vector<copy_pair>& pairs) {
  checked_batch{"copy_batch", s.device(), pairs}.submit(s);
}

std::ostream& operator<<(std::ostream& out, const batch_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
