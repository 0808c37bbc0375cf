#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

#include "support/mirror.hpp"
#include "support/numbers.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(four_bit_blocks);

constexpr std::array<float, 8> e2m1_sizes{0, 0.5F, 1, 1.5F, 2, 3, 4, 6};

/// One call, and its rules from the formats' own descriptions.
class four_bit_case {
 public:
  /// With `turns`, the arrays are matrices whose wide side runs across the words.
  four_bit_case(const stream& s, dice& roll, std::int64_t elements, bool turns = false)
      : s_{s},
        kind_{roll.pick({four_bits::float4_e2m1fn, four_bits::float4_e2m1fn, four_bits::int4,
                         four_bits::uint4})},
        widens_{roll.one_in(3)},
        shape_{random_shape(roll, roll.between(1, elements))} {
    if (shape_.empty()) shape_.push_back(3);
    axis_ = roll.one_in(3) ? static_cast<int>(roll.below(shape_.size())) : shape_.size() - 1;
    if (turns) {
      shape_ = {roll.between(1, 3), roll.between(1, 300), roll.between(32, 90)};
      if (roll.one_in(2)) shape_[1] = 32 * roll.between(1, 9);
      axis_ = 1;
    }
    const dtype word =
        roll.pick({dtype::uint8, dtype::uint8, dtype::int32, dtype::uint16, dtype::int64});
    in_word_ = 2 * word.size();
    dims words = shape_;
    words[axis_] = (words[axis_] + in_word_ - 1) / in_word_;
    shape_[axis_] = words[axis_] * in_word_;
    block_ = shape_;
    for (std::int64_t& extent : block_)
      extent = roll.one_in(turns ? 8 : 4) ? roll.pick({-1, 3, 16}) : 1;
    block_[axis_] = roll.pick({32, 16, 128, 48, 8, -1, turns ? 32 : 2, turns ? 64 : 1});
    if (!widens_ && !roll.one_in(4))
      rule_ = static_cast<scale_rule>(roll.below(is_float() ? 4 : 2));
    dtype scales =
        roll.pick({dtype::float32, dtype::float16, dtype::bfloat16, dtype::float8_e4m3fn});
    if (rule_ != scale_rule::absmax && roll.one_in(2)) scales = dtype::float8_e8m0fnu;
    const dtype wide = roll.pick({dtype::bfloat16, dtype::float32, dtype::float16, dtype::float64});
    const dims counts = block_counts(shape_, block_);
    const bool is_dense = turns || roll.one_in(3);
    const auto place = [&](std::optional<mirror>& array, dtype type, const dims& shape,
                           bool is_written) {
      array.emplace(s,
                    is_dense ? layout{type, shape}
                             : random_layout(roll, type, shape,
                                             is_written ? side::destination : side::source),
                    roll.below(99), is_written ? guard : 0);
    };
    place(wide_, wide, shape_, widens_);
    if (turns && roll.one_in(2)) {
      narrow_.emplace(s, layout{word, {words[0], words[2], words[1]}}.permute({0, 2, 1}),
                      roll.below(99), widens_ ? 0 : guard);
    } else {
      place(narrow_, word, words, !widens_);
    }
    place(scales_, scales, counts, rule_.has_value());
    format_ = {kind_, axis_};
    if (roll.one_in(3)) format_.tensor_scale = double{tensor_scale_ = roll.pick({0.37F, 4.0F})};
    if (!is_float() && roll.one_in(2)) {
      place(zeros_, roll.pick({dtype::uint8, dtype::float16}), counts, false);
      overwrite(*zeros_, [](std::int64_t at) { return static_cast<float>(at % 7); });
      format_.zeros = zeros_->view();
    } else if (!is_float() && roll.one_in(2)) {
      format_.zeros = double{zero_ = 5};
    }
    if (!widens_) {
      // Quarters make many ties.
      overwrite(*wide_, [](std::int64_t at) {
        return at % 4099 == 4000 ? NAN
                                 : std::ldexp(static_cast<float>(at * 7919 % 101 - 50) / 4,
                                              static_cast<int>(at / 700 % 9) - 4);
      });
    }
    if (rule_) return;
    // Products with six digits are exact in bfloat16, and large ones saturate float16.
    const std::int64_t kinds = widens_ ? roll.pick({23, 63, 127}) : 23;
    const float step = widens_ ? roll.pick({0.125F, 0.125F, 256.0F}) : 0.125F;
    overwrite(*scales_, [&](std::int64_t at) { return static_cast<float>(at % kinds + 1) * step; });
  }

  testing::AssertionResult is_right() {
    if (rule_) {
      quantize(s_, wide_->view(), narrow_->view(), scales_->view(), block_, *rule_, format_);
      compute_scales();
    } else if (widens_) {
      dequantize(s_, narrow_->view(), wide_->view(), scales_->view(), block_, format_);
    } else {
      quantize_with(s_, wide_->view(), narrow_->view(), scales_->view(), block_, format_);
    }
    const any_view wide = wide_->twin();
    const any_view narrow = narrow_->twin();
    const any_view scales = scales_->twin();
    for_each_element(
        wide.layout(), wide.layout(), [&](const dims& index, std::int64_t, std::int64_t) {
          dims word = index;
          word[axis_] /= in_word_;
          std::byte& pair = at(narrow, word)[index[axis_] % in_word_ / 2];
          const int shift = static_cast<int>(index[axis_] % 2 * 4);
          const float scale = get(scales, owner(index));
          if (widens_) {
            const float value =
                decode(static_cast<int>(pair) >> shift & 15) - zero_of(owner(index));
            const float most = wide.dtype() == dtype::float16 ? 65504 : INFINITY;
            return store(wide.dtype(), std::clamp(value * (scale * tensor_scale_), -most, most),
                         at(wide, index));
          }
          const float x = get(wide, index);
          // NVFP4 multiplies.
          const float quotient = is_float() && scales.dtype() == dtype::float8_e4m3fn
                                     ? x * (1 / tensor_scale_ / scale)
                                     : x / (scale * tensor_scale_);
          const int code =
              encode(std::isnan(quotient) || x == 0 ? 0 : quotient, zero_of(owner(index)));
          pair = (pair & ~std::byte(15 << shift)) | std::byte(code << shift);
        });
    testing::AssertionResult result = scales_->agrees(true);
    if (result) result = widens_ ? wide_->agrees(true) : narrow_->agrees();
    return result << "\nkind " << static_cast<int>(kind_) << ", rule "
                  << (rule_     ? static_cast<int>(*rule_)
                      : widens_ ? -2
                                : -1)
                  << ", " << wide.dtype() << shape_ << wide.strides() << ", " << narrow.dtype()
                  << narrow.strides() << " along " << axis_ << ", blocks " << block_ << ", "
                  << scales.dtype() << " x " << tensor_scale_ << ", zeros "
                  << format_.zeros.index();
  }

 private:
  [[nodiscard]] bool is_float() const { return kind_ == four_bits::float4_e2m1fn; }
  [[nodiscard]] float lowest() const { return is_float() ? -6 : kind_ == four_bits::int4 ? -8 : 0; }
  [[nodiscard]] float highest() const { return is_float() ? 6 : lowest() + 15; }
  static std::byte* at(const any_view& array, const dims& index) {
    auto* place = static_cast<std::byte*>(array.data());
    for (int i = 0; i < index.size(); ++i) place += index[i] * array.stride(i);
    return place;
  }
  static float get(const any_view& array, const dims& index) {
    return static_cast<float>(load(array.dtype(), at(array, index)));
  }
  [[nodiscard]] dims owner(dims index) const {
    for (int i = 0; i < index.size(); ++i) index[i] = block_[i] < 0 ? 0 : index[i] / block_[i];
    return index;
  }
  float zero_of(const dims& block) { return zeros_ ? get(zeros_->twin(), block) : zero_; }

