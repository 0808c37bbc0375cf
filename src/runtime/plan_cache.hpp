#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "backend/prepared_work.hpp"
#include "runtime/lifetime.hpp"

namespace restride::detail {

/// All that something in a cache depends on. A short one does not allocate.
class plan_key {
 public:
  /// `kind` is a string literal, whose address tells one operation's keys from another's.
  template <class... Parts>
  explicit plan_key(const char* kind, const Parts&... parts) {
    words_.reserve(room_.size());
    add(reinterpret_cast<std::uintptr_t>(kind), parts...);
  }

  /// Takes integers, views (their devices, layouts and alignments), and options (all but their
  /// scales' and biases' values).
  template <class... Parts>
  void add(const Parts&... parts) {
    (add_part(parts), ...);
  }
  void add_bytes(std::span<const std::byte> bytes);

  [[nodiscard]] std::span<const std::uint64_t> words() const noexcept { return words_; }
  [[nodiscard]] std::uint64_t hash() const noexcept { return hash_; }

 private:
  void add_part(std::uint64_t word) {
    words_.push_back(word);
    hash_ = (std::rotl(hash_, 23) ^ word) * 0x9e3779b97f4a7c15U;
  }
  template <class Void>
  void add_part(const basic_any_view<Void>& elements) {
    add_view(elements.device(), elements.layout(), first_element(elements).alignment());
  }
  void add_view(device where, const layout& elements, std::int64_t alignment);
  void add_part(const copy_options& options);

  std::array<std::uint64_t, 128> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), sizeof room_};
  std::pmr::vector<std::uint64_t> words_{&arena_};
  std::uint64_t hash_ = 0;
};

/// Holds what was used most recently. Any thread may use it, and finding does not allocate.
class lru_cache;
lru_cache& cache_of_work();
lru_cache& cache_of_values();

/// Null if it is not there.
std::shared_ptr<const lifetime> find(lru_cache& cache, const plan_key& key);
/// `bytes` are those that the value holds. The two caches share one limit.
void insert(lru_cache& cache, const plan_key& key, std::shared_ptr<const lifetime> value,
            std::size_t bytes);

}  // namespace restride::detail
