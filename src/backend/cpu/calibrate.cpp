// Folds a piece of the arrays into a scale and a bias for each element, and casts every frame's
// piece by those.

#include <algorithm>
#include <cstring>

#include "backend/cpu/operations.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/tile.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "plan/calibrate/calibration_problem.hpp"

namespace restride::detail {
namespace cpu {
namespace {

using kernels::FOLDED_VALUES;

/// Folding costs as much as casting several frames, but many frames leave the threads too few
/// tasks.
constexpr std::int64_t most_frames_per_fold = 32;
constexpr std::int64_t calibrated_task_elements = 32 << 10;

bool fits_float32(dtype type) {
  return type.size() <= 2 || type == dtype::float32;
}

class piece_calibrator {
 public:
  piece_calibrator(const calibration_problem& problem, const work_call& call, std::int64_t piece,
                   bool streams)
      : problem_{problem},
        call_{call},
        piece_{piece},
        streams_{streams},
        memory_{rooms * piece * widest} {
    std::array<double, FOLDED_VALUES> numbers{};
    std::memcpy(numbers.data(), call.host_bytes.data(), sizeof numbers);
    // A float32 quotient is that of float64, rounded. A difference is so only if it has one term.
    const auto is_zero = [&](int i) { return !problem.arrays.at(i) && numbers.at(i) == 0; };
    bool is_narrow = !problem.operation.affine_in_float64 &&
                     (is_zero(kernels::FOLD_BIAS) || is_zero(kernels::FOLD_MEAN));
    for (int i = 0; i < FOLDED_VALUES; ++i) {
      const std::optional<dtype>& type = problem.arrays.at(i);
      is_narrow = is_narrow &&
                  (type ? fits_float32(*type) : static_cast<float>(numbers.at(i)) == numbers.at(i));
    }
    folded_in_ = is_narrow ? dtype::float32 : dtype::float64;
    for (int i = 0; i < FOLDED_VALUES; ++i) {
      if (problem.arrays.at(i)) continue;
      is_narrow ? void(std::fill_n(reinterpret_cast<float*>(room(i)), piece,
                                   static_cast<float>(numbers.at(i))))
                : void(std::fill_n(reinterpret_cast<double*>(room(i)), piece, numbers.at(i)));
    }
  }

  /// Pieces go along the columns, then along the frames, and then along the other axes.
  void run(std::int64_t number) {
    std::array<std::byte*, kernels::CALIBRATED_OPERANDS> at{};
    for (std::size_t i = 0; i < at.size(); ++i) at[i] = call_.operands[i].pointer();
    std::array<std::int64_t, 2> counts{};
    for (std::size_t i = 0; i < problem_.axes.size(); ++i) {
      const calibration_axis& axis = problem_.axes[i];
      const std::int64_t step = i == 0 ? piece_ : i == 1 ? most_frames_per_fold : 1;
      const std::int64_t steps = divide_up(axis.extent, step);
      const std::int64_t first = std::exchange(number, number / steps) % steps * step;
      if (i < 2) counts.at(i) = std::min(step, axis.extent - first);
      for (std::size_t k = 0; k < at.size(); ++k) at[k] += first * axis.strides[k];
    }
    fold(std::span{at}.subspan<2>(), counts[0]);
    for (std::int64_t frame = 0; frame < counts[1]; ++frame)
      cast(at[0] + frame * problem_.axes[1].strides[0], at[1] + frame * problem_.axes[1].strides[1],
           counts[0]);
  }

  void finish() {
    line_.flush();
    if (streams_) moves_.finish_streaming();
  }

 private:
  enum : std::uint8_t { scales_room = FOLDED_VALUES, biases_room, read_room, written_room, rooms };
  static constexpr std::int64_t widest = 16;

  [[nodiscard]] std::byte* room(std::int64_t which) {
    return memory_.data() + which * piece_ * widest;
  }

