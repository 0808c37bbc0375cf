#pragma once

// What every GPU planner produces.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory_resource>
#include <new>
#include <string>
#include <vector>

#include "kernels/common/kernel_id.hpp"
#include "plan/common/bindings.hpp"
#include "plan/common/traits.hpp"
#include "platform/heap_bytes.hpp"

namespace restride::detail::gpu {

/// What a kernel's pointer points to. From zero up, it is the base of that operand.
enum pointer_role : std::int32_t {
  no_pointer = -1,
  plan_tables = -2,
  value_table = -3,
  scale_table = -4,       ///< The start of the value table, unless the scales are late.
  scratch_memory = -5,    ///< A run's launches share the most that any asks for.
  index_fault_word = -6,  ///< Gets an `index_fault`.
  first_late_value = -7,  ///< Each of `late_values::on_device`, counting down.
};

/// The arguments of `kernel_family::memcpy`.
struct memcpy_args {
  std::int64_t source_origin;
  std::int64_t destination_origin;
  std::int64_t bytes;
};

inline constexpr int most_pointers = 70;

/// A kernel's structure of arguments. Copying it costs only as much as it holds.
class launch_arguments {
 public:
  template <class Arguments>
  explicit launch_arguments(const Arguments& values) : size_{sizeof values} {
    static_assert(sizeof values <= sizeof bytes_);
    std::memcpy(bytes_.data(), &values, sizeof values);
  }
  launch_arguments(const launch_arguments& other) { *this = other; }
  launch_arguments& operator=(const launch_arguments& other) {
    if (this != &other) std::memcpy(bytes_.data(), other.data(), size_ = other.size_);
    return *this;
  }
  ~launch_arguments() = default;

  [[nodiscard]] const std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The structure, or its first member.
  template <class Arguments>
  [[nodiscard]] Arguments& as() {
    return *std::launder(reinterpret_cast<Arguments*>(bytes_.data()));
  }
  template <class Arguments>
  [[nodiscard]] const Arguments& as() const {
    return *std::launder(reinterpret_cast<const Arguments*>(bytes_.data()));
  }

 private:
  std::size_t size_ = 0;
  alignas(16) std::array<std::byte, 4096> bytes_;  ///< CUDA allows no more.
};

/// One call of a kernel, as plain data.
struct launch {
  template <class Arguments>
  launch(kernel_id name, std::int64_t block_count, int block_threads,
         std::initializer_list<std::int32_t> roles, const Arguments& values)
      : kernel{name}, blocks{block_count}, threads{block_threads}, arguments{values} {
    for (const std::int32_t role : roles) pointers[pointer_count++] = role;
  }

  [[nodiscard]] bool uses(pointer_role role) const {
    return std::count(pointers.begin(), pointers.begin() + pointer_count, role) != 0;
  }

  kernel_id kernel;
  std::int64_t blocks;
  int threads;
  std::int64_t shared_bytes = 0;
  std::int64_t scratch_bytes = 0;
  bool may_start_early = false;  ///< It waits by itself for the kernel before it.
  int pointer_count = 0;
  std::array<std::int32_t, most_pointers> pointers{};
  launch_arguments arguments;
};

[[nodiscard]] inline std::string describe_launches(std::size_t count, const std::string& kernel) {
  return std::to_string(count) + (count == 1 ? " launch: " : " launches: ") + kernel + "\n";
}

using launch_list = std::pmr::vector<launch>;

[[nodiscard]] inline std::int64_t scratch_bytes_of(const launch_list& launches) {
  return std::ranges::max_element(launches, {}, &launch::scratch_bytes)->scratch_bytes;
}

[[nodiscard]] inline bool any_uses(const launch_list& launches, pointer_role role) {
  return std::ranges::any_of(launches, [&](const launch& next) { return next.uses(role); });
}

/// An operation on arrays of some layouts, for one kind of GPU. It holds no addresses and no
/// scales, and knows no driver. Any thread may use it.
class launch_plan {
 public:
  launch_plan() = default;
  launch_plan(const launch_plan&) = delete;
  launch_plan& operator=(const launch_plan&) = delete;
  virtual ~launch_plan() = default;

  /// Adds the launches of one run.
  virtual void bind(const bindings& run, launch_list& launches) const = 0;
  /// What the kernels expect behind `value_table`.
  [[nodiscard]] virtual std::vector<std::byte> tabulate(const bindings& /*run*/) const {
    return {};
  }
  [[nodiscard]] virtual std::string describe() const = 0;
  /// All of its host memory, itself included.
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;

  std::vector<kernel_id> kernels;  ///< Those that run at the planned alignment.
  std::vector<std::byte> tables;   ///< Behind `plan_tables`. The back end takes them to the device.
  tabulated values = tabulated::nothing;
  std::int64_t address_table_bytes = 0;  ///< What a mapped copy's table holds after `host_bytes`.

 protected:
  /// What a plan holds, given its members that own memory.
  template <class Plan, class... Members>
  static std::size_t bytes_of(const Plan& plan, const Members&... members) {
    return sizeof plan + heap_bytes(plan.kernels, plan.tables, members...);
  }
};

}  // namespace restride::detail::gpu
