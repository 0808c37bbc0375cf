#pragma once

// What the command writes for people to read.

#include <iosfwd>
#include <streambuf>
#include <string>
#include <string_view>

#include <restride/array_file.hpp>
#include <restride/error.hpp>

namespace restride::cli {

/// The message, with the command's flags in place of the library's options.
std::string with_flags(const error& problem);
std::string with_flags(const reading_note& note);

/// Passes text on with its control codes spelled out. Names and contents of files may hold codes
/// that a terminal would obey.
class plain_text_buffer final : public std::streambuf {
 public:
  explicit plain_text_buffer(std::ostream& out) : out_{out} {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize count) override;
  int_type overflow(int_type next) override;
  int sync() override;

  std::ostream& out_;
};

}  // namespace restride::cli
