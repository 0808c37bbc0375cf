#pragma once

// The CPU's way of doing each operation.

#include <memory>

#include "backend/prepared_work.hpp"

namespace restride::detail {

struct batch_problem;
struct calibration_problem;
struct mapped_copy;
struct packing_problem;
struct placed_copy;
struct quantize_problem;
struct read_problem;
struct resize_problem;
struct stats_problem;

class cpu_work : public prepared_work {
 public:
  cpu_work() { is_on_host = true; }
};

std::unique_ptr<prepared_work> prepare_on_cpu(const placed_copy& copy);
std::unique_ptr<prepared_work> prepare_on_cpu(const batch_problem& batch);
std::unique_ptr<prepared_work> prepare_on_cpu(const mapped_copy& copy);
std::unique_ptr<prepared_work> prepare_on_cpu(const quantize_problem& problem);
std::unique_ptr<prepared_work> prepare_on_cpu(const calibration_problem& problem);
std::unique_ptr<prepared_work> prepare_on_cpu(const packing_problem& problem);
std::unique_ptr<prepared_work> prepare_on_cpu(const stats_problem& problem);
std::unique_ptr<prepared_work> prepare_on_cpu(const read_problem& read);
std::unique_ptr<prepared_work> prepare_on_cpu(const resize_problem& problem);

}  // namespace restride::detail