  const std::byte* in_a_run(int operand, const std::byte* first, dtype type, std::int64_t count) {
    const std::int64_t stride = problem_.axes[0].strides.at(operand);
    if (stride == type.size()) return first;
    moves_.move_runs(first, stride, room(read_room), type.size(), count, type.size());
    return room(read_room);
  }

  void fold(std::span<std::byte* const, FOLDED_VALUES> arrays, std::int64_t count) {
    value_rows rows{
        .count = count, .are_float64 = folded_in_ == dtype::float64, .has_bias = problem_.has_bias};
    for (int i = 0; i < FOLDED_VALUES; ++i) {
      rows.values.at(i) = room(i);
      const std::optional<dtype>& type = problem_.arrays.at(i);
      if (!type) continue;
      const std::byte* const run = in_a_run(2 + i, arrays[i], *type, count);
      if (*type == folded_in_ && run == arrays[i]) {
        rows.values.at(i) = run;
      } else {
        cast_in_stages({.source = *type, .destination = folded_in_}, run, room(i), count, {});
      }
    }
    fold_values(rows, problem_.operation.affine_in_float64, room(scales_room), room(biases_room));
  }

  void cast(const std::byte* source, std::byte* destination, std::int64_t count) {
    const element_operation& operation = problem_.operation;
    const std::int64_t size = operation.destination.size();
    const std::int64_t stride = problem_.axes[0].strides[1];
    // The last vector of a cast overlaps the one before, so it cannot work in place.
    std::byte* const result =
        stride == size && !streams_ && source != destination ? destination : room(written_room);
    cast_elements(kernel_, operation, in_a_run(0, source, operation.source, count), result, count,
                  {{}, room(scales_room), room(biases_room)});
    if (stride != size) return moves_.move_runs(result, size, destination, stride, count, size);
    if (streams_) return moves_.stream_run_exactly(result, destination, count * size, line_);
    if (result != destination) std::memcpy(destination, result, count * size);
  }

  const calibration_problem& problem_;
  const work_call& call_;
  const move_kernels& moves_ = best_move_kernels();
  cast_kernel kernel_ = best_cast_kernel(problem_.operation);
  std::int64_t piece_;
  bool streams_;
  dtype folded_in_ = dtype::float64;
  scratch<std::byte> memory_;
  unfinished_line line_;
};

class calibration_work final : public cpu_work {
 public:
  explicit calibration_work(calibration_problem problem) : problem_{std::move(problem)} {
    const std::vector<calibration_axis>& axes = problem_.axes;
    // One frame is best done within the first cache. Many want long runs in memory.
    piece_ = std::min<std::int64_t>(axes[1].extent == 1 ? 512 : 4096, round_up(axes[0].extent, 64));
    pieces_ = divide_up(axes[0].extent, piece_) * divide_up(axes[1].extent, most_frames_per_fold);
    elements_ = axes[0].extent * axes[1].extent;
    for (std::size_t i = 2; i < axes.size(); ++i) {
      pieces_ *= axes[i].extent;
      elements_ *= axes[i].extent;
    }
  }

  void run(const work_call& call) const override {
    const bool streams =
        elements_ * problem_.operation.destination.size() >= processor_traits().streaming_bytes;
    const std::int64_t tasks =
        std::clamp<std::int64_t>(elements_ / calibrated_task_elements, 1,
                                 std::min(pieces_, thread_count() * tasks_per_thread));
    parallel_for(tasks, [&](std::int64_t task) {
      piece_calibrator worker{problem_, call, piece_, streams};
      for (std::int64_t piece = pieces_ * task / tasks; piece < pieces_ * (task + 1) / tasks;
           ++piece)
        worker.run(piece);
      worker.finish();
    });
  }

  [[nodiscard]] std::string describe() const override {
    return "a calibration, in pieces of rows\n";
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(problem_);
  }

 private:
  calibration_problem problem_;
  std::int64_t piece_;
  std::int64_t pieces_;
  std::int64_t elements_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<prepared_work> prepare_on_cpu(const calibration_problem& problem) {
  return std::make_unique<cpu::calibration_work>(problem);
}

}  // namespace restride::detail
