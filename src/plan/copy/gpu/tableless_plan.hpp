#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>

#include "plan/copy/gpu/direct_design.hpp"
#include "plan/copy/gpu/transposing_design.hpp"

namespace restride::detail::gpu {

using tableless_design = std::variant<direct_design, transposing_design>;

struct rated_design {
  tableless_design design;
  launch_cost::term_values terms{};
  double cost = 0;
};

launch_cost cost_of(const copy_problem& problem, const device_traits& traits);

/// All that the planner would consider, the cheapest first. There are none if the copy needs
/// several launches. Offsets here and below are those of the element at index zero.
std::vector<rated_design> rank_designs(const copy_problem& problem, const device_traits& traits,
                                       std::int64_t source, std::int64_t destination);

/// One launch of the direct kernel or the transposing kernel.
class tableless_plan {
 public:
  /// Takes the design of least estimated cost.
  tableless_plan(tableless_copy copy, const device_traits& traits, const launch_cost& cost);
  tableless_plan(tableless_copy copy, const tableless_design& design);

  [[nodiscard]] kernel_id kernel() const { return launch_.kernel; }
  /// At the planned offsets, with no scale and bias.
  [[nodiscard]] const launch& unbound() const { return launch_; }
  [[nodiscard]] double cost() const { return cost_; }

  /// Whether these offsets are aligned as the planned ones are.
  [[nodiscard]] bool suits(std::int64_t source, std::int64_t destination) const;
  void bind(std::int64_t source, std::int64_t destination, const coefficient& uniform,
            launch_list& launches) const;

  [[nodiscard]] std::string describe() const;

  [[nodiscard]] auto owners() const { return std::tie(copy_.axes); }

 private:
  [[nodiscard]] launch encode() const;

  tableless_copy copy_;
  double cost_ = 0;  ///< 0 if it was not estimated.
  tableless_design design_;
  launch launch_;
};

/// Plans and binds at once, in as many launches as it takes. This serves any copy at any offsets.
void bind_in_boxes(const copy_problem& problem, const device_traits& traits, std::int64_t source,
                   std::int64_t destination, const coefficient& uniform, launch_list& launches);

}  // namespace restride::detail::gpu
