// Lifetimes for the caller's own memory, with a bound on how much of it waits.

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include <restride/stream.hpp>

#include "backend/access.hpp"
#include "platform/fork.hpp"
#include "runtime/lifetime.hpp"

namespace restride {
namespace {

using namespace detail;

constexpr std::int64_t most_bytes = std::int64_t{4} << 30;
constexpr std::size_t fewest_calls = 4;

constinit std::mutex kept_mutex;
[[maybe_unused]] const bool kept_survive_fork = hold_across_fork<kept_mutex>();

struct backlog {
  std::list<std::shared_ptr<event_backend>> calls;  ///< The oldest first.
  std::map<std::pair<const void*, std::int64_t>, int> uses;
  std::int64_t bytes = 0;  ///< Memory that many calls use counts once.
};

backlog& waiting() {
  static auto* const instance = new backlog;
  return *instance;
}

/// One call's part of the backlog.
struct claim {
  claim() = default;
  claim(const claim&) = delete;
  claim& operator=(const claim&) = delete;
  ~claim() {
    const std::lock_guard lock{kept_mutex};
    for (const auto& block : blocks) {
      if (--block->second != 0) continue;
      waiting().bytes -= block->first.second;
      waiting().uses.erase(block);
    }
    if (call) waiting().calls.erase(*call);
  }

  resource owner;
  std::vector<decltype(backlog::uses)::iterator> blocks;
  std::optional<decltype(backlog::calls)::iterator> call;
};

}  // namespace

void keep_alive(const stream& s, std::shared_ptr<const void> owner,
                const std::vector<any_const_view>& used) {
  stream_backend& queue = access::backend(s);
  if (s.device().is_cpu()) return;
  if (queue.is_capturing()) return lifetime{std::move(owner)}.note(queue.follow(true));

  std::shared_ptr<event_backend> oldest;
  {
    const std::shared_ptr<event_backend> done = queue.record();
    const auto held = std::make_shared<claim>();
    held->owner = std::move(owner);
    const lifetime until_done{held};
    until_done.note(done);
    held->blocks.reserve(used.size());

    const std::lock_guard lock{kept_mutex};
    backlog& all = waiting();
    const std::int64_t before = all.bytes;
    held->call = all.calls.insert(all.calls.end(), done);
    for (const any_const_view& elements : used) {
      const byte_range reach = elements.layout().footprint();
      const auto [block, is_new] =
          all.uses.try_emplace({memory_of(elements).base, reach.end - reach.begin}, 0);
      ++block->second;
      held->blocks.push_back(block);
      if (is_new) all.bytes += block->first.second;
    }
    if (all.bytes > std::max(before, most_bytes) && all.calls.size() > fewest_calls)
      oldest = all.calls.front();
  }
  if (!oldest) return;
  oldest->synchronize();
  release_finished();
}

}  // namespace restride
