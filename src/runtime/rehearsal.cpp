#include <utility>

#include <restride/detail/rehearsal.hpp>

namespace restride::detail {
namespace {

thread_local bool is_rehearsing = false;

}  // namespace

rehearsal::rehearsal(bool is_on) noexcept : was_on_{std::exchange(is_rehearsing, is_on)} {}

rehearsal::~rehearsal() {
  is_rehearsing = was_on_;
}

bool rehearsal::is_on() noexcept {
  return is_rehearsing;
}

}  // namespace restride::detail
