#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {

inline constexpr int max_rank = 64;

namespace detail {

/// Lets a braced list mix `int`, `std::size_t` and other integers with no narrowing error.
struct any_integer {
  template <std::integral I>
  constexpr any_integer(I number) noexcept : value{static_cast<std::int64_t>(number)} {}
  std::int64_t value;
};

[[noreturn]] void throw_rank_too_high();

}  // namespace detail

/// `N` extents, byte strides or axes.
template <std::size_t N>
struct fixed_dims : std::array<std::int64_t, N> {
  template <std::integral... I>
    requires(sizeof...(I) == N)
  constexpr fixed_dims(I... values) noexcept
      : std::array<std::int64_t, N>{static_cast<std::int64_t>(values)...} {}
  constexpr fixed_dims(const std::array<std::int64_t, N>& values) noexcept
      : std::array<std::int64_t, N>{values} {}
};

/// Up to `max_rank` extents, byte strides or axes. Never allocates, and copies only those in use.
/// Making one of more throws `shape_error`.
class dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  dims() noexcept { std::memset(values_, 0, usual_rank * sizeof *values_); }
  dims(std::initializer_list<detail::any_integer> values) : dims() {
    for (const auto entry : values) push_back(entry.value);
  }
  template <std::integral I>
  dims(const std::vector<I>& values) : dims() {
    append(values);
  }
  template <std::integral I, std::size_t N>
  dims(const std::array<I, N>& values) : dims() {
    append(values);
  }
  dims(const dims& other) noexcept { assign(other); }
  dims& operator=(const dims& other) noexcept {
    if (this != &other) assign(other);
    return *this;
  }
  ~dims() = default;

  /// Throws `shape_error` beyond `max_rank` values.
  void push_back(std::int64_t value) {
    if (size_ == max_rank) detail::throw_rank_too_high();
    values_[size_++] = value;
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  std::int64_t& operator[](std::int64_t index) noexcept { return values_[index]; }
  std::int64_t operator[](std::int64_t index) const noexcept { return values_[index]; }
  [[nodiscard]] iterator begin() noexcept { return values_; }
  [[nodiscard]] iterator end() noexcept { return values_ + size_; }
  [[nodiscard]] const_iterator begin() const noexcept { return values_; }
  [[nodiscard]] const_iterator end() const noexcept { return values_ + size_; }

  /// As Python writes a tuple: "(2, 3)".
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const dims& a, const dims& b) noexcept {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a.values_[i] != b.values_[i]) return false;
    }
    return true;
  }

 private:
  /// So many values are always set and copied, which needs no call. Each operation copies many
  /// views.
  static constexpr int usual_rank = 4;

  void assign(const dims& other) noexcept {
    size_ = other.size_;
    std::memcpy(values_, other.values_, usual_rank * sizeof *values_);
    if (size_ > usual_rank)
      std::copy(other.begin() + usual_rank, other.end(), begin() + usual_rank);
  }

  template <class Range>
  void append(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  int size_ = 0;
  std::int64_t values_[max_rank];
};

std::ostream& operator<<(std::ostream& out, const dims& values);

}  // namespace RESTRIDE_EXPORT restride
