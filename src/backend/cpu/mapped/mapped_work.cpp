#include "backend/cpu/mapped/mapped_work.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <variant>

#include <fmt/core.h>

#include "backend/cpu/mapped/band_maker.hpp"
#include "backend/cpu/mapped/shared_jobs.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "plan/mapped/cpu/parts.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

// Less work than this does not pay for waking a thread.
constexpr i64 task_bytes = i64{128} << 10;

struct box_part {
  std::shared_ptr<const tiled_copy> copy;
  mapped_operand source;
  mapped_operand destination;
  mapped_axis listed{};  ///< The copy is made for each of its indices.
  i64 listed_source_stride = 0;

  void run(const mapped_values& values, const copy_options& options) const {
    const auto run_entry = [&](i64 entry) {
      const axis_indices indices = follow(listed, entry, values.lists);
      copy->run(
          values.operands[source.operand] + (source.shift + indices.source * listed_source_stride),
          values.operands[destination.operand] +
              (destination.shift + indices.destination * listed.destination_stride),
          options);
    };
    parallel_for(listed.extent, std::ref(run_entry));
  }

  [[nodiscard]] auto owners() const { return std::tie(copy); }
};

class banded_part {
 public:
  banded_part(const mapped_copy& part, const cpu_traits& traits) : plan_{plan_bands(part, traits)} {
    if (!plan_.has_list_in_cell()) cell_ = plan_cell(plan_, {});
  }

  void run(const mapped_values& values, const copy_options& /*options*/) const {
    cell_ ? run({values, plan_, *cell_}) : run({values, plan_, plan_cell(plan_, values.lists)});
  }

  [[nodiscard]] auto owners() const { return std::tie(plan_, cell_); }

 private:
  void run(const band_job& job) const {
    const i64 bands = job.band_count();
    const i64 bytes = plan_.cell_count * plan_.cell_elements * wider_size(plan_.operation);
    const i64 most_tasks = std::min(bytes / task_bytes, bands);
    if (most_tasks <= 1) return make_bands(job, 0, bands);
    const i64 tasks = std::min(most_tasks, thread_count() * tasks_per_thread);
    parallel_for(tasks, [&](i64 task) {
      make_bands(job, bands * task / tasks, bands * (task + 1) / tasks);
    });
  }

  band_plan plan_;
  std::optional<cell_plan> cell_;
};

class mapped_work final : public cpu_work {
 public:
  mapped_work(const mapped_copy& copy, const cpu_traits& traits) : whole_{copy} {
    whole_.sources = std::vector<mapped_source>{};
    std::optional<copy_problem> last_box;
    std::shared_ptr<const tiled_copy> last_copy;
    for (const mapped_copy& part : cut_into_parts(copy)) {
      jobs_.add(part.element_count() * wider_size(part.operation));
      if (const auto box = as_box(part)) {
        if (box != last_box) last_copy = std::make_shared<tiled_copy>(*box, traits);
        last_box = box;
        const mapped_source& source = part.sources[0];
        const int at = part.list_axis();
        parts_.emplace_back(at < 0 ? box_part{last_copy, source, part.destination}
                                   : box_part{last_copy, source, part.destination, part.axes[at],
                                              source.strides[at]});
      } else {
        parts_.emplace_back(banded_part{part, traits});
      }
    }
  }

  void run(const work_call& call) const override {
    const copy_options& options = *call.options[0];
    std::vector<coefficient> channels;
    channels.reserve(whole_.channels().size());
    for (const i64 channel : whole_.channels())
      channels.push_back(coefficient_at(options, channel));
    const coefficient only = coefficient_at(options, 0);
    const std::vector<i64> offsets = whole_.destination_offsets(call);
    std::vector<std::byte> constant;
    const mapped_values given{call.operands, lists_of(call, offsets), constants_of(call, constant),
                              channels.empty() ? &only : channels.data()};
    const auto run_part = [&](i64 part) {
      std::visit([&](const auto& next) { next.run(given, options); }, parts_[part]);
    };
    parts_.size() == 1 ? run_part(0) : jobs_.run(run_part);
  }

