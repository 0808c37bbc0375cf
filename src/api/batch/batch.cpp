#include <algorithm>
#include <ostream>
#include <tuple>

#include <fmt/core.h>
#include <restride/batch.hpp>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/batch/views.hpp"
#include "api/copy_checks.hpp"
#include "api/live_arrays.hpp"
#include "backend/cpu/batches.hpp"
#include "plan/batch/launch_list.hpp"
#include "plan/simplify.hpp"

namespace restride {
namespace detail {
namespace {

/// The bytes from one side's first to its last.
struct reach {
  std::uintptr_t buffer;
  std::int64_t begin;
  std::int64_t end;
  std::size_t pair;
  bool is_written;
};

void refuse_shared_bytes(std::string_view operation, const std::vector<copy_pair>& pairs,
                         const reach& written, const reach& other) {
  const any_const_view destination = pairs[written.pair].destination;
  const any_const_view seen =
      other.is_written ? any_const_view{pairs[other.pair].destination} : pairs[other.pair].source;
  if (!share_bytes(seen, destination)) return;
  throw overlap_error{
      fmt::format("{}: the destination of pair {}, {}, overlaps the {} of pair {}, {}", operation,
                  written.pair, describe(destination.layout(), destination.device()),
                  other.is_written ? "destination" : "source", other.pair,
                  describe(seen.layout(), seen.device()))};
}

/// Sweeps through memory, so that only views whose reaches meet are compared.
void refuse_overlaps(std::string_view operation, const std::vector<copy_pair>& pairs,
                     std::vector<reach> reaches) {
  std::ranges::sort(reaches, {}, [](const reach& r) { return std::tuple{r.buffer, r.begin}; });
  std::vector<reach> open_sources;
  std::vector<reach> open_destinations;
  for (const reach& next : reaches) {
    const auto has_ended = [&](const reach& open) {
      return open.buffer != next.buffer || open.end <= next.begin;
    };
    std::erase_if(open_destinations, has_ended);
    for (const reach& open : open_destinations) refuse_shared_bytes(operation, pairs, open, next);
    if (next.is_written) {
      std::erase_if(open_sources, has_ended);
      for (const reach& open : open_sources) refuse_shared_bytes(operation, pairs, next, open);
    }
    (next.is_written ? open_destinations : open_sources).push_back(next);
  }
}

reach reach_of(const layout& elements, location first, std::size_t pair, bool is_written) {
  const byte_range bytes = elements.footprint();
  const std::int64_t shift = first.offset - elements.offset();
  return {reinterpret_cast<std::uintptr_t>(first.buffer), bytes.begin + shift, bytes.end + shift,
          pair, is_written};
}

/// Checks the pairs, and leaves out the empty ones.
std::vector<placed_copy> place_pairs(std::string_view operation, device where,
                                     const std::vector<copy_pair>& pairs) {
  std::vector<placed_copy> copies;
  std::vector<reach> reaches;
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
    reaches.push_back(reach_of(source.layout(), copies.back().source, i, false));
    reaches.push_back(reach_of(destination.layout(), copies.back().destination, i, true));
  }
  refuse_overlaps(operation, pairs, std::move(reaches));
  return copies;
}

}  // namespace

class planned_batch {
 public:
  planned_batch(std::string_view operation, device where, const std::vector<copy_pair>& pairs)
      : where_{where},
        description_{fmt::format("{} pairs on {}\n", pairs.size(), where.to_string())} {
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
  plan_->run(s);
}

device batch_plan::device() const noexcept {
  return plan_->where();
}

std::string batch_plan::describe() const {
  return plan_->describe();
}

void copy_batch(const stream& s, const std::vector<copy_pair>& pairs) {
  detail::planned_batch{"copy_batch", s.device(), pairs}.run(s);
}

std::ostream& operator<<(std::ostream& out, const batch_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
