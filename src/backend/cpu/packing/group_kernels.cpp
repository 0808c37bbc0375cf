// Each row of the table of formats becomes a loop with its numbers built in. Highway includes this
// file once for each target.

#include "backend/cpu/packing/group_kernels.hpp"

#include <algorithm>
#include <utility>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/simd_targets.hpp"
#include "plan/packing/sample_formats.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/packing/group_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/vector_access-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using u32 = std::uint32_t;

template <std::size_t Format>
struct group_mover {
  static constexpr format_row row = format_rows[Format];
  static constexpr int samples = row.samples();
  using word = std::conditional_t<(row.bits > 16), u32,
                                  std::conditional_t<(row.bits > 8), std::uint16_t, std::uint8_t>>;
  using sample = std::conditional_t<row.is_signed, std::make_signed_t<word>, word>;
  static constexpr int spare_bits = row.is_signed ? 8 * sizeof(word) - row.bits : 0;

  static void unpack_singly(const std::uint8_t* bytes, sample* __restrict result,
                            std::int64_t groups) {
    for (; groups > 0; --groups, bytes += row.group_bytes, result += samples) {
#pragma GCC unroll 8
      for (int s = 0; s < samples; ++s) {
        const sample_place place = row.places[s];
        u32 taken = 0;
#pragma GCC unroll 3
        for (int i = 0; i < 3; ++i)
          taken |= place.bytes[i] == no_byte ? 0 : u32{bytes[place.bytes[i]]} << 8 * i;
        const u32 bits = (taken >> place.shifts[0] & place.masks[0]) |
                         (taken >> place.shifts[1] & place.masks[1]);
        result[s] = static_cast<sample>(static_cast<sample>(bits << spare_bits) >> spare_bits);
      }
    }
  }

#if HWY_TARGET != HWY_SCALAR
  static constexpr int block_samples = window_bytes / sizeof(word);
  static constexpr int block_groups = block_samples / samples;

  /// For a 16-byte block of results. A product moves each field to the top of its lane, from where
  /// one shift serves all the lanes.
  struct block_tables {
    std::array<std::uint8_t, window_bytes> picks{};
    std::array<std::array<word, block_samples>, 2> raisers{};
    std::array<int, 2> shifts{};
  };
  static constexpr block_tables tables = [] {
    block_tables made;
    for (int s = 0; s < samples; ++s) {
      for (int field = 0; field < 2; ++field)
        made.shifts[field] = std::max<int>(made.shifts[field], row.places[s].shifts[field]);
    }
    for (int lane = 0; lane < block_samples; ++lane) {
      const sample_place place = row.places[lane % samples];
      for (std::size_t i = 0; i < sizeof(word); ++i) {
        const int byte = i < 3 ? place.bytes[i] : no_byte;
        made.picks[lane * sizeof(word) + i] =
            byte == no_byte ? 0x80 : lane / samples * row.group_bytes + byte;
      }
      for (int field = 0; field < 2; ++field)
        made.raisers[field][lane] = 1U << (made.shifts[field] - place.shifts[field]);
    }
    return made;
  }();

