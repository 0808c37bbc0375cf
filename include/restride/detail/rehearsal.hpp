#pragma once

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {

/// While this lives, the thread's operations check their arguments and then return, so their views
/// need no memory. A tracer's calls get the errors of real ones this way.
class rehearsal {
 public:
  explicit rehearsal(bool is_on = true) noexcept;
  rehearsal(const rehearsal&) = delete;
  rehearsal& operator=(const rehearsal&) = delete;
  ~rehearsal();

  [[nodiscard]] static bool is_on() noexcept;

 private:
  bool was_on_;
};

}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride
