// A state is little-endian 64-bit words: a signature, the version, ddof, the rank, the extents, and
// then each result's `moments`.

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/stats.hpp>

#include "kernels/stats/host_moments.hpp"
#include "ops/summary.hpp"
#include "platform/float_mode.hpp"

namespace restride {
namespace {

using detail::kernels::moments;

static_assert(std::endian::native == std::endian::little && sizeof(moments) == 48);

constexpr std::int64_t signature = 0x5354'4154'5353'5289;  // "\x89RSSTATS"
constexpr std::int64_t state_version = 1;

[[noreturn]] void refuse_state(std::string_view cause) {
  throw argument_error{fmt::format("statistics::from_state: {}", cause)};
}

std::int64_t take_word(std::span<const std::byte>& state) {
  std::int64_t word = 0;
  if (state.size() < sizeof word) refuse_state("the state ends within its header");
  std::memcpy(&word, state.data(), sizeof word);
  state = state.subspan(sizeof word);
  return word;
}

const detail::summary& contents(const std::shared_ptr<const detail::summary>& sums) {
  if (!sums) throw argument_error{"statistics: the object has been moved from"};
  return *sums;
}

}  // namespace

statistics detail::stats_access::finish(std::shared_ptr<const summary> sums) {
  const default_float_mode mode;
  statistics out;
  out.shape = sums->shape;
  const std::size_t size = sums->sets.size();
  out.count.resize(size);
  for (auto* field : {&out.mean, &out.var, &out.std, &out.min, &out.max}) field->resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    const kernels::finished values = kernels::finish_moments(sums->sets[i], sums->ddof);
    out.count[i] = sums->sets[i].count;
    out.mean[i] = values.mean;
    out.var[i] = values.var;
    out.std[i] = values.std;
    out.min[i] = values.min;
    out.max[i] = values.max;
  }
  out.summary_ = std::move(sums);
  return out;
}

std::int64_t statistics::ddof() const noexcept {
  return summary_ ? summary_->ddof : 0;
}

statistics statistics::merge(const statistics& other) const {
  const detail::summary& ours = contents(summary_);
  const detail::summary& theirs = contents(other.summary_);
  if (ours.shape != theirs.shape) {
    throw shape_error{fmt::format("merge: the kept axes have shape {} in one and {} in the other",
                                  ours.shape.to_string(), theirs.shape.to_string())};
  }
  if (ours.ddof != theirs.ddof) {
    throw argument_error{
        fmt::format("merge: ddof is {} in one and {} in the other", ours.ddof, theirs.ddof)};
  }
  const detail::default_float_mode mode;
  auto both = std::make_shared<detail::summary>(ours);
  std::ranges::transform(ours.sets, theirs.sets, both->sets.begin(), [](moments a, moments b) {
    if (std::int64_t total = 0; __builtin_add_overflow(a.count, b.count, &total)) {
      throw shape_error{fmt::format("merge: counts of {} and {} overflow", a.count, b.count)};
    }
    return detail::kernels::merge_moments(a, b);
  });
  return detail::stats_access::finish(std::move(both));
}

std::vector<std::byte> statistics::state() const {
  const detail::summary& sums = contents(summary_);
  std::vector<std::int64_t> header{signature, state_version, sums.ddof, sums.shape.size()};
  for (const std::int64_t extent : sums.shape) header.push_back(extent);
  const auto head = std::as_bytes(std::span{header});
  const auto body = std::as_bytes(std::span{sums.sets});
  std::vector<std::byte> bytes(head.size() + body.size());
  std::ranges::copy(body, std::ranges::copy(head, bytes.begin()).out);
  return bytes;
}

statistics statistics::from_state(std::span<const std::byte> state) {
  if (take_word(state) != signature) refuse_state("these bytes are not a state of statistics");
  if (const std::int64_t version = take_word(state); version != state_version) {
    refuse_state(fmt::format("the state is of version {}, and this library reads version {}",
                             version, state_version));
  }
  auto sums = std::make_shared<detail::summary>();
  sums->ddof = take_word(state);
  const std::int64_t rank = take_word(state);
  if (sums->ddof < 0 || rank < 0 || rank > max_rank) {
    refuse_state(fmt::format("the state is damaged: ddof is {} and the rank {}", sums->ddof, rank));
  }
  // Float64 is exact for any size that can match, and does not wrap around.
  double bytes = sizeof(moments);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t extent = take_word(state);
    if (extent < 0) refuse_state(fmt::format("the state is damaged: an extent is {}", extent));
    sums->shape.push_back(extent);
    bytes *= static_cast<double>(extent);
  }
  if (bytes != static_cast<double>(state.size())) {
    refuse_state(fmt::format("shape {} needs {} bytes of sums, and the state has {}",
                             sums->shape.to_string(), bytes, state.size()));
  }
  sums->sets.resize(state.size() / sizeof(moments));
  std::ranges::copy(state, std::as_writable_bytes(std::span{sums->sets}).begin());
  if (std::ranges::any_of(sums->sets, [](const moments& m) { return m.count < 0; })) {
    refuse_state("the state is damaged: a count is negative");
  }
  return detail::stats_access::finish(std::move(sums));
}

}  // namespace restride
