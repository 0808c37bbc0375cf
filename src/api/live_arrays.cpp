#include "api/live_arrays.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "api/access.hpp"

namespace restride::detail {
namespace {

// Being remembered keeps a stream alive. Beyond this many, the owner waits for the oldest at once.
constexpr std::size_t max_users = 8;

struct live_array {
  stream owner;
  std::vector<stream> users;
};

struct registry {
  std::mutex mutex;
  std::unordered_map<void*, live_array> arrays;
};

/// Never destroyed: a static array may outlive any other static.
registry& live() {
  static auto* const instance = new registry;
  return *instance;
}

void order(const stream& first, const stream& second) {
  // An event recorded during a capture would draw `second` into the graph.
  if (!access::backend(first).is_capturing()) second.wait(first.record());
}

}  // namespace

void register_array(void* base, const stream& owner) {
  live_array entry{owner, {}};
  entry.users.reserve(max_users);  // So that running a plan never allocates.
  const std::lock_guard lock{live().mutex};
  live().arrays.insert_or_assign(base, std::move(entry));
}

void retire_array(void* base) {
  std::unique_lock lock{live().mutex};
  const auto entry = live().arrays.extract(base);
  lock.unlock();
  if (entry.empty()) return;
  for (const stream& user : entry.mapped().users) order(user, entry.mapped().owner);
}

void note_use(const memory& block, const stream& user) {
  if (block.owner == 0 || block.owner == access::backend(user).id() || user.device().is_cpu()) {
    return;
  }
  std::unique_lock lock{live().mutex};
  const auto found = live().arrays.find(block.base);
  if (found == live().arrays.end()) return;
  std::vector<stream>& users = found->second.users;
  if (std::ranges::find(users, user) != users.end()) return;
  if (users.size() < max_users) {
    users.push_back(user);
    return;
  }
  const stream owner = found->second.owner;
  const stream oldest = users.front();
  users.erase(users.begin());
  users.push_back(user);
  lock.unlock();
  order(oldest, owner);
}

void wait_for_owner(const memory& block, const stream& user) {
  if (block.owner == 0) return;
  std::unique_lock lock{live().mutex};
  const auto found = live().arrays.find(block.base);
  if (found == live().arrays.end()) return;
  const stream owner = found->second.owner;
  lock.unlock();
  order(owner, user);
}

}  // namespace restride::detail
