#include "ordering.hpp"

#include <algorithm>

#include <restride/cuda/interop.hpp>

#include "retention.hpp"
#include "tensors.hpp"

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

submission::submission(std::string_view operation, std::span<const use> uses, const queueing& how,
                       nb::handle holder)
    : uses_{uses},
      holder_{holder},
      non_blocking_{how.non_blocking},
      runs_beside_{how.non_blocking && !how.stream.is_none()} {
  const auto tensor = std::ranges::find(uses, library_kind::torch,
                                        [](const use& used) { return used.array->from->kind; });
  has_tensor_ = tensor != uses.end();
  if (has_tensor_ && !how.is_untraced) refuse_if_traced(operation, *tensor->array->from);
  homes_.reserve(uses.size());
  const operand* previous = nullptr;
  for (const use& used : uses) {
    const operand& array = *used.array;
    const bool is_as_before = previous != nullptr && previous->from == array.from &&
                              previous->home == array.home &&
                              previous->view.device() == array.view.device();
    // Only the first of a run owns its queue, which saves the others an atomic count.
    homes_.push_back(is_as_before ? queue_ptr{queue_ptr{}, homes_.back().get()} : home_of(array));
    previous = &array;
  }
  work_ = uses.empty() ? default_queue(device::cpu()) : homes_[leader_of(uses)];
  if (!how.stream.is_none()) {
    queue_ptr given = to_queue(operation, how.stream, work_->stream.device());
    if (!is_same(*given, *work_)) work_ = std::move(given);
  }
  if (work_->stream.device().kind() != device_kind::cuda) return;
  follow_capture();
  // Only a stream that the caller names is drawn into a graph, and the default one cannot be.
  if (capture_ && (how.stream.is_none() || handle_of(*work_) == legacy_stream_handle) &&
      !is_being_captured(*work_)) {
    work_ = capture_;
  }
}

void submission::raise_signals() {
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error{};
}

/// Work that ran beside a capture would be missing from the graph, whoever owns its arrays.
void submission::follow_capture() {
  const device where = work_->stream.device();
  for (std::size_t i = 0; i < homes_.size() && !capture_; ++i) {
    const bool is_new = i == 0 || homes_[i] != homes_[i - 1];
    if (is_new && homes_[i]->stream.device() == where && is_being_captured(*homes_[i]))
      capture_ = homes_[i];
  }
  for (const library_kind kind : {library_kind::torch, library_kind::cupy}) {
    const auto is_asked = [&](const use& used) {
      return used.array->from->kind == kind && used.array->view.device() == where;
    };
    if (capture_ || std::ranges::any_of(uses_, is_asked)) continue;
    capture_ = capture_by(kind, where);
    if (capture_) homes_.push_back(capture_);
  }
  if (!capture_ && work_ != homes_.front() && is_being_captured(*work_)) capture_ = work_;
}

void submission::wait_for_homes() {
  if (capture_ && !is_being_captured(*work_)) {
    work_->stream.wait(capture_->stream.record());
    runs_beside_ = false;  // A capture cannot end until its branches have joined.
  }
  for (std::size_t i = 0; i < homes_.size(); ++i) {
    if (i == 0 || homes_[i] != homes_[i - 1]) order(*homes_[i], *work_);
  }
}

void submission::finish() {
  mark_written();
  if (work_->stream.device().is_cpu()) return;
  join_homes();
  if (!non_blocking_ && !capture_ && caller_must_wait()) {
    const nb::gil_scoped_release released;
    work_->stream.synchronize();
  } else if (work_->stream.device().kind() == device_kind::cuda) {
    keep_memory();
  }
}

void submission::join_homes() const {
  const queue* joined = nullptr;
  for (std::size_t i = 0; i < homes_.size(); ++i) {
    if (runs_beside_ && (i >= uses_.size() || has_current_stream(*uses_[i].array))) continue;
    if (homes_[i]->stream.device().is_cpu() || homes_[i].get() == joined) continue;
    joined = homes_[i].get();
    order(*work_, *joined);
  }
}

void submission::mark_written() const {
  for (const use& used : uses_) {
    if (used.how == access::write && used.array->from->kind == library_kind::torch) {
      mark_tensor_written(*used.array);
    }
  }
}

/// Whether the queued work touches the array. Pageable memory is done with when a call returns.
bool submission::is_reached_later(const operand& array) const {
  return !array.view.device().is_cpu() ||
         (work_->stream.device().kind() == device_kind::cuda && cuda::is_pinned(array.view));
}

/// Whether the caller could tell that the work has not finished.
bool submission::caller_must_wait() const {
  return std::ranges::any_of(uses_, [&](const use& used) {
    if (is_on_gpu(used)) return used.how == access::read_indices || used.array->has_unknown_stream;
    if (used.how == access::read) return is_reached_later(*used.array);
    return used.how != access::read_indices;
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
  nb::object owners = nb::borrow(holder_);
  std::vector<any_const_view> used;
  for (std::size_t i = 0; !holder_.is_valid() && i < uses_.size(); ++i) {
    const operand& array = *uses_[i].array;
    // A caller that could have been made to wait, and was not, has no pinned source.
    const bool is_pageable =
        !non_blocking_ && !capture_ && !is_on_gpu(uses_[i]) && uses_[i].how == access::read;
    if (is_pageable || !is_reached_later(array) || library_keeps(uses_[i], *homes_[i])) continue;
    if (!owners.is_valid()) owners = nb::list();
    nb::borrow<nb::list>(owners).append(array.owner);
    used.emplace_back(array.view);
  }
  // The arrays of a graph are its maker's to keep.
  if (owners.is_valid() && !capture_) retain(work_->stream, std::move(owners), used);
}

}  // namespace restride::python
