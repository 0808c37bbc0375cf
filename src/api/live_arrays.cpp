#include "api/live_arrays.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "api/access.hpp"
#include "backend/stream_loan.hpp"

namespace restride::detail {
namespace {

// Being remembered keeps a stream alive. Beyond this many, the owner waits for the oldest at once.
constexpr std::size_t max_users = 8;

struct live_array {
  stream owner;
  std::shared_ptr<void> allocated;
  bool is_pinned = false;
  bool has_unknown_users = false;
  std::vector<stream> users{};
};

// Entries move between these with no allocation, which a destructor could not survive the lack of.
using array_map = std::map<void*, live_array>;

struct registry {
  std::mutex mutex;
  array_map arrays;
  array_map put_off;
};

/// Never destroyed: a static array may outlive any other static.
registry& live() {
  static auto* const instance = new registry;
  return *instance;
}

/// Null unless the stream may no longer exist.
const stream_loan* ended_loan(const stream& s) {
  const stream_loan* loan = access::backend(s).loan();
  return loan != nullptr && loan->has_ended() ? loan : nullptr;
}

bool is_capturing(const stream& s) {
  return ended_loan(s) == nullptr && access::backend(s).is_capturing();
}

/// `second` exists, and neither is being captured.
void order(const stream& first, const stream& second) {
  if (const stream_loan* loan = ended_loan(first)) {
    if (auto done = loan->last_use()) second.wait(access::make_event(std::move(done)));
  } else {
    second.wait(first.record());
  }
}

/// Whether it could wait.
[[nodiscard]] bool wait_on_host(const stream& s) {
  if (ended_loan(s) != nullptr) return access::backend(s).owner().wait_for_all_work();
  access::backend(s).synchronize();
  return true;
}

/// Holds the owner's later work, the freeing too, back until `user` has done its present work.
/// False if it could not.
[[nodiscard]] bool order_before_owner(const stream& user, const stream& owner) {
  if (ended_loan(owner) == nullptr) {
    order(user, owner);
    return true;
  }
  // On its own device, an owner that is gone outwaits everything.
  return user.device() == owner.device() || wait_on_host(user);
}

/// Whether the memory may now be dropped.
bool prepare_to_free(const live_array& array) noexcept {
  try {
    if (is_capturing(array.owner) || std::ranges::any_of(array.users, is_capturing)) return false;
    for (const stream& user : array.users) {
      if (!order_before_owner(user, array.owner)) return false;
    }
    if (array.has_unknown_users && !access::backend(array.owner).owner().wait_for_all_work()) {
      return false;
    }
    return !array.is_pinned || wait_on_host(array.owner);
  } catch (const std::exception&) {
    // Memory is short, the device has failed, or its driver is gone at exit.
    return false;
  }
}

void free_or_put_off(array_map::node_type entry) noexcept {
  if (entry.empty() || prepare_to_free(entry.mapped())) return;
  const std::lock_guard lock{live().mutex};
  live().put_off.insert(std::move(entry));
}

void free_what_was_put_off() noexcept {
  array_map waiting;
  {
    const std::lock_guard lock{live().mutex};
    waiting.swap(live().put_off);
  }
  while (!waiting.empty()) free_or_put_off(waiting.extract(waiting.begin()));
}

}  // namespace

stream lasting_handle(const stream& s) {
  stream_loan* loan = access::backend(s).loan();
  return loan == nullptr ? s : access::make_stream(loan->lasting_handle());
}

void register_array(std::shared_ptr<void> allocated, const stream& owner, bool is_pinned) {
  free_what_was_put_off();
  void* const base = allocated.get();
  live_array entry{owner, std::move(allocated), is_pinned};
  entry.users.reserve(max_users + 1);  // So that running a plan never allocates.
  const std::lock_guard lock{live().mutex};
  live().arrays.insert_or_assign(base, std::move(entry));
}

void retire_array(void* base) noexcept {
  free_what_was_put_off();
  std::unique_lock lock{live().mutex};
  auto entry = live().arrays.extract(base);
  lock.unlock();
  free_or_put_off(std::move(entry));
}

void note_use(const memory& block, const stream& user) {
  if (block.owner == 0 || block.owner == access::backend(user).id() || user.device().is_cpu()) {
    return;
  }
  const stream remembered = lasting_handle(user);
  const std::lock_guard lock{live().mutex};
  const auto found = live().arrays.find(block.base);
  if (found == live().arrays.end()) return;
  live_array& array = found->second;
  if (std::ranges::find(array.users, user) != array.users.end()) return;
  array.users.push_back(remembered);
  if (array.users.size() <= max_users) return;
  // An event recorded during a capture would draw the other stream into the graph.
  if (is_capturing(array.users.front()) || is_capturing(array.owner)) return;
  if (order_before_owner(array.users.front(), array.owner)) array.users.erase(array.users.begin());
}

void note_unknown_use(const memory& block) {
  if (block.owner == 0) return;
  const std::lock_guard lock{live().mutex};
  const auto found = live().arrays.find(block.base);
  if (found != live().arrays.end()) found->second.has_unknown_users = true;
}

void wait_for_owner(const memory& block, const stream& user) {
  if (block.owner == 0) return;
  std::unique_lock lock{live().mutex};
  const auto found = live().arrays.find(block.base);
  if (found == live().arrays.end()) return;
  const stream owner = found->second.owner;
  lock.unlock();
  if (!is_capturing(owner)) order(owner, user);
}

}  // namespace restride::detail
