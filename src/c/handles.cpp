#include "c/handles.hpp"

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "platform/fork.hpp"

namespace restride::detail::c {
namespace {

struct entry {
  std::string_view kind;
  std::shared_ptr<void> object;
};

std::mutex registry_mutex;
[[maybe_unused]] const bool is_held_across_fork = hold_across_fork<registry_mutex>();

struct registry {
  std::unordered_map<const void*, entry> entries;
  // Not an address that a process can have, so no pointer is taken for a handle.
  std::uintptr_t last = std::uintptr_t{0x5a} << 56;

  entry& at(std::string_view kind, const void* handle, std::string_view name) {
    const auto found = entries.find(handle);
    if (found != entries.end() && found->second.kind == kind) return found->second;
    if (handle == nullptr) throw argument_error{fmt::format("{} is null", name)};
    if (found == entries.end()) {
      throw argument_error{fmt::format("{} was destroyed, or is not a {}", name, kind)};
    }
    throw argument_error{fmt::format("{} is a {}, not a {}", name, found->second.kind, kind)};
  }
};

/// Never destroyed: the drivers may be gone by then.
registry& handles() {
  static auto* const all = new registry;
  return *all;
}

}  // namespace

void* add_handle(std::string_view kind, std::shared_ptr<void> object) {
  const std::scoped_lock held{registry_mutex};
  void* const handle = reinterpret_cast<void*>(++handles().last);
  handles().entries.emplace(handle, entry{kind, std::move(object)});
  return handle;
}

std::shared_ptr<void> find_handle(std::string_view kind, const void* handle,
                                  std::string_view name) {
  const std::scoped_lock held{registry_mutex};
  return handles().at(kind, handle, name).object;
}

void remove_handle(std::string_view kind, const void* handle) {
  if (handle == nullptr) return;
  std::shared_ptr<void> object;  // Outlives the lock, since freeing may wait for a device.
  const std::scoped_lock held{registry_mutex};
  object = std::move(handles().at(kind, handle, "the handle").object);
  handles().entries.erase(handle);
}

}  // namespace restride::detail::c