  /// Gives the groups that it has done. It leaves those whose window would pass the end.
  static std::int64_t unpack_vectors(const std::byte* source, std::byte* result,
                                     std::int64_t groups, std::int64_t ahead) {
    const hn::ScalableTag<word> d;
    const hn::ScalableTag<std::uint8_t> bytes;
    const hn::RebindToSigned<decltype(d)> with_signs;
    constexpr std::int64_t step = blocks_in<decltype(d)> * block_groups;
    const auto picks = hn::LoadDup128(bytes, tables.picks.data());
    std::int64_t done = 0;
    for (; (groups - done - step) * row.group_bytes >= window_bytes; done += step) {
      prefetch(source + done * row.group_bytes, ahead);
      const auto taken =
          hn::BitCast(d, hn::TableLookupBytesOr0(load_blocks(bytes, source + done * row.group_bytes,
                                                             block_groups * row.group_bytes),
                                                 picks));
      const auto field = [&]<int Which>(std::integral_constant<int, Which>) HWY_ATTR {
        constexpr auto mask = static_cast<word>(row.places[0].masks[Which]);
        if constexpr (mask == 0) {
          return hn::Zero(d);
        } else if constexpr (sizeof(word) == 1) {
          alignas(window_bytes) static constexpr auto lane_bits = [] {
            std::array<word, block_samples> all{};
            for (int lane = 0; lane < block_samples; ++lane)
              all[lane] = 1U << row.places[lane % samples].shifts[0];
            return all;
          }();
          return hn::Min(hn::And(taken, hn::LoadDup128(d, lane_bits.data())), hn::Set(d, 1));
        } else {
          const auto raised = samples == 1
                                  ? taken
                                  : hn::Mul(taken, hn::LoadDup128(d, tables.raisers[Which].data()));
          return hn::And(hn::ShiftRight<tables.shifts[Which]>(raised), hn::Set(d, mask));
        }
      };
      const auto bits =
          hn::Or(field(std::integral_constant<int, 0>{}), field(std::integral_constant<int, 1>{}));
      store(hn::ShiftRight<spare_bits>(hn::BitCast(with_signs, hn::ShiftLeft<spare_bits>(bits))),
            result + done * samples * sizeof(word));
    }
    return done;
  }
#else
  static std::int64_t unpack_vectors(const std::byte* /*source*/, std::byte* /*result*/,
                                     std::int64_t /*groups*/, std::int64_t /*ahead*/) {
    return 0;
  }
#endif

  static void unpack(const std::byte* source, std::byte* result, std::int64_t groups,
                     std::int64_t ahead) {
    const std::int64_t done = unpack_vectors(source, result, groups, ahead);
    unpack_singly(reinterpret_cast<const std::uint8_t*>(source) + done * row.group_bytes,
                  reinterpret_cast<sample*>(result) + done * samples, groups - done);
  }

  static void pack(const std::byte* source, std::byte* __restrict result, std::int64_t groups,
                   std::int64_t /*ahead*/) {
    const auto* numbers = reinterpret_cast<const sample*>(source);
    for (; groups > 0; --groups, numbers += samples, result += row.group_bytes) {
      std::array<std::uint8_t, row.group_bytes> bytes{};
#pragma GCC unroll 8
      for (int s = 0; s < samples; ++s) {
        const sample_place place = row.places[s];
        const auto bits = static_cast<word>(
            std::min(std::max(numbers[s], sample{row.lowest()}), sample{row.highest()}));
        const auto placed = static_cast<word>((bits & place.masks[0]) << place.shifts[0] |
                                              (bits & place.masks[1]) << place.shifts[1]);
#pragma GCC unroll 3
        for (int i = 0; i < 3; ++i) {
          if (place.bytes[i] != no_byte)
            bytes[place.bytes[i]] |= static_cast<std::uint8_t>(u32{placed} >> 8 * i);
        }
      }
#pragma GCC unroll 5
      for (int i = 0; i < row.group_bytes; ++i) result[i] = std::byte{bytes[i]};
    }
  }
};

template <std::size_t... Formats>
constexpr auto list_group_kernels(std::index_sequence<Formats...> /*all*/) {
  return std::array{
      std::array<group_kernel, 2>{group_mover<Formats>::unpack, group_mover<Formats>::pack}...};
}

group_kernel target_group_kernel(sample_format format, bool packs) {
  static constexpr auto all = list_group_kernels(std::make_index_sequence<format_rows.size()>{});
  return all.at(static_cast<std::size_t>(format))[packs ? 1 : 0];
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_group_kernel);

group_kernel best_group_kernel(sample_format format, bool packs) {
  return HWY_DYNAMIC_DISPATCH(target_group_kernel)(format, packs);
}

}  // namespace restride::detail::cpu
#endif
