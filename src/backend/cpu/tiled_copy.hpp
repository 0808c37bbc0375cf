#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/operations.hpp"
#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// Those of this machine.
const cpu_traits& processor_traits();

/// What an element costs on one side. One that is far from its neighbours brings in a whole line.
std::int64_t touched_bytes(const copy_problem& problem, bool is_source);

/// A copy by the plan that cpu_plan.hpp describes, on as many threads as its size pays for.
class tiled_copy final : public cpu_work {
 public:
  explicit tiled_copy(const copy_problem& problem, const cpu_traits& traits = processor_traits());

  void run(const work_call& call) const override { run_pair(call, 0); }
  /// One of a batch's.
  void run_pair(const work_call& call, std::int64_t pair) const;
  void run(address source, address destination, const copy_options& options) const;
  /// `channels` are the problem's coefficients, or else its only one.
  void run(const std::byte* source, std::byte* destination, const coefficient* channels) const;

  [[nodiscard]] std::string describe() const override;
  [[nodiscard]] auto owners() const { return std::tie(problem_, plan_); }
  [[nodiscard]] std::size_t held_bytes() const override { return sizeof *this + heap_bytes(*this); }

 private:
  copy_problem problem_;
  cpu_plan plan_;
  place origin_;
  byte_range readable_;
  std::int64_t tile_count_;
  std::int64_t most_tasks_ = 0;
  bool needs_no_tiles_ = false;
};

/// The same for plain bytes.
void copy_bytes(const std::byte* source, std::byte* destination, std::int64_t bytes);

}  // namespace restride::detail::cpu
