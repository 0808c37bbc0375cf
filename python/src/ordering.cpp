#include "ordering.hpp"

#include <algorithm>

#include "torch_notices.hpp"

namespace restride::python {
namespace {

bool is_on_gpu(const use& used) {
  return !used.array->view.device().is_cpu();
}

/// The first array whose library has a current stream, else the first on a GPU, else the first.
std::size_t leader_of(std::span<const use> uses) {
  auto found =
      std::ranges::find_if(uses, [](const use& used) { return has_current_stream(*used.array); });
  if (found == uses.end()) found = std::ranges::find_if(uses, is_on_gpu);
  return found == uses.end() ? 0 : found - uses.begin();
}

}  // namespace

submission::submission(std::string_view operation, std::span<const use> uses, nb::handle stream,
                       nb::handle holder)
    : uses_{uses}, holder_{holder}, is_callers_stream_{!stream.is_none()} {
  homes_.reserve(uses.size());
  const operand* previous = nullptr;
  for (const use& used : uses) {
    const operand& array = *used.array;
    const bool is_as_before = previous != nullptr && previous->from == array.from &&
                              previous->home == array.home &&
                              previous->view.device() == array.view.device();
    homes_.push_back(is_as_before ? homes_.back() : home_of(array));
    previous = &array;
  }
  work_ = uses.empty() ? default_queue(device::cpu()) : homes_[leader_of(uses)];
  if (is_callers_stream_) {
    queue_ptr given = to_queue(operation, stream, work_->stream.device());
    if (!is_same(*given, *work_)) work_ = std::move(given);
  }
}

void submission::wait_for_homes() {
  for (std::size_t i = 0; i < homes_.size(); ++i) {
    if (i == 0 || homes_[i] != homes_[i - 1]) order(*homes_[i], *work_);
  }
}

void submission::finish() {
  mark_written();
  if (work_->stream.device().is_cpu()) return;
  const queue* joined = nullptr;
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    // Whoever names a stream wants it to run beside their library's current one.
    if (is_callers_stream_ && has_current_stream(*uses_[i].array)) continue;
    if (!is_on_gpu(uses_[i]) || homes_[i].get() == joined) continue;
    joined = homes_[i].get();
    order(*work_, *joined);
  }
  if (caller_must_wait() && !is_capturing()) {
    const nb::gil_scoped_release released;
    work_->stream.synchronize();
  } else if (work_->stream.device().kind() == device_kind::cuda) {
    keep_memory();
  }
}

void submission::mark_written() const {
  for (const use& used : uses_) {
    if (used.how == access::write && used.array->from->kind == library_kind::torch) {
      mark_tensor_written(*used.array);
    }
  }
}

/// Whether something is written whose next reader cannot be made to wait on the device.
bool submission::caller_must_wait() const {
  return !is_callers_stream_ && std::ranges::any_of(uses_, [](const use& used) {
    return used.how != access::read && (!is_on_gpu(used) || used.array->has_unknown_stream);
  });
}

/// Whether the array's own library frees it only after the work, having been told to if need be.
bool submission::library_keeps(const use& used, const queue& home) const {
  const operand& array = *used.array;
  if (array.from->kind == library_kind::own) return true;
  if (!has_current_stream(array) || !is_same(home, *work_)) return false;
  if (used.how == access::create) return true;
  if (array.from->kind == library_kind::torch && !home.keeper.is_none()) {
    record_tensor_use(array, home);
    return true;
  }
  return handle_of(home) == legacy_stream_handle;
}

void submission::keep_memory() {
  nb::object held;
  const auto hold = [&](nb::handle owner, const void* address, std::int64_t bytes) {
    if (!held.is_valid()) held = nb::list();
    nb::borrow<nb::list>(held).append(
        nb::make_tuple(owner, reinterpret_cast<std::uintptr_t>(address), bytes));
  };
  if (holder_.is_valid()) hold(holder_, holder_.ptr(), 0);
  for (std::size_t i = 0; !holder_.is_valid() && i < uses_.size(); ++i) {
    const operand& array = *uses_[i].array;
    if (library_keeps(uses_[i], *homes_[i])) continue;
    const byte_range reach = array.view.layout().footprint();
    hold(array.owner, array.view.data(), reach.end - reach.begin);
  }
  // The arrays of a graph are its maker's to keep.
  if (!held.is_valid() || is_capturing()) return;
  static constinit package_function keep_until{"_retention", "keep_until"};
  keep_until(work_->stream.record(), held);
}

bool submission::is_capturing() {
  if (!is_capturing_) is_capturing_ = is_being_captured(*work_);
  return *is_capturing_;
}

}  // namespace restride::python
