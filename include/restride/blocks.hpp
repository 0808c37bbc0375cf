#pragma once

/// @file
/// Arrays that have no memory of their own, and may be larger than any: a part of a file, or a data
/// set of another library. They are copied and summarised a block at a time.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/stats.hpp>

namespace RESTRIDE_EXPORT restride {

/// Host memory that one thread uses for one block after another.
class block_buffer {
 public:
  /// Dense elements, which last until the next call.
  any_view take(dtype type, const dims& shape);

  std::shared_ptr<void> held;  ///< Whatever else a store must keep for the present block.

 private:
  std::optional<any_array> bytes_;
};

/// Where such an array's elements are. Each `part` is a layout of them that has elements.
class block_store {
 public:
  struct traits {
    bool is_in_memory = false;    ///< Short runs cost little.
    bool is_thread_safe = false;  ///< Otherwise only the calling thread uses it.
    bool is_sequential = false;   ///< It takes only each next run, as a pipe does.
    bool writes_any_block =
        false;  ///< `write` takes dense host memory that is not from `room_for`.
  };

  explicit block_store(traits own) noexcept : is{own} {}
  block_store(const block_store&) = delete;
  block_store& operator=(const block_store&) = delete;
  virtual ~block_store() = default;

  /// The elements, with any strides. By default it throws `argument_error`, as `write` does.
  [[nodiscard]] virtual any_const_view read(const layout& part, block_buffer& buffer) const;
  /// Where to put the elements before `write`. By default they are dense, in the buffer.
  [[nodiscard]] virtual any_view room_for(const layout& part, block_buffer& buffer) const;
  virtual void write(const layout& part, const any_const_view& elements,
                     block_buffer& buffer) const;
  /// The extents of the boxes that are stored as a whole. By default they are all 1.
  [[nodiscard]] virtual dims chunk_of(const layout& part) const;

  const traits is;
};

/// The indices `first`, `first + step` and so on of each axis, `count` of them. Steps are positive.
struct slices {
  dims first;
  dims count;
  dims step;
};

/// A store that can only be sliced. Its layouts are those of a dense row-major array.
class sliceable : public block_store {
 public:
  /// `chunk` is empty, or has an extent for each axis.
  sliceable(traits own, dtype type, const dims& shape, const dims& chunk = {});

  [[nodiscard]] const layout& whole() const noexcept { return whole_; }

  [[nodiscard]] any_const_view read(const layout& part, block_buffer& buffer) const final;
  [[nodiscard]] any_view room_for(const layout& part, block_buffer& buffer) const final;
  void write(const layout& part, const any_const_view& elements, block_buffer& buffer) const final;
  [[nodiscard]] dims chunk_of(const layout& part) const final;

 protected:
  /// In host memory, with the shape `box.count` and any strides.
  [[nodiscard]] virtual any_const_view read_slices(const slices& box,
                                                   block_buffer& buffer) const = 0;
  /// Dense, in host memory. By default it throws `argument_error`.
  [[nodiscard]] virtual any_view room_for_slices(const slices& box, block_buffer& buffer) const;
  /// The elements are in the last room that was made in this buffer.
  virtual void write_slices(const slices& box, block_buffer& buffer) const;

 private:
  void read_into(const layout& part, const any_view& destination) const;
  void write_from(const layout& part, const any_const_view& source) const;

  layout whole_;
  dims chunk_;
};

/// Some elements of a store. Any view or array converts to one, and must outlive it.
struct stored_view {
  stored_view(std::shared_ptr<const block_store> where, const layout& which)
      : store{std::move(where)}, elements{which} {}
  stored_view(const any_const_view& view);
  stored_view(const any_view& view);
  template <std::convertible_to<any_const_view> Array>
  stored_view(const Array& array) : stored_view{static_cast<any_const_view>(array)} {}

  std::shared_ptr<const block_store> store;
  layout elements;
};

struct block_options {
  /// The most bytes to hold at once. Results of statistics come on top.
  std::int64_t memory = std::int64_t{384} << 20;
  /// Is told the bytes of each block of the sources once it is done, by one thread at a time.
  std::function<void(std::int64_t)> progress{};
};

/// "512M", "1.5GiB", "64 kB" or plain bytes, with units that are powers of 1024. Throws
/// `argument_error` for other text, or less than 1K.
[[nodiscard]] std::int64_t parse_memory(std::string_view text);

struct block_copy {
  stored_view source;
  stored_view destination;
  copy_options options{};
};

/// `copy`, for each pair, with errors in the name of `operation`. No destination may overlap
/// another array. Pairs that follow each other with one destination store are done in order, and
/// those of several stores side by side. A GPU's stream does the converting.
///
/// It returns once the stores have been read and written. If one fails, the destinations are left
/// partly written.
void copy_in_blocks(const stream& s, std::span<const block_copy> pairs,
                    const block_options& how = {}, std::string_view operation = "copy");

/// The options of a copy, for the box of these extents from `origin` on.
[[nodiscard]] copy_options options_for_block(copy_options options, const dims& origin,
                                             const dims& extents);

/// Throws as `copy_in_blocks` does for a pair's shapes, types and options.
void check_copy_in_blocks(std::string_view operation, const layout& source,
                          const layout& destination, const copy_options& options);

/// `stats`. The size of the blocks can change the last digits.
[[nodiscard]] statistics stats_in_blocks(const stream& s, const stored_view& source,
                                         const stats_options& options = {},
                                         const block_options& how = {});

/// The same, where the results too must fit `how.memory`. `take` gets them in row-major runs, whose
/// lengths depend only on that and on the extents of the kept axes.
void stats_in_parts(const stream& s, const stored_view& source, const stats_options& options,
                    const block_options& how, const std::function<void(statistics)>& take);

}  // namespace RESTRIDE_EXPORT restride
