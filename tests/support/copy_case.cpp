#include "support/copy_case.hpp"

#include <ostream>

#include <restride/error.hpp>

#include "support/test_data.hpp"

namespace restride::test {
namespace {

// A multiple of every alignment that a kernel looks for, so the guard does not change the case.
constexpr std::int64_t guard_bytes = 512;

void print_side(std::ostream& out, const layout& elements, std::int64_t size, placement where) {
  out << elements.dtype() << " strides " << elements.strides() << " at byte " << elements.offset()
      << " of " << size;
  if (where != placement::device) out << (where == placement::pinned ? " (pinned)" : " (pageable)");
}

void print_values(std::ostream& out, const char* name, const std::vector<double>& values) {
  if (values.empty()) return;
  out << ", " << name << ' ' << values.front();
  if (values.size() > 1) out << " and " << values.size() - 1 << " more";
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const copy_case& c) {
  out << "shape " << c.source.shape() << " from ";
  print_side(out, c.source, c.source_bytes, c.source_in);
  out << " to ";
  print_side(out, c.destination, c.destination_bytes, c.destination_in);
  print_values(out, "scale", c.options.scale);
  print_values(out, "bias", c.options.bias);
  if (c.options.channel_axis) out << ", channel axis " << *c.options.channel_axis;
  if (c.options.rounding == rounding::zero) out << ", truncating";
  return out << ", data seed " << c.data_seed;
}

testing::AssertionResult check_copy(const stream& s, const copy_case& c, const copy_function& run) {
  bytes source = random_bytes(c.source_bytes, c.data_seed);
  if (converts(c.source.dtype(), c.destination.dtype(), c.options)) {
    fill_with_numbers(source, c.source, c.data_seed);
  }
  return check_copy_of(source, s, c, run);
}

testing::AssertionResult check_copy_of(const bytes& source, const stream& s, const copy_case& c,
                                       const copy_function& run) {
  const layout guarded = shifted(c.destination, guard_bytes);
  bytes expected = random_bytes(c.destination_bytes + 2 * guard_bytes, ~c.data_seed);
  try {
    buffer from{s, source, c.source_in};
    buffer to{s, expected, c.destination_in};
    run(s, from.view(c.source), to.view(guarded), c.options);
    bytes actual = to.download();

    reference_copy(host_view(source.data(), c.source), host_view(expected.data(), guarded),
                   c.options);
    auto result = same_contents(expected, std::move(actual), guarded,
                                converts(c.source.dtype(), c.destination.dtype(), c.options));
    if (!result) result << "\n  on " << s.device() << ": " << c;
    return result;
  } catch (const error& failure) {
    return testing::AssertionFailure() << failure.what() << "\n  on " << s.device() << ": " << c;
  }
}

}  // namespace restride::test
