// A fill is a copy of one element, repeated.

#include "backend/cpu/tiled_copy.hpp"
#include "plan/fill/fill_problem.hpp"

namespace restride::detail {
namespace {

class cpu_fill final : public cpu_work {
 public:
  explicit cpu_fill(const layout& elements)
      : copy_{simplify(layout{elements.dtype(), {}}.broadcast(elements.shape()), elements, {})} {}

  void run(const work_call& call) const override {
    const coefficient unused;
    copy_.run(call.host_bytes.data(), call.operands[0].pointer(), &unused);
  }

  [[nodiscard]] std::string describe() const override { return copy_.describe(); }

 private:
  cpu::tiled_copy copy_;
};

}  // namespace

std::unique_ptr<prepared_work> prepare_on_cpu(const fill_problem& fill) {
  return std::make_unique<cpu_fill>(fill.elements);
}

}  // namespace restride::detail