  void overwrite(mirror& array, const std::function<float(std::int64_t)>& value) const {
    const any_view host = array.twin();
    for_each_element(
        host.layout(), host.layout(), [&](const dims& index, std::int64_t offset, std::int64_t) {
          store(host.dtype(), value(std::abs(offset) / host.dtype().size()), at(host, index));
        });
    const auto [begin, end] = host.layout().footprint();
    const layout whole{dtype::uint8, {end - begin}, {1}, begin};
    copy(s_, host.as_strided(whole), array.view().as_strided(whole));
  }

  [[nodiscard]] float decode(int code) const {
    if (is_float()) return code < 8 ? e2m1_sizes.at(code) : -e2m1_sizes.at(code - 8);
    return static_cast<float>(kind_ == four_bits::int4 && code > 7 ? code - 16 : code);
  }
  [[nodiscard]] int encode(float x, float zero) const {
    if (!is_float())
      return static_cast<int>(std::clamp(std::nearbyint(x) + zero, lowest(), highest())) & 15;
    int code = 0;
    for (; code < 7; ++code) {
      const float middle = (e2m1_sizes.at(code) + e2m1_sizes.at(code + 1)) / 2;
      if (std::abs(x) < middle || (std::abs(x) == middle && code % 2 == 0)) break;
    }
    return x < 0 ? code + 8 : code;
  }

  [[nodiscard]] float scale_of(float most, float zero, dtype type) const {
    const float room =
        zero == lowest() ? highest() - zero : std::min(highest() - zero, zero - lowest());
    double scale = most / room / tensor_scale_;
    if (rule_ == scale_rule::power_of_two) scale = std::exp2(std::ceil(std::log2(scale)));
    if (rule_ >= scale_rule::ocp) {
      const double size = most / tensor_scale_;
      const double power = std::exp2(std::floor(std::log2(size)));
      scale = power / (rule_ == scale_rule::even && size >= 1.75 * power ? 2 : 4);
    }
    const double least = type == dtype::float16                      ? 0x1p-24
                         : type == dtype::float8_e4m3fn              ? 0x1p-6
                         : is_float() && rule_ != scale_rule::absmax ? 0x1p-127
                                                                     : 0x1p-126;
    const double largest = type != dtype::float8_e4m3fn  ? INFINITY
                           : rule_ == scale_rule::absmax ? 448
                                                         : 256;
    return static_cast<float>(std::clamp(scale, least, largest));
  }

  void compute_scales() {
    const any_view wide = wide_->twin();
    const any_view scales = scales_->twin();
    std::map<std::byte*, float> maxima;
    for_each_element(
        wide.layout(), wide.layout(), [&](const dims& index, std::int64_t, std::int64_t) {
          float& most = maxima[at(scales, owner(index))];
          most =
              std::isnan(get(wide, index)) ? INFINITY : std::max(most, std::abs(get(wide, index)));
        });
    for_each_element(
        scales.layout(), scales.layout(), [&](const dims& index, std::int64_t, std::int64_t) {
          const float most = maxima[at(scales, index)];
          store(scales.dtype(),
                std::isinf(most) ? NAN : scale_of(most, zero_of(index), scales.dtype()),
                at(scales, index));
        });
  }

  const stream& s_;
  four_bits kind_;
  bool widens_;
  dims shape_;
  dims block_;
  int axis_ = 0;
  std::int64_t in_word_ = 0;
  std::optional<scale_rule> rule_;
  float tensor_scale_ = 1;
  float zero_ = 0;
  block_format format_;
  std::optional<mirror> wide_;
  std::optional<mirror> narrow_;
  std::optional<mirror> scales_;
  std::optional<mirror> zeros_;
};

TEST_P(four_bit_blocks, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) { return four_bit_case{s, roll, 3'000}.is_right(); }));
}

TEST_P(four_bit_blocks, transposed_cases_match_the_reference) {
  EXPECT_TRUE(for_all(200, [&](dice& roll) { return four_bit_case{s, roll, 1, true}.is_right(); }));
}

TEST_P(four_bit_blocks, large_random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(8, [&](dice& roll) { return four_bit_case{s, roll, 200'000}.is_right(); }));
}

}  // namespace
}  // namespace restride::test
