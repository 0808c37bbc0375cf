#include "cli/stats_spool.hpp"

#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

#include <restride/error.hpp>

namespace restride::cli {
namespace {

void require(bool has_succeeded) {
  if (has_succeeded) return;
  throw io_error{"stats: the results cannot be kept in a temporary file: " +
                 std::generic_category().message(errno)};
}

}  // namespace

void stats_spool::append(statistics next) {
  if (last_) {
    if (!earlier_) earlier_.reset(std::tmpfile());
    const std::vector<std::byte> state = last_->state();
    const std::size_t size = state.size();
    require(earlier_ && std::fwrite(&size, sizeof size, 1, earlier_.get()) == 1 &&
            std::fwrite(state.data(), size, 1, earlier_.get()) == 1 &&
            std::fflush(earlier_.get()) == 0);
  }
  last_ = std::move(next);
}

void stats_spool::rewind() {
  require(!earlier_ || std::fseek(earlier_.get(), 0, SEEK_SET) == 0);
  is_at_end_ = false;
}

std::optional<statistics> stats_spool::read() {
  if (is_at_end_) return {};
  if (std::size_t size = 0; earlier_ && std::fread(&size, sizeof size, 1, earlier_.get()) == 1) {
    std::vector<std::byte> state(size);
    require(std::fread(state.data(), size, 1, earlier_.get()) == 1);
    return statistics::from_state(state);
  }
  require(!earlier_ || std::ferror(earlier_.get()) == 0);
  is_at_end_ = true;
  return last_;
}

}  // namespace restride::cli
