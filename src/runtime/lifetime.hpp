#pragma once

// The one way that memory is kept for queued work. Whatever a GPU may read after a call has
// returned has a `lifetime`, and `submit` tells it which streams and graphs use it.

#include <list>
#include <memory>
#include <span>
#include <utility>

#include "backend/backend.hpp"

namespace restride::detail {

struct lifetime_record;

/// Holds a resource. When this is destroyed, the resource is dropped after the work that was noted:
/// at once if that has finished, and otherwise by a later `release_finished`.
class lifetime {
 public:
  explicit lifetime(resource held);
  /// An array's, which `note_arrays` finds by its address. Dropping device memory frees it in the
  /// order of `owner`, a lasting handle. For pinned memory, the destructor waits.
  lifetime(std::shared_ptr<void> held, std::shared_ptr<stream_backend> owner, bool is_pinned);
  lifetime(const lifetime&) = delete;
  lifetime& operator=(const lifetime&) = delete;
  ~lifetime();

  /// All the work that the trail will have followed by the time that this is destroyed.
  void note(const std::shared_ptr<trail>& user) const;
  /// The work before the event.
  void note(std::shared_ptr<event_backend> done) const;

 private:
  /// One node, which the destructor can move to a list of those that wait without allocating.
  mutable std::list<lifetime_record> record_;
};

template <class T>
class kept : public lifetime {
 public:
  explicit kept(const std::shared_ptr<T>& value) : lifetime{value}, value_{value.get()} {}
  [[nodiscard]] T& operator*() const noexcept { return *value_; }
  T* operator->() const noexcept { return value_; }

 private:
  T* value_;
};

/// Notes `user`, which is on `where`, for the arrays among `blocks` that it can reach.
void note_arrays(std::span<const memory> blocks, device where, const std::shared_ptr<trail>& user);

/// Holds `user` back until the work so far of the stream that owns `block`, if any does.
void wait_for_owner(const memory& block, stream_backend& user);

}  // namespace restride::detail
