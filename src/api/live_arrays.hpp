#pragma once

// Which streams have used each array that queued work can reach, so that it is freed after them.

#include <memory>

#include <restride/detail/memory.hpp>
#include <restride/stream.hpp>

namespace restride::detail {

/// The same stream, by a handle that may be stored: it does not prolong the loan of a borrowed one.
/// The stream is known to exist now.
stream lasting_handle(const stream& s);

/// Takes over an array's memory. Dropping device memory frees it in the order of `owner`, which is
/// a lasting handle. Dropping pinned memory frees it at once.
void register_array(std::shared_ptr<void> allocated, const stream& owner, bool is_pinned);

/// Frees the array after the work of every stream that used it. While one of them is being
/// captured, that is put off until another array is made or retired.
void retire_array(void* base) noexcept;

/// Call this after queueing work on `block` that outlasts the call. It does nothing for borrowed
/// memory, or on the stream that owns it.
void note_use(const memory& block, const stream& user);

/// Freeing `block` must wait for its whole device. It does nothing for borrowed memory.
void note_unknown_use(const memory& block);

/// Holds `user` back until the work queued so far by the stream that owns `block`, if any does.
void wait_for_owner(const memory& block, const stream& user);

}  // namespace restride::detail
