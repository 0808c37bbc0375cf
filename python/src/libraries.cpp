#include "libraries.hpp"

#include <map>
#include <unordered_map>

namespace restride::python {
namespace {

const dlpack::exchange_api* exchange_api_of(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* api = static_cast<dlpack::exchange_api*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (api != nullptr && api->abi.major != dlpack::supported.major) api = api->older;
  return api != nullptr && api->describe != nullptr ? api : nullptr;
}

}  // namespace

const library& own_library() {
  static const auto* const own = new library{library_kind::own, nb::none()};
  return *own;
}

const library& library_of(nb::handle type) {
  struct known_type {
    const library* from;
    nb::weakref watcher;
  };
  static auto* const types = new std::unordered_map<PyObject*, known_type>;
  static auto* const libraries = new std::map<library_kind, library>;
  static std::pair<PyObject*, const library*> latest;
  if (latest.first == type.ptr()) return *latest.second;
  if (const auto found = types->find(type.ptr()); found != types->end()) {
    latest = {type.ptr(), found->second.from};
    return *found->second.from;
  }

  nb::object adapter = package_attribute("_libraries", "library_of")(type);
  const auto kind = static_cast<library_kind>(nb::cast<int>(adapter.attr("kind")));
  // That interface cannot say read-only, which no tensor is.
  const dlpack::exchange_api* exchange =
      kind == library_kind::torch ? exchange_api_of(type) : nullptr;
  const library& from =
      libraries->try_emplace(kind, library{kind, std::move(adapter), exchange}).first->second;
  // Programs make types without end, and a new one may get a dead one's address.
  const auto forget = [address = type.ptr()](nb::handle /*watcher*/) {
    latest = {};
    types->erase(address);
  };
  types->emplace(type.ptr(), known_type{&from, nb::weakref{type, nb::cpp_function(forget)}});
  return from;
}

const library* imported_library(library_kind kind) {
  struct source {
    nb::handle module;
    const char* array_type;
    const library* found = nullptr;
  };
  static source torch{interned("torch"), "Tensor"};
  static source cupy{interned("cupy"), "ndarray"};
  source& wanted = kind == library_kind::torch ? torch : cupy;
  if (wanted.found != nullptr) return wanted.found;
  PyObject* const module = PyDict_GetItem(PyImport_GetModuleDict(), wanted.module.ptr());
  // Another thread may be halfway through the import.
  if (module != nullptr && nb::hasattr(module, wanted.array_type) && nb::hasattr(module, "cuda")) {
    wanted.found = &library_of(nb::getattr(module, wanted.array_type));
  }
  return wanted.found;
}

}  // namespace restride::python
