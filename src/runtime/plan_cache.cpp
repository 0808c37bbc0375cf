#include "runtime/plan_cache.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>
#include <unordered_map>

#include "platform/fork.hpp"

namespace restride::detail {
namespace {

constexpr std::size_t most_entries = 256;
constexpr std::size_t most_bytes = 64 << 20;

constinit std::mutex cache_mutex;
[[maybe_unused]] const bool cache_survives_fork = hold_across_fork<cache_mutex>();

struct borrowed_key {
  std::span<const std::uint64_t> words;
  std::uint64_t hash;

  bool operator==(const borrowed_key& other) const {
    return std::ranges::equal(words, other.words);
  }
};

struct stored_hash {
  std::size_t operator()(const borrowed_key& key) const noexcept { return key.hash; }
};

/// Four fields of up to 16 bits.
std::uint64_t pack(auto... fields) {
  std::uint64_t word = 0;
  ((word = word << 16 | static_cast<std::uint64_t>(fields)), ...);
  return word;
}

}  // namespace

void plan_key::add_view(device where, const layout& elements, std::int64_t alignment) {
  if (where.is_cpu()) alignment = 0;  // Work on host memory looks at each run's.
  add(pack(where.kind(), where.index(), elements.dtype().code(), elements.rank() << 8 | alignment),
      elements.dtype().size());
  for (int axis = 0; axis < elements.rank(); ++axis)
    add(elements.shape()[axis], elements.strides()[axis]);
}

void plan_key::add_part(const copy_options& options) {
  const std::size_t channels = std::max(options.scale.size(), options.bias.size());
  const auto none_one_or_many = [](const auto& values) {
    return std::min<std::size_t>(values.size(), 2);
  };
  const int axis = channels > 1 ? options.channel_axis.value_or(0) + max_rank : 0;
  add(pack(static_cast<int>(options.rounding) << 1 | (options.late ? 1 : 0),
           none_one_or_many(options.scale), none_one_or_many(options.bias), axis));
}

void plan_key::add_bytes(std::span<const std::byte> bytes) {
  add(bytes.size());
  for (std::size_t done = 0; done < bytes.size(); done += sizeof hash_) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[done], std::min(sizeof word, bytes.size() - done));
    add(word);
  }
}

class lru_cache {
 public:
  struct entry {
    std::vector<std::uint64_t> words;
    std::uint64_t hash;
    std::size_t bytes;
    std::shared_ptr<const lifetime> value;
  };

  std::size_t bytes = 0;
  std::list<entry> newest_first;
  std::unordered_map<borrowed_key, std::list<entry>::iterator, stored_hash> index;
};

// They are never destroyed: they hold device memory, and drivers may be gone at exit.
lru_cache& cache_of_work() {
  static auto* const cache = new lru_cache;
  return *cache;
}

lru_cache& cache_of_values() {
  static auto* const cache = new lru_cache;
  return *cache;
}

std::shared_ptr<const lifetime> find(lru_cache& cache, const plan_key& key) {
  const std::lock_guard lock{cache_mutex};
  const auto found = cache.index.find({key.words(), key.hash()});
  if (found == cache.index.end()) return nullptr;
  cache.newest_first.splice(cache.newest_first.begin(), cache.newest_first, found->second);
  return found->second->value;
}

void insert(lru_cache& cache, const plan_key& key, std::shared_ptr<const lifetime> value,
            std::size_t bytes) {
  bytes += key.words().size_bytes();
  if (bytes > most_bytes) return;
  lru_cache& other = &cache == &cache_of_work() ? cache_of_values() : cache_of_work();
  // Whatever is left in this list is destroyed after the lock is released.
  std::list<lru_cache::entry> outside;
  outside.push_back(
      {{key.words().begin(), key.words().end()}, key.hash(), bytes, std::move(value)});
  const std::lock_guard lock{cache_mutex};
  const bool is_new =
      cache.index.try_emplace({outside.front().words, key.hash()}, outside.begin()).second;
  if (!is_new) return;  // Another thread made the same.
  cache.newest_first.splice(cache.newest_first.begin(), outside);
  cache.bytes += bytes;
  const auto evict_from = [&](lru_cache& full) {
    const auto oldest = std::prev(full.newest_first.end());
    full.bytes -= oldest->bytes;
    full.index.erase({oldest->words, oldest->hash});
    outside.splice(outside.begin(), full.newest_first, oldest);
  };
  if (cache.newest_first.size() > most_entries) evict_from(cache);
  while (cache.bytes + other.bytes > most_bytes)
    evict_from(cache.bytes - bytes > other.bytes ? cache : other);
}

}  // namespace restride::detail
