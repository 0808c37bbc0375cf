#include "runtime/lifetime.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <restride/cuda/interop.hpp>
#include <restride/error.hpp>

#include "platform/fork.hpp"

namespace restride::detail {

struct lifetime_record {
  struct user {
    std::shared_ptr<trail> followed;
    std::optional<std::shared_ptr<event_backend>> end{};  ///< Once the trail has been marked.
  };

  resource held;
  std::vector<user> users{};
  // The rest is for arrays.
  std::shared_ptr<stream_backend> owner{};
  std::shared_ptr<trail> owners_trail{};
  bool is_pinned = false;
  bool is_shared = false;  ///< Streams that restride does not know may use it.
};

namespace {

// With room for this many streams, running a plan does not allocate.
constexpr std::size_t usual_users = 8;

constinit std::mutex lifetime_mutex;
[[maybe_unused]] const bool lifetimes_survive_fork = hold_across_fork<lifetime_mutex>();

struct registry {
  std::unordered_map<const void*, lifetime_record*> arrays;
  std::list<lifetime_record> waiting;
  std::size_t next_walk = 0;  ///< The size of `waiting` at which a destructor looks through it.
};

/// Never destroyed: a static array may outlive any other static.
registry& live() {
  static auto* const instance = new registry;
  return *instance;
}

lifetime_record* find_array(const memory& block) {
  const auto found = block.is_owned ? live().arrays.find(block.base) : live().arrays.end();
  return found == live().arrays.end() ? nullptr : found->second;
}

bool is_over(const lifetime_record::user& old) {
  if (!old.followed->has_ended()) return false;
  const auto end = old.followed->mark();
  return end && (!*end || (*end)->ready());
}

void add_user(lifetime_record& record, const std::shared_ptr<trail>& followed) {
  auto& users = record.users;
  if (followed == record.owners_trail ||
      std::ranges::count(users, followed, &lifetime_record::user::followed) != 0)
    return;
  if (users.size() == users.capacity()) std::erase_if(users, is_over);
  users.push_back({followed});
}

/// Whether dropping the resource is now safe. If memory is short or the device has failed, it is
/// not.
bool prepare_to_drop(lifetime_record& record) noexcept try {
  stream_backend* const owner = record.owner.get();
  const bool is_gone = owner != nullptr && owner->may_be_gone();
  const bool frees_in_order = owner != nullptr && !is_gone && !record.is_pinned;
  if (owner != nullptr && !is_gone && owner->is_capturing()) return false;
  bool is_marked = true;
  for (auto& next : record.users) {
    if (!next.end) next.end = next.followed->mark();
    is_marked = is_marked && next.end;
  }
  if (!is_marked) return false;
  for (const auto& next : record.users) {
    const event_backend* const end = next.end->get();  // NOLINT(bugprone-unchecked-optional-access)
    if (end == nullptr) continue;
    if (frees_in_order) {
      owner->wait(*end);
    } else if (owner != nullptr) {
      end->synchronize();
    } else if (!end->ready()) {
      return false;
    }
  }
  if (record.is_shared || (record.is_pinned && is_gone)) return owner->owner().wait_for_all_work();
  if (record.is_pinned) owner->synchronize();
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

lifetime::lifetime(resource held) {
  record_.push_back({std::move(held)});
  record_.front().users.reserve(usual_users);
}

lifetime::lifetime(std::shared_ptr<void> held, std::shared_ptr<stream_backend> owner,
                   bool is_pinned)
    : lifetime{std::move(held)} {
  lifetime_record& record = record_.front();
  record.owners_trail = owner->follow(false);
  record.owner = std::move(owner);
  record.is_pinned = is_pinned;
  const std::lock_guard lock{lifetime_mutex};
  live().arrays[record.held.get()] = &record;
}

lifetime::~lifetime() {
  lifetime_record& record = record_.front();
  if (record.owner) {
    const std::lock_guard lock{lifetime_mutex};
    live().arrays.erase(record.held.get());
  }
  if (prepare_to_drop(record)) return;
  std::unique_lock lock{lifetime_mutex};
  live().waiting.splice(live().waiting.end(), record_);
  const bool is_due = live().waiting.size() > live().next_walk;
  lock.unlock();
  if (is_due) release_finished();
}

void lifetime::note(const std::shared_ptr<trail>& user) const {
  const std::lock_guard lock{lifetime_mutex};
  add_user(record_.front(), user);
}

void lifetime::note(std::shared_ptr<event_backend> done) const {
  const std::lock_guard lock{lifetime_mutex};
  record_.front().users.push_back({nullptr, std::move(done)});
}

void note_arrays(std::span<const memory> blocks, device where, const std::shared_ptr<trail>& user) {
  const std::lock_guard lock{lifetime_mutex};
  for (const memory& block : blocks) {
    lifetime_record* const array = find_array(block);
    if (array != nullptr && (block.device == where || array->is_pinned)) add_user(*array, user);
  }
}

void wait_for_owner(const memory& block, stream_backend& user) {
  std::unique_lock lock{lifetime_mutex};
  const lifetime_record* const array = find_array(block);
  if (array == nullptr) return;
  const std::shared_ptr<trail> owners = array->owners_trail;
  lock.unlock();
  if (const auto end = owners->mark(); end && *end) user.wait(**end);
}

}  // namespace restride::detail

namespace restride {

void release_finished() noexcept {
  using namespace detail;
  std::list<lifetime_record> unfinished;
  std::unique_lock lock{lifetime_mutex};
  unfinished.swap(live().waiting);
  lock.unlock();
  for (auto next = unfinished.begin(); next != unfinished.end();) {
    next = prepare_to_drop(*next) ? unfinished.erase(next) : std::next(next);
  }
  lock.lock();
  live().waiting.splice(live().waiting.begin(), unfinished);
  live().next_walk = 2 * live().waiting.size();
}

void cuda::share(const any_const_view& elements) {
#ifndef RESTRIDE_HAS_CUDA
  throw device_error{"share: restride was built without CUDA"};
#endif
  const std::lock_guard lock{detail::lifetime_mutex};
  if (auto* const array = detail::find_array(detail::memory_of(elements))) array->is_shared = true;
}

}  // namespace restride
