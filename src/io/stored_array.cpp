#include "stored_array.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

#include <fmt/core.h>
#include <restride/copy.hpp>
#include <restride/error.hpp>
#include <restride/threads.hpp>

namespace restride::detail::io {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written unswapped");

/// A gap up to a page is read and thrown away, which costs less than another system call.
constexpr std::int64_t widest_gap_read = 4096;
/// What is read with its gaps passes through a window that stays in the cache.
constexpr std::int64_t window_bytes = 256 << 10;

template <class Word, class Swap>
void swap_each(std::byte* bytes, std::int64_t count, Swap swap) {
  for (std::byte* at = bytes; at < bytes + count; at += sizeof(Word)) {
    Word word;
    std::memcpy(&word, at, sizeof word);
    word = swap(word);
    std::memcpy(at, &word, sizeof word);
  }
}

/// Reverses the bytes of each number. A complex element is two numbers.
void swap_bytes(dtype type, std::byte* bytes, std::int64_t count) {
  const std::int64_t width = type.size() / (type.is_complex() ? 2 : 1);
  if (width == 2)
    swap_each<std::uint16_t>(bytes, count, [](auto x) { return __builtin_bswap16(x); });
  if (width == 4)
    swap_each<std::uint32_t>(bytes, count, [](auto x) { return __builtin_bswap32(x); });
  if (width == 8)
    swap_each<std::uint64_t>(bytes, count, [](auto x) { return __builtin_bswap64(x); });
}

std::int64_t span_of(const layout& elements) {
  return elements.footprint().end - elements.footprint().begin;
}

/// Reads layouts whose strides are positive and descending, one after another into a buffer.
class gatherer {
 public:
  gatherer(const stored_array& stored, std::byte* buffer) : stored_{stored}, next_{buffer} {}

  void read(const layout& part) {
    const std::int64_t bytes = part.size() * part.dtype().size();
    if (part.is_dense()) return read_run(part.offset(), bytes);

    const std::int64_t extent = part.extent(0);
    const std::int64_t stride = part.stride(0);
    const layout first = part.select(0, 0);
    const std::int64_t row = span_of(first);
    if (stride - row > widest_gap_read || row > window_bytes) {
      for (std::int64_t i = 0; i < extent; ++i) read(part.select(0, i));
      return;
    }
    const std::int64_t rows = 1 + (window_bytes - row) / std::max<std::int64_t>(stride, 1);
    for (std::int64_t i = 0; i < extent; i += rows) {
      read_with_gaps(part.slice(0, i, std::min(i + rows, extent)));
    }
  }

 private:
  void read_run(std::int64_t offset, std::int64_t bytes) {
    stored_.bytes->read(stored_.offset + offset, next_, bytes);
    next_ += bytes;
  }

  void read_with_gaps(const layout& part) {
    window_.resize(span_of(part));
    stored_.bytes->read(stored_.offset + part.offset(), window_.data(), std::ssize(window_));
    copy(host_, host_view(window_.data(), layout{part.dtype(), part.shape(), part.strides()}),
         host_view(next_, layout{part.dtype(), part.shape()}));
    next_ += part.size() * part.dtype().size();
  }

  const stored_array& stored_;
  std::byte* next_;
  stream host_{device::cpu()};
  std::vector<std::byte> window_;
};

class reading_store final : public block_store {
 public:
  explicit reading_store(std::shared_ptr<const stored_array> stored)
      : block_store{{.is_thread_safe = true}}, stored_{std::move(stored)} {}

  [[nodiscard]] any_const_view read(const layout& part, block_buffer& buffer) const override {
    auto* const bytes = static_cast<std::byte*>(buffer.take(part.dtype(), part.shape()).data());
    return host_view(bytes, read_part(*stored_, part, bytes));
  }

 private:
  std::shared_ptr<const stored_array> stored_;
};

}  // namespace

dtype choose_type(const byte_source& file, dtype stored, std::optional<dtype> wanted) {
  if (!wanted) {
    if (stored != dtype::opaque(2)) return stored;
    throw type_error{file.subject() +
                         " holds 2-byte elements of no stated type (V2), which is how bfloat16 is "
                         "saved",
                     "name their type, as with `dtype` bfloat16"};
  }
  if (stored == *wanted || (stored.is_opaque() && stored.size() == wanted->size())) return *wanted;
  throw type_error{
      fmt::format("{} holds {}, not {}", file.subject(), stored.name(), wanted->name())};
}

std::shared_ptr<spool> unpack(const stored_array& stored) {
  const dtype type = stored.elements.dtype();
  const std::int64_t bytes = stored.elements.size() * type.size();
  const auto unpacked = std::make_shared<spool>(stored.bytes->subject());
  if (stored.verify) stored.verify();
  std::string piece;
  for (std::int64_t at = 0; at < bytes; at += window_bytes) {
    interruption_check::run_if_due();
    piece.resize(std::min(window_bytes, bytes - at));
    stored.bytes->read(stored.offset + at, piece.data(), std::ssize(piece));
    if (stored.big_endian)
      swap_bytes(type, reinterpret_cast<std::byte*>(piece.data()), std::ssize(piece));
    unpacked->append(piece);
  }
  stored.bytes->require_unchanged();
  return unpacked;
}

stored_array made_ready(stored_array stored) {
  if (stored.is_packed) {
    stored.bytes = unpack(stored);
    stored.offset = 0;
    stored.big_endian = stored.is_packed = false;
  } else if (stored.verify) {
    stored.verify();
  }
  stored.verify = nullptr;
  return stored;
}

stored_view as_stored_view(std::shared_ptr<const stored_array> stored) {
  const layout elements = stored->elements;
  return {std::make_shared<reading_store>(std::move(stored)), elements};
}

std::optional<std::int64_t> dense_bytes(dtype type, const dims& shape) {
  std::int64_t bytes = type.size();
  bool empty = false;
  for (const auto extent : shape) {
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      return std::nullopt;
    }
  }
  return empty ? 0 : bytes;
}

layout read_part(const stored_array& stored, const layout& part, std::byte* buffer) {
  if (part.size() == 0) return {part.dtype(), part.shape()};
  std::vector<int> order(part.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int axis) { return -std::abs(part.stride(axis)); });
  std::vector<int> inverse(order.size());
  for (int place = 0; place < part.rank(); ++place) inverse[order[place]] = place;

  layout in_file = part.permute(order);
  layout in_buffer{part.dtype(), in_file.shape()};
  for (int axis = 0; axis < part.rank(); ++axis) {
    if (in_file.stride(axis) >= 0) continue;
    in_file = in_file.flip(axis);
    in_buffer = in_buffer.flip(axis);
  }
  for (int axis = part.rank() - 1; axis >= 0; --axis) {
    if (in_file.extent(axis) == 1) in_file = in_file.select(axis, 0);
  }
  gatherer{stored, buffer}.read(in_file);
  stored.bytes->require_unchanged();
  if (stored.big_endian) swap_bytes(part.dtype(), buffer, part.size() * part.dtype().size());
  return in_buffer.permute(inverse);
}

}  // namespace restride::detail::io
