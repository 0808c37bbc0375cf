#include "runtime/staging.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/access.hpp"
#include "platform/fork.hpp"

namespace restride::detail {
namespace {

// For each device. Threads that need more than this pin blocks as they go.
constexpr std::size_t max_idle_blocks = 16;
// Uploads that one stream may have queued before the next has to wait.
constexpr int max_in_flight = 4;

using device_key = std::pair<device_kind, int>;

constinit std::mutex shared_mutex;
[[maybe_unused]] const bool staging_survives_fork = hold_across_fork<shared_mutex>();

struct shared_state {
  std::map<device_key, stream> streams;
  std::map<device_key, std::vector<pinned_block>> idle_blocks;
};

/// Never destroyed, because drivers may be gone at exit.
shared_state& shared() {
  static auto* const instance = new shared_state;
  return *instance;
}

device_key key_of(device where) {
  return {where.kind(), where.index()};
}

bool is_free(const pinned_block& block) {
  return !block.last_transfer || block.last_transfer->ready();
}

pinned_block borrow_block(device gpu, std::uint64_t user) {
  {
    const std::lock_guard lock{shared_mutex};
    auto& idle = shared().idle_blocks[key_of(gpu)];
    idle.reserve(max_idle_blocks);  // So that returning a block cannot fail.
    auto found = std::ranges::find_if(idle, is_free);
    // A stream that is far behind waits for its own oldest transfer, which bounds the pool.
    if (found == idle.end() &&
        std::ranges::count(idle, user, &pinned_block::user) >= max_in_flight) {
      found = std::ranges::find(idle, user, &pinned_block::user);
    }
    if (found != idle.end()) {
      pinned_block block = std::move(*found);
      idle.erase(found);
      block.user = user;
      return block;
    }
  }
  return {.memory = backend_of(gpu).allocate_pinned(staging_buffer::capacity), .user = user};
}

}  // namespace

const stream& internal_stream(device where) {
  const std::lock_guard lock{shared_mutex};
  return shared().streams.try_emplace(key_of(where), where).first->second;
}

staging_buffer::staging_buffer(device gpu, const stream_backend& user)
    : gpu_{gpu}, block_{borrow_block(gpu, user.id())} {}

staging_buffer::~staging_buffer() {
  try {
    {
      const std::lock_guard lock{shared_mutex};
      auto& idle = shared().idle_blocks[key_of(gpu_)];
      if (idle.size() < max_idle_blocks) {
        idle.push_back(std::move(block_));
        return;
      }
    }
    await();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The device has failed, so the transfer is over.
  }
}

void* staging_buffer::await() {
  if (block_.last_transfer) block_.last_transfer->synchronize();
  block_.last_transfer.reset();
  return block_.memory.get();
}

void staging_buffer::upload(stream_backend& queue, address destination, std::int64_t bytes) {
  queue.upload(await(), destination, bytes);
  note_transfer(queue);
}

void staging_buffer::download(stream_backend& queue, address source, std::int64_t bytes) {
  queue.download(source, await(), bytes);
  note_transfer(queue);
}

void staging_buffer::note_transfer(stream_backend& queue) {
  try {
    block_.last_transfer = queue.record();
  } catch (const std::exception&) {
    queue.synchronize();  // The block must not be lent again while it is on the bus.
    throw;
  }
}

}  // namespace restride::detail
