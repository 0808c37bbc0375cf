#include "api/plan_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/placement.hpp"
#include "plan/simplify.hpp"
#include "platform/fork.hpp"

namespace restride::detail {
namespace {

using word = std::uint64_t;

word bits_of(double value) {
  return std::bit_cast<word>(value);
}

/// All that a route depends on. It borrows the words and values.
struct plan_key {
  std::span<const word> words;
  std::span<const double> scale;
  std::span<const double> bias;
  word hash = 0;

  /// Compares bits, so that NaN equals itself and the two zeros differ.
  friend bool operator==(const plan_key& a, const plan_key& b) {
    return std::ranges::equal(a.words, b.words) &&
           std::ranges::equal(a.scale, b.scale, {}, bits_of, bits_of) &&
           std::ranges::equal(a.bias, b.bias, {}, bits_of, bits_of);
  }
};

struct stored_hash {
  std::size_t operator()(const plan_key& key) const noexcept { return key.hash; }
};

/// Spells out a request's key on the stack.
class key_builder {
 public:
  explicit key_builder(const copy_request& request) {
    const copy_alignment alignment = alignment_of(request.source, request.destination);
    add_side(request.source.device(), request.source.layout(), alignment.source);
    add_side(request.destination.device(), request.destination.layout(), alignment.destination);
    for (const std::int64_t extent : request.source.shape()) add(extent);

    const copy_options& options = request.options;
    const bool has_table = needs_channel_table(request.source.dtype(), options);
    add(pack(options.rounding, !options.scale.empty(), !options.bias.empty(),
             request.through_temporary));
    add(has_table ? options.channel_axis.value_or(0) : 0);
    key_.words = std::span{words_}.first(size_);
    if (has_table) {
      key_.scale = options.scale;
      key_.bias = options.bias;
      for (const double value : key_.scale) mix(bits_of(value));
      for (const double value : key_.bias) mix(bits_of(value));
    }
  }
  key_builder(const key_builder&) = delete;
  key_builder& operator=(const key_builder&) = delete;
  ~key_builder() = default;

  [[nodiscard]] const plan_key& key() const { return key_; }

 private:
  /// Four fields of up to 16 bits.
  static word pack(auto a, auto b, auto c, auto d) {
    return static_cast<word>(a) << 48 | static_cast<word>(b) << 32 | static_cast<word>(c) << 16 |
           static_cast<word>(d);
  }

  void mix(word value) { key_.hash = (std::rotl(key_.hash, 23) ^ value) * 0x9e3779b97f4a7c15U; }

  void add(word value) {
    words_[size_++] = value;
    mix(value);
  }

  void add_side(device where, const layout& elements, std::int64_t alignment) {
    add(pack(where.kind(), where.index(), elements.dtype().code(), alignment));
    add(elements.dtype().size());
    for (const std::int64_t stride : elements.strides()) add(stride);
  }

  std::array<word, 3 * max_rank + 6> words_;
  std::size_t size_ = 0;
  plan_key key_;
};

/// Only the channels' values make a plan large. The key, the problem, and the steps or the device's
/// table each hold a scale and a bias for every channel.
std::size_t bytes_of(const plan_key& key) {
  constexpr std::size_t copies = 4;
  return copies * sizeof(coefficient) * std::max(key.scale.size(), key.bias.size());
}

constinit std::mutex cache_mutex;
[[maybe_unused]] const bool survives_fork = hold_across_fork<cache_mutex>();

class plan_cache {
 public:
  std::shared_ptr<const planned_copy> find(const plan_key& key) {
    const std::lock_guard lock{cache_mutex};
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
    return found->second->plan;
  }

  void insert(const plan_key& key, const std::shared_ptr<const planned_copy>& plan) {
    if (bytes_of(key) > plan_cache_bytes) return;
    // Whatever is left in this list is destroyed after the lock is released.
    std::list<entry> outside;
    outside.push_back({{key.words.begin(), key.words.end()},
                       {key.scale.begin(), key.scale.end()},
                       {key.bias.begin(), key.bias.end()},
                       key.hash,
                       plan});
    const std::lock_guard lock{cache_mutex};
    const bool is_new = index_.emplace(outside.front().key(), outside.begin()).second;
    if (!is_new) return;  // Another thread planned the same.
    newest_first_.splice(newest_first_.begin(), outside);
    bytes_ += bytes_of(key);
    while (newest_first_.size() > plan_cache_capacity || bytes_ > plan_cache_bytes) {
      bytes_ -= bytes_of(newest_first_.back().key());
      index_.erase(newest_first_.back().key());
      outside.splice(outside.begin(), newest_first_, std::prev(newest_first_.end()));
    }
  }

 private:
  struct entry {
    std::vector<word> words;
    std::vector<double> scale;
    std::vector<double> bias;
    word hash;
    std::shared_ptr<const planned_copy> plan;

    [[nodiscard]] plan_key key() const { return {words, scale, bias, hash}; }
  };

  std::size_t bytes_ = 0;
  std::list<entry> newest_first_;
  std::unordered_map<plan_key, std::list<entry>::iterator, stored_hash> index_;
};

}  // namespace

std::shared_ptr<const planned_copy> cached_plan(const copy_request& request) {
  // Never destroyed: plans hold device memory, and drivers may be gone at exit.
  static auto* const cache = new plan_cache;
  const key_builder builder{request};
  if (auto found = cache->find(builder.key())) return found;
  auto plan = std::make_shared<const planned_copy>(request);
  cache->insert(builder.key(), plan);
  return plan;
}

}  // namespace restride::detail
