#pragma once

// Which streams have used each array that queued work can reach, so that it is freed after them.

#include <restride/detail/memory.hpp>
#include <restride/stream.hpp>

namespace restride::detail {

void register_array(void* base, const stream& owner);

/// Forgets the array, and makes its owner wait for the other streams that used it.
void retire_array(void* base);

/// Call this after queueing work on `block` that outlasts the call. It does nothing for borrowed
/// memory, or on the stream that owns it.
void note_use(const memory& block, const stream& user);

/// Holds `user` back until the work queued so far by the stream that owns `block`, if any does.
void wait_for_owner(const memory& block, const stream& user);

}  // namespace restride::detail