  [[nodiscard]] std::string describe() const override {
    const auto boxes = std::ranges::count_if(
        parts_, [](const auto& part) { return std::holds_alternative<box_part>(part); });
    return fmt::format("{} ordinary copies and {} made in bands, which the threads share\n", boxes,
                       std::ssize(parts_) - boxes);
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(whole_, parts_, jobs_);
  }

 private:
  [[nodiscard]] host_lists lists_of(const work_call& call, const std::vector<i64>& offsets) const {
    const auto entries = [&](const index_list& list) {
      return reinterpret_cast<const i64*>(call.host_bytes.data() + list.shift);
    };
    return {entries(whole_.lists.source),
            offsets.empty() ? entries(whole_.lists.destination) : offsets.data()};
  }

  const std::byte* constants_of(const work_call& call, std::vector<std::byte>& room) const {
    const i64 size = whole_.operation.destination.size() * (whole_.in_pairs ? 2 : 1);
    const i64 given = whole_.constants.bytes;
    if (given == size) return call.host_bytes.data();
    room.resize(size);
    for (i64 at = 0; given != 0 && at < size; at += given)
      std::memcpy(&room[at], call.host_bytes.data(), given);
    return room.data();
  }

  mapped_copy whole_;  ///< Without its sources.
  std::vector<std::variant<box_part, banded_part>> parts_;
  shared_jobs jobs_;
};

/// Arrays that are joined on both sides are copied pair by pair, by the plan of the first.
class paired_work final : public cpu_work {
 public:
  paired_work(const mapped_copy& copy, int axis, const cpu_traits& traits)
      : first_{first_pair(copy, axis), traits} {
    for (std::size_t i = 0; i < copy.sources.size(); ++i) {
      pairs_.emplace_back(copy.joined_destinations[i].operand, copy.sources[i].operand);
      jobs_.add(copy.element_count() / std::ssize(copy.sources) * wider_size(copy.operation));
    }
  }

  void run(const work_call& call) const override {
    jobs_.run([&](i64 pair) {
      const std::array operands{call.operands[pairs_[pair].first],
                                call.operands[pairs_[pair].second]};
      first_.run(call.step(*call.queue, operands));
    });
  }
  [[nodiscard]] std::string describe() const override {
    return "for each pair of arrays, " + first_.describe();
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + first_.held_bytes() + heap_bytes(pairs_, jobs_);
  }

 private:
  static mapped_copy first_pair(const mapped_copy& copy, int axis) {
    mapped_copy first = slice_of(copy, axis, 0, 1);
    first.destination.operand = 0;
    first.sources[0].operand = 1;
    return first;
  }

  mapped_work first_;
  std::vector<std::pair<int, int>> pairs_;  ///< The operands of a destination and of its source.
  shared_jobs jobs_;
};

}  // namespace

std::unique_ptr<prepared_work> prepare_mapped(const mapped_copy& copy, cpu_traits traits) {
  // What fits the cache is a matter of the whole, and not of each part.
  const i64 count = copy.element_count();
  if (count * copy.operation.destination.size() >= traits.streaming_bytes)
    traits.streaming_bytes = 0;
  if (count * copy.operation.source.size() >= traits.prefetching_bytes)
    traits.prefetching_bytes = 0;
  const int axis = copy.destinations_axis();
  if (axis < 0) return std::make_unique<mapped_work>(copy, traits);
  if (copy.axes[axis].source_rule == index_rule::joined)
    return std::make_unique<paired_work>(copy, axis, traits);
  // The offsets of the destinations serve as a list.
  mapped_copy scatter = copy;
  scatter.axes[axis].destination_rule = index_rule::listed;
  scatter.axes[axis].destination_stride = 1;
  return std::make_unique<mapped_work>(scatter, traits);
}

}  // namespace restride::detail::cpu

namespace restride::detail {

std::unique_ptr<prepared_work> prepare_on_cpu(const mapped_copy& copy) {
  return cpu::prepare_mapped(copy, cpu::processor_traits());
}

}  // namespace restride::detail
