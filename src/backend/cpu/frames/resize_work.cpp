#include <restride/error.hpp>
#include "backend/cpu/operations.hpp"
namespace restride::detail {
std::unique_ptr<prepared_work> prepare_on_cpu(const resize_problem&) {
  throw unsupported_error{"resize: not on the CPU"};
}
}  // namespace restride::detail
