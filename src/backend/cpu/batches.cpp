// Batches as many ordinary copies, which the threads share.

#include <algorithm>
#include <vector>

#include "backend/cpu/mapped/shared_jobs.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "plan/batch/batch_problem.hpp"

namespace restride::detail::cpu {
namespace {

std::int64_t bytes_of(const copy_problem& problem) {
  return problem.element_count() *
         std::max(touched_bytes(problem, true), touched_bytes(problem, false));
}

class cpu_batch final : public cpu_work {
 public:
  explicit cpu_batch(const batch_problem& batch) {
    for (std::size_t pair = 0; pair < batch.copies.size(); ++pair) {
      const copy_problem& problem = batch.copies[pair].problem;
      const bool is_as_before = pair > 0 && problem == batch.copies[pair - 1].problem;
      copies_.push_back(is_as_before ? copies_.back() : std::make_shared<tiled_copy>(problem));
      jobs_.add(bytes_of(problem));
    }
  }

  void run(const work_call& call) const override {
    jobs_.run([&](std::int64_t pair) { copies_[pair]->run_pair(call, pair); });
  }

  [[nodiscard]] std::string describe() const override {
    return "ordinary copies, which the threads share\n";
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(copies_, jobs_);
  }

 private:
  std::vector<std::shared_ptr<const tiled_copy>> copies_;
  shared_jobs jobs_;
};

}  // namespace

}  // namespace restride::detail::cpu

namespace restride::detail {

std::unique_ptr<prepared_work> prepare_on_cpu(const batch_problem& batch) {
  if (const auto one = batch.are_interlaced() ? batch.as_one_copy() : std::nullopt)
    return prepare_on_cpu(*one);
  return std::make_unique<cpu::cpu_batch>(batch);
}

}  // namespace restride::detail
