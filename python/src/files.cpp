// What _files.py is built on.

#include <filesystem>
#include <vector>

#include <restride/files.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "libraries.hpp"
#include "ordering.hpp"
#include "sliced.hpp"

namespace restride::python {
namespace {

std::filesystem::path to_path(std::string_view operation, const nb::bytes& encoded) {
  const std::string_view path{encoded.c_str(), encoded.size()};
  if (path.find('\0') == std::string_view::npos) return path;
  throw argument_error{argument{operation, "the path"}.says("has a null byte")};
}

void open_file(array_file* self, const nb::bytes& path, nb::handle shape, nb::handle type,
               nb::handle offset, bool is_big_endian) {
  read_options options{.offset = to_integer({"open", "offset"}, offset),
                       .big_endian = is_big_endian};
  if (!shape.is_none()) options.shape = to_dims({"open", "shape"}, shape);
  if (!type.is_none()) options.dtype = to_dtype({"open", "dtype"}, type);
  const std::filesystem::path where = to_path("open", path);
  const nb::gil_scoped_release released;
  new (self) array_file{where, options};
}

operand view_in_file(nb::handle self, nb::handle name) {
  const auto& file = nb::cast<const array_file&>(self);
  const std::string_view text = to_text({"open", "a name"}, name);
  const any_const_view elements = file[text];
  const std::string_view foreign = file.foreign_type(text);
  return {.view = detail::make_view<any_view>(detail::memory_of(elements), elements.layout()),
          .from = &own_library(),
          .home = default_queue(device::cpu()),
          .owner = nb::borrow(self),
          .opaque_type = foreign.empty() ? nb::object{} : nb::object{to_str(foreign)},
          .read_only = true};
}

nb::list names_in(const array_file& file) {
  nb::list names;
  for (const std::string& name : file.names()) names.append(to_str(name));
  return names;
}

nb::dict metadata_of(const array_file& file) {
  nb::dict all;
  for (const auto& [key, value] : file.metadata()) all[to_str(key)] = to_str(value);
  return all;
}

nb::list notes_on(const array_file& file) {
  nb::list notes;
  if (file.format() != file_format::text) return notes;
  const array_reader table = file.reader("");
  for (const reading_note& note : table.notes())
    notes.append(nb::steal(PyUnicode_DecodeFSDefault(note.text.c_str())));
  return notes;
}

/// Each entry is a name, or None for the only array, then the array, and its new type or None.
nb::list save_arrays(const nb::list& entries, const nb::bytes& path, nb::handle format,
                     const nb::dict& metadata, nb::handle shard_bytes, bool flush,
                     nb::handle memory) {
  save_options options{.flush = flush, .blocks = to_block_options("save", memory)};
  if (!format.is_none())
    options.format =
        write_options::for_name("." + std::string{to_text({"save", "format"}, format)});
  for (const auto [key, value] : metadata) {
    options.metadata.emplace(to_text({"save", "a key of metadata"}, key),
                             to_text({"save", "a value of metadata"}, value));
  }
  if (!shard_bytes.is_none())
    options.shard_bytes = to_integer({"save", "shard_bytes"}, shard_bytes);
  std::vector<operand> arrays;
  arrays.reserve(entries.size());  // The uses point into it.
  std::vector<use> uses;
  std::vector<saved_array> saved;
  for (const nb::handle entry : entries) {
    const nb::object given_name = entry[0];
    std::optional<std::string> name;
    if (!given_name.is_none()) name = to_text({"save", "a name"}, given_name);
    const std::string role = name ? "'" + *name + "'" : "the array";
    const operand& array = arrays.emplace_back(take_unread({"save", role}, entry[1], false));
    uses.push_back({&array, access::read});
    saved_array& next = saved.emplace_back(saved_array{name, stored_view_of(array, array.view)});
    if (!entry[2].is_none()) next.dtype = to_dtype({"save", "dtype"}, entry[2]);
    if (array.opaque_type.is_valid()) next.foreign_type = name_of_opaque_type(array.opaque_type);
  }
  const std::filesystem::path where = to_path("save", path);
  std::vector<std::filesystem::path> written;
  submission{"save", uses}.run([&](const stream& s) { written = save(s, saved, where, options); });
  nb::list paths;
  for (const std::filesystem::path& next : written)
    paths.append(nb::steal(PyUnicode_DecodeFSDefault(next.c_str())));
  return paths;
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<array_file>(module, "OpenedFile")
      .def("__init__", open_file, nb::arg("path"), nb::arg("shape").none(), nb::arg("dtype").none(),
           nb::arg("offset").none(), nb::arg("is_big_endian"), gated{})
      .def_prop_ro("has_names", &array_file::has_names)
      .def("names", names_in)
      .def("metadata", metadata_of)
      .def("notes", notes_on)
      .def("view", view_in_file, nb::arg("name"), gated{});
  module.def("save_arrays", save_arrays, nb::arg("entries"), nb::arg("path"),
             nb::arg("format").none(), nb::arg("metadata"), nb::arg("shard_bytes").none(),
             nb::arg("flush"), nb::arg("memory").none(), gated{});
}

}  // namespace restride::python
