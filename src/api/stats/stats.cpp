#include <mutex>
#include <optional>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/error.hpp>
#include <restride/stats.hpp>

#include "api/access.hpp"
#include "api/copy_checks.hpp"
#include "api/index_fault.hpp"
#include "api/live_arrays.hpp"
#include "api/placement.hpp"
#include "api/stats/planned_stats.hpp"
#include "api/stats/summary.hpp"
#include "api/trace.hpp"
#include "backend/stream_loan.hpp"

namespace restride {

/// Moments that stay on the stream's device until they are asked for.
class detail::queued_stats {
 public:
  queued_stats(const stream& s, const any_const_view& source, const stats_options& options) {
    const planned_stats plan{"stats", s.device(), source.layout(), options};
    sums_->shape = plan.results().shape();
    sums_->ddof = options.ddof;
    stats_destination to;
    if (s.device().is_cpu()) {
      sums_->sets.resize(plan.results().size());
      to.fields[0] = {sums_->sets.data(), 0};
    } else {
      on_device_.emplace(s, dtype::of<kernels::moments>(), dims{plan.results().size()},
                         uninitialized);
      to.fields[0] = first_element(on_device_->view());
    }
    plan.run(s, source, to);
    if (access::backend(s).loan() != nullptr) done_ = s.record();
  }

  [[nodiscard]] const dims& shape() const noexcept { return sums_->shape; }

  std::shared_ptr<const summary> fetch() {
    const std::lock_guard lock{mutex_};
    if (on_device_) {
      const stream s = stream_for_download();
      if (access::backend(s).is_capturing()) {
        throw unsupported_error{"stats: the results cannot be read while the stream is captured"};
      }
      sums_->sets.resize(on_device_->size());
      if (on_device_->size() != 0) {
        access::backend(s).download(first_element(on_device_->view()), sums_->sets.data(),
                                    on_device_->size_bytes());
        access::backend(s).synchronize();
      }
      const stream owner = on_device_->stream();
      on_device_.reset();
      report_index_fault("stats", owner);
    }
    return sums_;
  }

 private:
  /// The array holds a lasting handle, and a borrowed stream may be gone once its loan has ended.
  [[nodiscard]] stream stream_for_download() const {
    stream owner = on_device_->stream();
    if (!done_ || !access::backend(owner).loan()->has_ended()) return owner;
    stream own{owner.device()};
    own.wait(*done_);
    return own;
  }

  std::mutex mutex_;
  std::shared_ptr<summary> sums_ = std::make_shared<summary>();
  std::optional<any_array> on_device_;
  std::optional<event> done_;  ///< Only on a borrowed stream.
};

const dims& pending_statistics::shape() const& noexcept {
  return queued_->shape();
}

statistics pending_statistics::get() const {
  return detail::stats_access::finish(queued_->fetch());
}

pending_statistics stats(const stream& s, const any_const_view& source,
                         const stats_options& options) {
  const detail::operation_scope scope{"stats"};
  if (detail::access::backend(s).is_capturing()) {
    throw unsupported_error{"stats: the stream is being captured; use a stats_plan"};
  }
  if (source.device() == s.device()) {
    return detail::stats_access::make_pending(
        std::make_shared<detail::queued_stats>(s, source, options));
  }
  if (!source.device().is_cpu()) {
    throw device_error{fmt::format("stats: cannot run on {}, with the source on {}",
                                   s.device().to_string(), source.device().to_string())};
  }
  detail::kept_shape("stats", source.layout(), options);
  any_array uploaded{s, source.dtype(), source.shape(), uninitialized};
  copy(s, source, uploaded);
  return stats(s, uploaded, options);
}

void device_read(const stream& s, const any_const_view& source) {
  constexpr std::int64_t vector = detail::kernels::ROW_VECTOR_BYTES;
  const auto message = [&](std::string_view requirement) {
    return fmt::format("device_read: the view must {}, but it is {}", requirement,
                       detail::describe(source.layout(), source.device()));
  };
  if (source.device() != s.device()) {
    throw device_error{message(fmt::format("be on the stream's {}", s.device().to_string()))};
  }
  if (!source.is_dense()) throw shape_error{message("be dense")};
  const auto head = static_cast<std::int64_t>((0 - detail::position_of(source)) % vector);
  const std::int64_t vectors = (source.size_bytes() - head) / vector;
  if (vectors <= 0) return;
  detail::stats_backend_of(s.device())
      .read(detail::access::backend(s), detail::first_element(source) + head, vectors);
  detail::note_use(detail::memory_of(source), s);
}

}  // namespace restride
