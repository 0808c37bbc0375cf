#include "cli/input.hpp"

#include <cstddef>
#include <future>
#include <ostream>

#include <restride/array.hpp>

#include "cli/blocks.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"

namespace restride::cli {

array_reader open_input(const std::string& path, const read_options& format, std::ostream& err) {
  if (path == "-") {
    throw io_error{
        "read: '-' means standard input, which cannot be read more than once; save it as a file "
        "first"};
  }
  const array_reader file{path, format};
  for (const reading_note& note : file.notes()) err << "restride: " << with_flags(note) << '\n';
  return file;
}

std::int64_t memory_limit(const input_options& options) {
  return options.memory ? *options.memory : free_host_bytes() / 2;
}

void for_each_block(const array_reader& file, const layout& part, const dims& block,
                    const std::string& label,
                    const std::function<void(const dims&, const any_const_view&)>& work) {
  dims origin = std::vector<std::int64_t>(part.rank(), 0);
  if (part.size() == 0) return work(origin, file.read(part, {}));

  const stream host{device::cpu()};
  any_array buffers[] = {{host, part.dtype(), block, uninitialized},
                         {host, part.dtype(), block, uninitialized}};
  const auto read_into = [&](any_array& buffer, const dims& at) {
    return std::async(std::launch::async, [&file, &buffer, piece = block_at(part, at, block)] {
      return file.read(piece, {static_cast<std::byte*>(buffer.data()),
                               static_cast<std::size_t>(buffer.size_bytes())});
    });
  };
  progress_bar progress{label, part.size() * part.dtype().size()};
  auto reading = read_into(buffers[0], origin);
  for (int turn = 1; reading.valid(); turn = 1 - turn) {
    const any_const_view elements = reading.get();
    const dims current = origin;
    if (next_origin(origin, part.shape(), block)) reading = read_into(buffers[turn], origin);
    work(current, elements);
    progress.advance(elements.size_bytes());
  }
}

}  // namespace restride::cli
