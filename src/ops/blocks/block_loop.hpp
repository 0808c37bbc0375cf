#pragma once

// The one loop over blocks. Each thread takes a block all the way from its source to its
// destination, so one reads while another converts and a third writes.

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <string_view>

#include <restride/blocks.hpp>

#include "plan/blocks/block_grid.hpp"

namespace restride::detail {

block_side side_of(const stored_view& array);

/// How many blocks should fit in memory at once.
std::int64_t fewest_blocks(bool is_thread_safe);

/// For blocks whose elements each need `bytes_each` of `memory`, and have up to `widest` bytes.
/// Throws `argument_error` if not one fits.
block_limits limits_for(std::string_view operation, std::int64_t memory, std::int64_t bytes_each,
                        std::int64_t widest, bool is_thread_safe);

class RESTRIDE_EXPORT block_loop {
 public:
  struct buffers {
    block_buffer read;
    block_buffer written;
  };

  /// `held_bytes` is the most that a block needs.
  block_loop(std::int64_t blocks, std::int64_t held_bytes, bool is_thread_safe,
             const block_options& how);

  /// Starts the blocks in the order of their numbers, and waits. `work` gives the bytes of its
  /// source.
  void run(const std::function<std::int64_t(std::int64_t, buffers&)>& work);
  /// Waits until all the blocks before this one have finished.
  void wait_for_turn(std::int64_t block);

 private:
  void take_blocks(const std::function<std::int64_t(std::int64_t, buffers&)>& work,
                   std::size_t thread) noexcept;

  std::int64_t blocks_;
  const block_options& how_;
  std::mutex mutex_;
  std::condition_variable has_moved_on_;
  std::int64_t next_ = 0;
  std::vector<std::int64_t> under_way_;  ///< Each thread's block.
  std::exception_ptr failure_;
};

}  // namespace restride::detail
