#pragma once

// What `copy` and its relatives share: their keywords, parsed once, and the choice between doing
// the work and handing it to an operator of restride.torch.

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include <restride/copy.hpp>
#include <restride/detail/late_values.hpp>
#include <restride/detail/rehearsal.hpp>

#include "arguments.hpp"
#include "ordering.hpp"
#include "tracing.hpp"

/// The keywords that make a `result_request` after `out`, their parameters, and the request.
#define RESTRIDE_RESULT_KEYWORDS                                                           \
  nb::arg("dtype") = nb::none(), nb::arg("device") = nb::none(), RESTRIDE_OPTION_KEYWORDS, \
  RESTRIDE_QUEUEING_KEYWORDS
#define RESTRIDE_RESULT_PARAMETERS                                               \
  nb::handle out, nb::handle type, nb::handle where, RESTRIDE_OPTION_PARAMETERS, \
      nb::handle stream, bool non_blocking
#define RESTRIDE_REQUEST(operation, broadcasts)                                                   \
  to_request(operation, broadcasts, out, type, where, scale, bias, mean, deviation, channel_axis, \
             rounding, stream, non_blocking)
#define RESTRIDE_RESULT_REQUEST(operation) RESTRIDE_REQUEST(operation, false)
/// For an operation that takes a calibration.
#define RESTRIDE_CALIBRATED_REQUEST(operation) RESTRIDE_REQUEST(operation, true)

namespace restride::python {

inline constexpr std::array late_names{"scale", "bias", "mean", "std"};

/// A scale, a bias, a mean and a deviation, of which some are late or broadcast.
struct late_arguments {
  std::array<late_numbers, detail::late_values::count> numbers;
  std::array<nb::handle, detail::late_values::count> broadcast{};  ///< The caller's arrays.
  detail::late_values values{};
  std::vector<operand> arrays{};  ///< Those that the work reads.
};

struct result_request {
  std::string_view operation;
  nb::handle out;
  nb::handle type = Py_None;
  nb::handle where = Py_None;
  copy_options options{};
  queueing how{};
  /// The keywords of `out` and `type`.
  std::string_view out_name = "out";
  std::string_view type_name = "dtype";
  std::shared_ptr<late_arguments> late{};  ///< Null if there are none.
  stand_ins* rehearsal = nullptr;          ///< Null in a real call.
  bool takes_sliced = false;               ///< Whether the call goes through such arrays in blocks.

  /// The caller's array, or in a rehearsal a tensor's stand-in.
  [[nodiscard]] operand take(std::string_view name, nb::handle array) const;
  [[nodiscard]] operand take_out() const;

  /// What `direct` returns. If `arrays` are followed, `direct` is only rehearsed, which raises the
  /// errors of a real call. An operator then gets them, with the parsed arguments that `own` lists.
  template <class Direct, class Own>
  nb::object run(const Direct& direct, nb::handle arrays, const Own& own) {
    const bool is_asked = how.stream.is_none() && leads_with_tensor(arrays);
    const follower by = is_asked ? follower_of_tensors(arrays, out) : follower::none;
    how.is_untraced = is_asked && by == follower::none;
    return by == follower::none ? run(direct) : by_operator(by, std::ref(direct), arrays, own());
  }
  /// For a call that has no operator.
  template <class Direct>
  nb::object run(const Direct& direct) {
    take_late_arrays();
    return direct();
  }
  /// Completes `options`.
  void take_late_arrays();

  /// Queues `work`, or in a rehearsal only runs its checks. The first use is written.
  template <class Work>
  void submit(std::span<const use> uses, const Work& work) const {
    if (rehearsal != nullptr) {
      const stream s = rehearsal_stream(uses);
      const detail::rehearsal only_checks;
      return work(s);
    }
    const std::vector<use> all = with_late_arrays(uses);
    submission{operation, all.empty() ? uses : std::span{all}, how}.run(work);
  }

 private:
  static stream rehearsal_stream(std::span<const use> uses);
  /// Empty if there are none.
  [[nodiscard]] std::vector<use> with_late_arrays(std::span<const use> uses) const;
  void take_calibration();
  nb::object by_operator(follower by, const std::function<nb::object()>& direct, nb::handle arrays,
                         const nb::tuple& own);
};

result_request to_request(std::string_view operation, bool broadcasts, RESTRIDE_RESULT_PARAMETERS);

/// Whether it is an array of any library, and no single number.
bool has_many_values(nb::handle value);

/// A type as an operator takes it: by name, unless restride only moves its elements.
nb::object to_operator_type(const argument& role, nb::handle type);

}  // namespace restride::python
