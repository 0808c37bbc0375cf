#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "request.hpp"

namespace restride::python {

/// A vector that takes over the memory of the last of its kind. Thousands of views fill megabytes,
/// which the allocator would return to the system, and fault in again, at each call. It needs the
/// GIL.
template <class T>
class recycled_vector : public std::vector<T> {
 public:
  recycled_vector() { this->swap(spare()); }
  recycled_vector(const recycled_vector&) = delete;
  recycled_vector& operator=(const recycled_vector&) = delete;
  ~recycled_vector() {
    constexpr std::size_t most_kept_bytes = 8 << 20;
    this->clear();
    if (this->capacity() * sizeof(T) <= most_kept_bytes) this->swap(spare());
  }

 private:
  static std::vector<T>& spare() {
    static auto* const kept = new std::vector<T>;
    return *kept;
  }
};

/// The arrays of a list, which errors name by their positions.
class join_inputs {
 public:
  join_inputs(const result_request& request, const nb::tuple& listed)
      : operation_{request.operation} {
    arrays_.reserve(listed.size());
    views.reserve(listed.size());
    if (listed.size() == 0)
      throw argument_error{argument{operation_, "the list of inputs"}.says("is empty")};
    for (const nb::handle array : listed) {
      std::array<char, 32> letters{"input "};
      const std::string_view name{letters.data(),
                                  std::to_chars(&letters[6], letters.end(), arrays_.size()).ptr};
      const operand& input = arrays_.emplace_back(request.take(name, array));
      if (input.view.dtype().is_opaque())
        require_same_opaque_type((std::string{operation_} + ": ").append(name), input, arrays_[0]);
      views.emplace_back(input.view);
    }
  }

  [[nodiscard]] const operand& first() const { return arrays_[0]; }
  /// The first is left for the destination.
  [[nodiscard]] std::vector<use> uses() const {
    std::vector<use> all(1 + arrays_.size());
    for (std::size_t i = 0; i < arrays_.size(); ++i) all[1 + i] = {&arrays_[i], access::read};
    return all;
  }
  [[nodiscard]] bool have_one_type() const { return first_of_another_type() == views.size(); }
  void require_one_type() const {
    const std::size_t odd = first_of_another_type();
    if (odd == views.size()) return;
    throw type_error{std::string{operation_} + ": input " + std::to_string(odd) + " is " +
                     views[odd].dtype().name() + ", but input 0 is " + views[0].dtype().name() +
                     "; name the result's type with dtype"};
  }

  recycled_vector<any_const_view> views;

 private:
  [[nodiscard]] std::size_t first_of_another_type() const {
    return std::ranges::find_if(
               views, [&](const auto& next) { return next.dtype() != views[0].dtype(); }) -
           views.begin();
  }

  std::string_view operation_;
  recycled_vector<operand> arrays_;
};

}  // namespace restride::python
