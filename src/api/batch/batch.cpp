#include <algorithm>
#include <ostream>

#include <fmt/core.h>
#include <restride/batch.hpp>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/batch/views.hpp"
#include "api/copy_checks.hpp"
#include "api/live_arrays.hpp"
#include "api/trace.hpp"
#include "backend/cpu/batches.hpp"
#include "plan/batch/launch_list.hpp"
#include "plan/neighbours.hpp"
#include "plan/simplify.hpp"

namespace restride {
namespace detail {
namespace {

void refuse_overlaps(std::string_view operation, const std::vector<copy_pair>& pairs,
                     const std::vector<placed_view>& views,
                     const std::vector<std::size_t>& pair_of) {
  for_each_suspect_pair(views, [&](std::size_t written, std::size_t other) {
    const any_const_view destination = pairs[pair_of[written]].destination;
    const copy_pair& pair = pairs[pair_of[other]];
    const bool is_written = views[other].is_written;
    const any_const_view seen = is_written ? any_const_view{pair.destination} : pair.source;
    if (!share_bytes(seen, destination)) return;
    throw overlap_error{
        fmt::format("{}: the destination of pair {}, {}, overlaps the {} of pair {}, {}", operation,
                    pair_of[written], describe(destination.layout(), destination.device()),
                    is_written ? "destination" : "source", pair_of[other],
                    describe(seen.layout(), seen.device()))};
  });
}

placed_view place(const layout& elements, location first, bool is_written) {
  return {&elements, reinterpret_cast<std::uintptr_t>(first.buffer), first.offset, is_written};
}

/// Checks the pairs, and leaves out the empty ones.
std::vector<placed_copy> place_pairs(std::string_view operation, device where,
                                     const std::vector<copy_pair>& pairs) {
  std::vector<placed_copy> copies;
  std::vector<placed_view> views;
  std::vector<std::size_t> pair_of;  // For each view.
  std::optional<locator> locate;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto& [source, destination, options] = pairs[i];
    const std::string name = fmt::format("{}: pair {}", operation, i);
    require_on(name, "source", source, where);
    require_on(name, "destination", destination, where);
    check_copy(name, where, source, destination, options);
    require_distinct_elements(name, destination);
    if (destination.size() == 0) continue;
    if (!locate) locate.emplace(destination);
    copies.push_back({simplify(source.layout(), destination.layout(), options), (*locate)(source),
                      (*locate)(destination), coefficient_at(options, 0)});
    views.push_back(place(source.layout(), copies.back().source, false));
    views.push_back(place(destination.layout(), copies.back().destination, true));
    pair_of.resize(views.size(), i);
  }
  refuse_overlaps(operation, pairs, views, pair_of);
  return copies;
}

}  // namespace

class planned_batch {
 public:
  planned_batch(std::string_view operation, device where, const std::vector<copy_pair>& pairs)
      : where_{where},
        description_{fmt::format("{} pairs on {}\n", pairs.size(), where.to_string())} {
    const default_float_mode mode;
    const std::vector<placed_copy> copies = place_pairs(operation, where, pairs);
    if (copies.empty()) {
      description_ += "nothing to do: there are no elements\n";
    } else if (where.is_cpu()) {
      work_ = cpu::prepare_batch(backend_of(where), copies);
      description_ += "ordinary copies, which the threads share\n";
    } else {
      gpu::launch_list launches = gpu::plan_batch(copies, gpu_of(where).traits());
      description_ += launches.description;
      work_ = gpu_of(where).load_launches(std::move(launches));
    }
    remember_arrays(pairs);
  }

  void run(const stream& s) const {
    if (s.device() != where_) {
      throw device_error{fmt::format("batch_plan: the stream is on {}, but the plan is for {}",
                                     s.device().to_string(), where_.to_string())};
    }
    if (!work_) return;
    work_->run(access::backend(s));
    for (const memory& block : arrays_) note_use(block, s);
  }

  [[nodiscard]] device where() const noexcept { return where_; }
  [[nodiscard]] const std::string& describe() const noexcept { return description_; }

 private:
  void remember_arrays(const std::vector<copy_pair>& pairs) {
    for (const copy_pair& pair : pairs) {
      for (const memory& block : {memory_of(pair.source), memory_of(pair.destination)}) {
        if (block.owner != 0) arrays_.push_back(block);
      }
    }
    std::ranges::sort(arrays_, {}, &memory::base);
    const auto repeats = std::ranges::unique(arrays_, {}, &memory::base);
    arrays_.erase(repeats.begin(), repeats.end());
  }

  device where_;
  std::string description_;
  std::unique_ptr<prepared_work> work_;  ///< Null if there are no elements.
  std::vector<memory> arrays_;
};

}  // namespace detail

batch_plan::batch_plan(restride::device where, const std::vector<copy_pair>& pairs)
    : plan_{std::make_shared<const detail::planned_batch>("batch_plan", where, pairs)} {}

void batch_plan::operator()(const stream& s) const {
  const detail::operation_scope scope{"batch_plan"};
  plan_->run(s);
}

device batch_plan::device() const noexcept {
  return plan_->where();
}

std::string batch_plan::describe() const {
  return plan_->describe();
}

void copy_batch(const stream& s, const std::vector<copy_pair>& pairs) {
  const detail::operation_scope scope{"copy_batch"};
  detail::planned_batch{"copy_batch", s.device(), pairs}.run(s);
}

std::ostream& operator<<(std::ostream& out, const batch_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
