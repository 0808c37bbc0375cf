#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <restride/error.hpp>

namespace restride::test {

/// Each fuzzer defines this. A refusal is fine; any other exception, or a crash, is a finding.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace restride::test

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    restride::test::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const restride::error& refusal) {
    restride::test::require(*refusal.what() != '\0');
  }
  return 0;
}
