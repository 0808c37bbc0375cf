#include "ops/blocks/block_loop.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <system_error>
#include <thread>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/threads.hpp>

#include "plan/profile/files.hpp"

namespace restride {

std::int64_t parse_memory(std::string_view text) {
  constexpr double least = 1 << 10;
  std::string size{text};
  for (char& c : size) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  double count = 0;
  std::string_view unit{std::from_chars(size.data(), size.data() + size.size(), count).ptr,
                        size.data() + size.size()};
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (const auto power = std::string_view{"kmgt"}.find(unit.empty() ? 'b' : unit.front());
      power != std::string_view::npos) {
    count = std::ldexp(count, 10 * static_cast<int>(power + 1));
    unit.remove_prefix(unit.substr(1) == "i" || unit.substr(1) == "ib" ? 2 : 1);
  }
  if ((unit.empty() || unit == "b") && count >= least && count < 0x1p62) {
    return static_cast<std::int64_t>(count);
  }
  throw argument_error{fmt::format("'{}' is not a size of 1K or more, such as 512M or 2G", text)};
}

namespace detail {
namespace {

/// One more than the cores, since one of them is usually waiting for a disk.
std::int64_t most_block_threads(bool is_thread_safe) {
  return is_thread_safe && cpu_threads() > 1 ? cpu_threads() + 1 : 1;
}

}  // namespace

block_side side_of(const stored_view& array) {
  return {array.elements,
          array.store->is.is_in_memory ? file_tuning::long_memory_run_bytes
                                       : file_tuning::long_file_run_bytes,
          array.store->chunk_of(array.elements)};
}

std::int64_t fewest_blocks(bool is_thread_safe) {
  return is_thread_safe ? file_tuning::fewest_blocks_at_once : 1;
}

block_limits limits_for(std::string_view operation, std::int64_t memory, std::int64_t bytes_each,
                        std::int64_t widest, bool is_thread_safe) {
  using namespace file_tuning;
  bytes_each *= fewest_blocks(is_thread_safe);
  if (memory < bytes_each) {
    throw argument_error{fmt::format("{}: the memory is {} bytes, but a single element needs {}",
                                     operation, memory, bytes_each),
                         "raise `memory`"};
  }
  return {std::min(memory / bytes_each, std::max<std::int64_t>(most_block_bytes / widest, 1)),
          (is_thread_safe ? enough_block_bytes : enough_sliced_block_bytes) / widest};
}

block_loop::block_loop(std::int64_t blocks, std::int64_t held_bytes, bool is_thread_safe,
                       const block_options& how)
    : blocks_{blocks}, how_{how} {
  const std::int64_t fitting =
      std::min(how.memory, file_tuning::most_block_bytes) / std::max<std::int64_t>(held_bytes, 1);
  under_way_.resize(std::min({blocks, most_block_threads(is_thread_safe),
                              std::max(fitting, fewest_blocks(is_thread_safe))}),
                    blocks);
}

void block_loop::run(const std::function<std::int64_t(std::int64_t, buffers&)>& work) {
  if (blocks_ == 0) return;
  const bool fills_the_cores = std::ssize(under_way_) >= cpu_threads();
  const auto take_part = [&](std::size_t thread) {
    std::optional<openmp_team> alone;
    if (fills_the_cores) alone.emplace(1);
    take_blocks(work, thread);
  };
  {
    // They sleep in system calls, which the CPU's shared threads must not.
    std::vector<std::jthread> helpers;
    helpers.reserve(under_way_.size());
    try {
      for (std::size_t thread = 1; thread < under_way_.size(); ++thread)
        helpers.emplace_back(take_part, thread);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do.
    }
    take_part(0);
  }
  if (failure_) std::rethrow_exception(failure_);
}

void block_loop::take_blocks(const std::function<std::int64_t(std::int64_t, buffers&)>& work,
                             std::size_t thread) noexcept {
  buffers own;
  std::unique_lock lock{mutex_};
  try {
    while (next_ < blocks_ && !failure_) {
      const std::int64_t block = under_way_[thread] = next_++;
      lock.unlock();
      interruption_check::run_if_due();
      const std::int64_t bytes = work(block, own);
      own.read.held = own.written.held = nullptr;
      lock.lock();
      if (how_.progress) how_.progress(bytes);
      has_moved_on_.notify_all();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    if (!failure_) failure_ = std::current_exception();
  }
  under_way_[thread] = blocks_;
  has_moved_on_.notify_all();
}

void block_loop::wait_for_turn(std::int64_t block) {
  std::unique_lock lock{mutex_};
  has_moved_on_.wait(lock, [&] { return failure_ || std::ranges::min(under_way_) == block; });
  if (failure_) throw error{"another block has failed"};
}

}  // namespace detail
}  // namespace restride
