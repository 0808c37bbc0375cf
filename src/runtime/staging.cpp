#include "runtime/staging.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include <restride/error.hpp>
#include <restride/threads.hpp>

#include "backend/access.hpp"
#include "platform/arithmetic.hpp"
#include "platform/fork.hpp"

namespace restride::detail {
namespace {

constexpr std::size_t most_blocks = 16;
// One stream takes no more, which is enough to keep the bus busy.
constexpr std::int64_t most_blocks_for_stream = 4;

using device_key = std::pair<device_kind, int>;

constinit std::mutex shared_mutex;
[[maybe_unused]] const bool staging_survives_fork = hold_across_fork<shared_mutex>();

struct block_pool {
  std::vector<pinned_block> returned;  ///< The oldest first.
  std::size_t count = 0;               ///< With those that are lent.
};

struct shared_state {
  std::map<device_key, stream> streams;
  std::map<device_key, block_pool> pools;
};

/// Never destroyed, because drivers may be gone at exit.
shared_state& shared() {
  static auto* const instance = new shared_state;
  return *instance;
}

device_key key_of(device where) {
  return {where.kind(), where.index()};
}

bool has_finished(pinned_block& block) {
  while (!block.transfers.empty() && block.transfers.back()->ready()) block.transfers.pop_back();
  return block.transfers.empty();
}

/// A free block, or else a new one, or else one that is still on the bus. Another stream's is taken
/// only if the caller `needs_one`, since that stream may be far behind.
std::optional<pinned_block> borrow_block(device gpu, std::uint64_t user, std::int64_t held,
                                         bool needs_one) {
  std::unique_lock lock{shared_mutex};
  block_pool& pool = shared().pools[key_of(gpu)];
  auto& returned = pool.returned;
  returned.reserve(most_blocks);  // So that returning a block cannot fail.
  auto found = std::ranges::find_if(returned, has_finished);
  const bool has_its_share =
      held + std::ranges::count(returned, user, &pinned_block::user) >= most_blocks_for_stream;
  if (found == returned.end() && (has_its_share || pool.count == most_blocks)) {
    found = std::ranges::find(returned, user, &pinned_block::user);
    if (found == returned.end() && needs_one) found = returned.begin();
    if (found == returned.end()) return std::nullopt;
  }
  if (found != returned.end()) {
    pinned_block block = std::move(*found);
    returned.erase(found);
    block.user = user;
    return block;
  }
  ++pool.count;
  lock.unlock();
  try {
    return pinned_block{.memory = backend_of(gpu).allocate_pinned(staging_ring::block_bytes),
                        .user = user};
  } catch (const std::exception&) {
    lock.lock();
    --pool.count;
    throw;
  }
}

}  // namespace

const stream& internal_stream(device where) {
  const std::lock_guard lock{shared_mutex};
  return shared().streams.try_emplace(key_of(where), where).first->second;
}

staging_ring::staging_ring(device gpu, const stream_backend& user, std::int64_t buffer_bytes,
                           std::int64_t wanted)
    : gpu_{gpu},
      buffer_bytes_{buffer_bytes},
      buffers_in_block_{std::min(block_bytes / buffer_bytes, wanted)} {
  const std::int64_t count = std::min(divide_up(wanted, buffers_in_block_), most_blocks_for_stream);
  blocks_.reserve(count);
  try {
    while (std::ssize(blocks_) < count) {
      if (std::optional<pinned_block> block =
              borrow_block(gpu, user.id(), std::ssize(blocks_), blocks_.empty())) {
        auto& transfers = blocks_.emplace_back(*std::move(block)).transfers;
        transfers.reserve(transfers.size() + buffers_in_block_);
        continue;
      }
      if (!blocks_.empty()) break;
      interruption_check::run_if_due();  // Other threads have them all.
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
    transfers_.resize(blocks_.size() * buffers_in_block_);
  } catch (...) {
    give_back();
    throw;
  }
}

staging_ring::~staging_ring() {
  for (std::size_t i = 0; i < transfers_.size(); ++i) {
    if (transfers_[i]) blocks_[i / buffers_in_block_].transfers.push_back(std::move(transfers_[i]));
  }
  give_back();
}

void staging_ring::give_back() noexcept {
  const std::lock_guard lock{shared_mutex};
  for (pinned_block& block : blocks_)
    shared().pools.find(key_of(gpu_))->second.returned.push_back(std::move(block));
}

std::byte* staging_ring::buffer(std::int64_t turn) const {
  turn %= size();
  return static_cast<std::byte*>(blocks_[turn / buffers_in_block_].memory.get()) +
         turn % buffers_in_block_ * buffer_bytes_;
}

bool staging_ring::is_idle(std::int64_t turn) {
  turn %= size();
  if (transfers_[turn] && transfers_[turn]->ready()) transfers_[turn].reset();
  return !transfers_[turn] && has_finished(blocks_[turn / buffers_in_block_]);
}

void staging_ring::note_transfer(std::int64_t turn, stream_backend& queue) {
  try {
    transfers_[turn % size()] = queue.record_untimed();
  } catch (const std::exception&) {
    queue.synchronize();  // The buffer must not be lent again while it is on the bus.
    throw;
  }
}

}  // namespace restride::detail
