#pragma once

// Tensors that autograd, a transform or a tracer is following, and values that only a run of a
// graph can tell.

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "operand.hpp"

namespace restride::python {

/// Of any class, a tracer's too.
bool is_tensor(nb::handle value);

/// Of one array or a tuple of them.
bool leads_with_tensor(nb::handle arrays);

enum class follower : std::uint8_t {
  none,
  autograd,  ///< Alone, and in reverse mode, so every tensor has memory and a fixed shape.
  any,
};

/// Unless it is none, a call on these arrays, one or a tuple, is for the operators of
/// restride.torch.
follower follower_of(nb::handle arrays, nb::handle out);
/// The same, for arrays that are known to lead with a tensor.
follower follower_of_tensors(nb::handle arrays, nb::handle out);

/// Whether this thread is in an operator of a compiled or exported graph, where nothing may wait.
bool is_in_compiled_graph();

/// For a tracer's symbolic integer, its value in the traced call. That does not fix it in the
/// graph.
std::optional<std::int64_t> hint_of_symbol(nb::handle value);

/// Numbers whose values may differ between the runs of a graph: a tracer's symbols and tensors, and
/// arrays on a GPU that cannot be waited for.
class late_numbers {
 public:
  late_numbers() = default;
  /// Nothing unless `given`, a number, an array or nested sequences of them, has any.
  explicit late_numbers(nb::handle given);

  explicit operator bool() const noexcept { return given_.is_valid(); }
  [[nodiscard]] nb::handle given() const noexcept { return given_; }
  /// What to parse in their place: the same nesting, with ones.
  [[nodiscard]] nb::handle or_else(nb::handle plain) const noexcept {
    return *this ? nb::handle{ones_} : plain;
  }
  /// All of them, with rank 1.
  [[nodiscard]] operand take(const argument& role) const;

 private:
  nb::object given_;
  nb::object ones_;
  const library* from_ = nullptr;
};

/// Throws `unsupported_error` if the host would have to read these numbers during a capture.
void refuse_in_capture(const argument& role, nb::handle given);

/// Views that have no memory, on which a call is rehearsed.
class stand_ins {
 public:
  explicit stand_ins(follower by) : by_{by} {}

  operand of_tensor(const argument& role, nb::handle tensor);
  operand make(device where, dtype type, const dims& shape);

 private:
  operand place(device where, const layout& elements, std::uintptr_t storage, std::int64_t offset);

  follower by_;
  std::unordered_map<std::uintptr_t, std::uintptr_t> addresses_;  ///< Of storages.
  std::uintptr_t count_ = 0;
};

void bind_tracing(nb::module_& module);

}  // namespace restride::python
