#pragma once

#include <cstddef>

#include "cli/bench/copy_case.hpp"

namespace restride::cli::bench {

/// Modest finite numbers of a real type, the same on every run.
void fill_numbers(dtype type, std::byte* bytes, std::int64_t count);

/// Fills the case's stored array, the same way on every run: with any bits where they are only
/// moved, and with modest finite numbers where they are converted.
void fill_random(const copy_case& job, std::byte* stored);

}  // namespace restride::cli::bench
