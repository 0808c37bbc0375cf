#include "cli/input.hpp"

#include <ostream>

#include <restride/error.hpp>

#include "cli/combined.hpp"
#include "cli/messages.hpp"

namespace restride::cli {

array_file open_file(const std::string& path, const read_options& format) {
  if (path == "-") {
    throw io_error{
        "read: '-' means standard input, which cannot be read more than once; save it as a file "
        "first"};
  }
  return array_file{path, format};
}

array_reader read_array(const array_file& file, std::ostream& err) {
  const array_reader array = file.reader(file.only_name());
  for (const reading_note& note : array.notes()) err << "restride: " << with_flags(note) << '\n';
  return array;
}

stored_view chosen_elements(const array_reader& array, const input_options& options) {
  stored_view numbers =
      options.packing ? unpacked(array.stored(), *options.packing) : array.stored();
  numbers.elements = apply_slices(numbers.elements, options.slices);
  return numbers;
}

std::int64_t memory_limit(const input_options& options) {
  return options.memory ? *options.memory : free_host_bytes() / 2;
}

}  // namespace restride::cli
