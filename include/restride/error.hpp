#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {

/// Base of every exception that restride throws. The message starts with the operation's name.
///
/// Each function names those that its arguments can cause, or its class or header does. Besides,
/// any that uses a device throws `device_error` if that fails, `unsupported_error` if it or a graph
/// capture cannot do the work, and `memory_error` if memory runs out.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  /// `advice` ends the message, in brackets.
  error(const std::string& cause, const std::string& advice)
      : runtime_error{cause + " (" + advice + ")"}, advice_size_{advice.size() + 3} {}

  /// The end of `what()` that says which option would help, if any would. It quotes no input, and
  /// each option's name is in backticks, so that a program can put its own names in their place.
  [[nodiscard]] std::string_view advice() const noexcept {
    const std::string_view message = what();
    return {message.end() - advice_size_, message.end()};
  }

 private:
  std::size_t advice_size_ = 0;
};

/// An argument is malformed, or the arguments do not fit each other.
class argument_error : public error {
 public:
  using error::error;
};

/// Shapes differ, an axis is repeated, a size overflows, or a reshape would need a copy.
class shape_error : public argument_error {
 public:
  using argument_error::argument_error;
};

/// An axis, an index or a slice lies outside the view.
class range_error : public argument_error {
 public:
  using argument_error::argument_error;
};

/// An element type is unknown, or the conversion asked for does not exist.
class type_error : public argument_error {
 public:
  using argument_error::argument_error;
};

/// A destination overlaps itself, or overlaps the source of a plan.
class overlap_error : public argument_error {
 public:
  using argument_error::argument_error;
};

/// A device is absent, is not the one that the call needs, or reported a failure.
class device_error : public error {
 public:
  using error::error;
};

/// The device, or the state that its stream is in, cannot do what the request needs.
class unsupported_error : public device_error {
 public:
  using device_error::device_error;
};

/// An allocation failed.
class memory_error : public error {
 public:
  using error::error;
};

/// A file is missing, damaged, or cannot be written.
class io_error : public error {
 public:
  using error::error;
  io_error(const std::string& message, int number) : error{message}, number_{number} {}

  /// The `errno` of the system call that failed, or else 0.
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  int number_ = 0;
};

}  // namespace RESTRIDE_EXPORT restride
