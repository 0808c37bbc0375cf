#include "runtime/submit.hpp"

#include <algorithm>
#include <array>
#include <exception>

#include <fmt/core.h>

#include <restride/detail/late_values.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>

#include "backend/access.hpp"
#include "platform/float_mode.hpp"
#include "platform/trace.hpp"
#include "runtime/file_guard.hpp"
#include "runtime/staging.hpp"

namespace restride::detail {
namespace {

/// A request's operands, as addresses.
class bound_request {
 public:
  explicit bound_request(const request& call) : call_{call} {
    if (call.operands.size() > few_.size()) many_.resize(call.operands.size());
    addresses_ = many_.empty() ? std::span{few_}.first(call.operands.size()) : std::span{many_};
    std::ranges::transform(call.operands, addresses_.begin(),
                           [](const memory& block) { return first_element(block); });
  }
  bound_request(const bound_request&) = delete;
  bound_request& operator=(const bound_request&) = delete;
  ~bound_request() = default;

  [[nodiscard]] bindings get() const { return {addresses_, call_.options, call_.host_bytes}; }

 private:
  const request& call_;
  std::array<address, 8> few_;
  std::vector<address> many_;
  std::span<address> addresses_;
};

/// One call, from its first trace to the last of its lifetimes.
class submission {
 public:
  submission(const stream& s, const request& call)
      : traced_{call.operation},
        request_{call},
        bound_{call},
        files_{call.operands},
        where_{s.device()},
        call_{bound_.get(),     call.operation, &access::backend(s),
              s.is_capturing(), nullptr,        &for_graph_} {
    if (files_.has_files()) call_.blocks = call.operands;
  }

  [[nodiscard]] const bindings& values() const { return call_; }

  void run(const kept<const prepared_work>& work, const kept<value_tables>* tables) {
    if (work->is_on_host) {
      if (!where_.is_cpu()) {
        refuse_capture(call_, "a copy within host memory");
        call_.queue->synchronize();
        call_.queue = &access::backend(internal_stream(device::cpu()));
      }
      work->run(call_);
      return files_.require_unchanged();
    }
    const bool has_tables = work->values != tabulated::nothing;
    if (has_tables) call_.values = &**tables;
    queue([&](const work_call& call) { work->run(call); },
          {work->holds_device_memory ? &work : nullptr, has_tables ? tables : nullptr});
  }

  template <class Command>
  void queue(const Command& command, std::array<const lifetime*, 2> needed) {
    bool has_arrays = false;
    for (const memory& block : request_.operands) {
      has_arrays = has_arrays || block.is_owned;
      // Another GPU's part runs on a stream that the caller cannot order after the array's making.
      if (block.is_owned && block.device != where_ && !block.device.is_cpu()) {
        wait_for_owner(block, access::backend(internal_stream(block.device)));
      }
    }
    command(call_);
    if (!where_.is_cpu() &&
        (has_arrays || needed[0] != nullptr || needed[1] != nullptr || !for_graph_.empty()))
      note_lifetimes(needed, has_arrays);
    files_.require_unchanged();
  }

 private:
  void note_lifetimes(std::array<const lifetime*, 2> needed, bool has_arrays) {
    try {
      const std::shared_ptr<trail> user = call_.queue->follow(call_.is_captured);
      for (const lifetime* next : needed) {
        if (next != nullptr) next->note(user);
      }
      for (const resource& next : for_graph_) lifetime{next}.note(user);
      if (has_arrays) note_arrays(request_.operands, where_, user);
    } catch (const std::exception&) {
      if (!call_.is_captured) call_.queue->synchronize();  // Nothing else would keep the memory.
      throw;
    }
  }

  trace_range traced_;
  default_float_mode mode_;
  const request& request_;
  bound_request bound_;
  file_guard files_;
  device where_;
  std::vector<resource> for_graph_;
  work_call call_;
};

unsupported_error cannot_capture(std::string_view operation, device where, std::string_view what) {
  return unsupported_error{
      fmt::format("{}: the stream on {} is capturing a graph, and {} cannot be captured", operation,
                  where.to_string(), what)};
}

std::shared_ptr<const prepared_work> make_work(const preparation& prepare) {
  const trace_range traced{"plan"};
  const default_float_mode mode;
  return prepare();
}

/// Calls with the same values share their tables, so a repeated one uploads nothing.
std::shared_ptr<const lifetime> tables_for(const prepared_work& work, const bindings& run) {
  plan_key key{"values", work.id};
  for (const copy_options* options : run.options) {
    key.add_bytes(std::as_bytes(std::span{options->scale}));
    key.add_bytes(std::as_bytes(std::span{options->bias}));
  }
  key.add_bytes(run.host_bytes);
  if (const late_values* late = run.late()) {
    for (const std::vector<double>& values : late->on_host)
      key.add_bytes(std::as_bytes(std::span{values}));
  }
  if (work.values == tabulated::values_and_addresses) key.add_bytes(std::as_bytes(run.operands));
  if (auto found = find(cache_of_values(), key)) return found;
  const auto made = std::make_shared<const kept<value_tables>>(std::make_shared<value_tables>());
  work.load_values(run, **made);
  insert(cache_of_values(), key, made, (*made)->bytes());
  return made;
}

}  // namespace

void submit(const stream& s, const request& call, const plan_key& key, const preparation& prepare) {
  if (rehearsal::is_on()) return;
  submission submitted{s, call};
  std::shared_ptr<const lifetime> found = find(cache_of_work(), key);
  if (!found) {
    const std::shared_ptr<const prepared_work> made = make_work(prepare);
    found = std::make_shared<const kept<const prepared_work>>(made);
    insert(cache_of_work(), key, found, made->held_bytes());
  }
  const auto& work = static_cast<const kept<const prepared_work>&>(*found);
  const auto tables =
      work->values == tabulated::nothing ? nullptr : tables_for(*work, submitted.values());
  submitted.run(work, static_cast<const kept<value_tables>*>(tables.get()));
}

fixed_work::fixed_work(const request& planned, const preparation& prepare)
    : work_{make_work(prepare)} {
  const default_float_mode mode;
  work_->load_values(bound_request{planned}.get(), *values_);
}

void fixed_work::submit(const stream& s, const request& call) const {
  submission{s, call}.run(work_, &values_);
}

void submit_command(const stream& s, const request& call,
                    const std::function<void(const work_call&)>& command) {
  submission{s, call}.queue(command, {});
}

void refuse_capture(const work_call& call, std::string_view what) {
  if (call.is_captured) throw cannot_capture(call.operation, call.queue->owner().where(), what);
}

void refuse_capture(std::string_view operation, const stream& s, std::string_view what) {
  if (s.is_capturing()) throw cannot_capture(operation, s.device(), what);
}

void report_index_fault(std::string_view operation, const stream& s) {
  const index_fault fault = access::backend(s).take_index_fault();
  if (fault == index_fault::none) return;
  const std::string start =
      fmt::format("{}: a list of indices on {}", operation, s.device().to_string());
  if (fault == index_fault::out_of_range)
    throw range_error{start +
                      " had one that was out of range, in a gather, a scatter or a copy of pages"};
  throw overlap_error{start + (fault == index_fault::repeated
                                   ? " repeated one of a destination"
                                   : " named a page that is both read and written")};
}

}  // namespace restride::detail
