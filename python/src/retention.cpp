#include "retention.hpp"

#include <pthread.h>

#include <atomic>
#include <memory>

#include "exit_gate.hpp"

namespace restride::python {
namespace {

struct retained {
  nb::object owners;
  retained* next = nullptr;
};

std::atomic<retained*> released_list{nullptr};
// The GIL guards these.
std::int64_t retained_count = 0;
bool is_watched = false;

void push_released(retained* finished) noexcept {
  finished->next = released_list.load();
  while (!released_list.compare_exchange_weak(finished->next, finished)) {
  }
}

/// One look by the watching thread, which it repeats until this gives false.
bool poll_retained(bool may_stop) {
  {
    const nb::gil_scoped_release released;
    release_finished();
  }
  drop_released();
  is_watched = retained_count != 0 || !may_stop;
  return is_watched;
}

}  // namespace

void retain(const stream& s, nb::object owners, const std::vector<any_const_view>& used) {
  ++retained_count;
  std::shared_ptr<retained> held{new retained{std::move(owners)}, push_released};
  {
    const nb::gil_scoped_release released;
    keep_alive(s, std::move(held), used);
  }
  drop_released();
  if (is_watched) return;
  is_watched = true;
  static constinit package_function start_watching{"_retention", "start_watching"};
  if (!nb::cast<bool>(start_watching())) is_watched = false;
}

void drop_released() {
  for (retained* next = released_list.exchange(nullptr); next != nullptr;) {
    --retained_count;
    delete std::exchange(next, next->next);
  }
}

void bind_retention(nb::module_& module) {
  // A child of fork has no watcher, and may not free a GPU's memory.
  pthread_atfork(nullptr, nullptr, [] {
    released_list = nullptr;
    retained_count = 0;
    is_watched = false;
  });
  module.def("poll_retained", poll_retained, nb::arg("may_stop"), gated{});
}

}  // namespace restride::python
