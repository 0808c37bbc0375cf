#pragma once

// What every function of the C interface does with its arguments and its failures.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <restride/restride.h>
#include <restride/dims.hpp>
#include <restride/error.hpp>

namespace restride::detail::c {

/// Keeps the message of the exception being handled, and gives its status.
restride_status report_failure(const char* function) noexcept;

template <class Work>
restride_status guarded(const char* function, const Work& work) noexcept {
  try {
    work();
    return RESTRIDE_OK;
  } catch (...) {
    return report_failure(function);
  }
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw argument_error{fmt::format("{} is null", name)};
  return *pointer;
}

template <class T>
std::span<const T> list_of(const T* first, std::size_t count, std::string_view name) {
  if (count > PTRDIFF_MAX / sizeof(T)) {
    throw argument_error{fmt::format("{} cannot have {} entries", name, count)};
  }
  return {count == 0 ? first : &required(first, name), count};
}

/// A list in an option struct, whose count is easily left at its default.
template <class T>
std::vector<T> option_list(const T* first, std::size_t count, std::string_view name) {
  if (first != nullptr && count == 0) {
    throw argument_error{fmt::format("{} is given, but its count is 0", name)};
  }
  const std::span<const T> values = list_of(first, count, name);
  return {values.begin(), values.end()};
}

dims dims_of(const std::int64_t* values, std::int64_t count, std::string_view name);

/// The meaning of a constant. They count up from `first`.
template <class T, std::size_t N>
T choice(std::int32_t constant, std::string_view name, const T (&meanings)[N],
         std::int64_t first = 0) {
  if (constant < first || constant >= first + static_cast<std::int64_t>(N)) {
    throw argument_error{fmt::format("{} is {}, which is none of its constants", name, constant)};
  }
  return meanings[constant - first];
}

/// The caller's struct, which starts with its size. A field that is added to one must leave its
/// earlier sizes valid here.
template <class Sized>
Sized& sized(Sized* given, std::string_view name, std::size_t first_size = sizeof(Sized)) {
  const std::size_t size = required(given, name).size;
  constexpr std::size_t largest = 4096;  // Beyond this it was never set.
  if ((size < sizeof(Sized) && size != first_size) || size > largest) {
    throw argument_error{fmt::format("{}->size is {}, but must be the struct's size, {}", name,
                                     size, sizeof(Sized))};
  }
  return *given;
}

/// Null gives the defaults. The longer struct of a later header will do, if it sets nothing new.
/// `first_size` is that of a struct which has grown since its first release.
template <class Options>
Options options_of(const Options* given, std::string_view name,
                   std::size_t first_size = sizeof(Options)) {
  if (given == nullptr) return {};
  const std::span bytes{reinterpret_cast<const char*>(given), sized(given, name, first_size).size};
  const std::size_t known = std::min(bytes.size(), sizeof(Options));
  if (std::ranges::any_of(bytes.subspan(known), [](char byte) { return byte != 0; })) {
    throw unsupported_error{fmt::format("{} sets a field that this version does not have", name)};
  }
  Options fields{};
  std::copy_n(bytes.data(), known, reinterpret_cast<char*>(&fields));
  return fields;
}

}  // namespace restride::detail::c
