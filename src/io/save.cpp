#include "save.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride {
namespace detail::io {

save_job::save_job(std::string_view caller, const stream& s, std::span<const saved_array> arrays,
                   const save_options& how)
    : operation{caller}, options{how}, stream_{s}, arrays_{arrays} {
  std::unordered_set<std::string> names;
  for (const saved_array& array : arrays) {
    const std::string name = array.name.value_or("");
    const std::string subject =
        array.name ? fmt::format("{}: '{}'", operation, printable(name)) : std::string{operation};
    if (!names.insert(name).second) throw argument_error{subject + " is repeated"};
    const layout& source = array.source.elements;
    const layout saved{array.dtype.value_or(options.dtype.value_or(source.dtype())),
                       source.shape()};
    check_copy_in_blocks(subject, source, saved, array.options);
    layouts.push_back(
        {name, array.shape ? saved.reshape(*array.shape) : saved, array.foreign_type});
  }
}

void save_job::fill(std::span<const started_file> files, std::size_t first_array) const {
  std::vector<block_copy> pairs;
  for (const auto& [output, places] : files) {
    // A pipe takes them only in the order of their bytes.
    std::vector<const layout*> in_order;
    in_order.reserve(places.size());
    for (const layout& place : places) in_order.push_back(&place);
    std::ranges::stable_sort(in_order, {}, [](const layout* place) { return place->offset(); });
    for (const layout* place : in_order) {
      const saved_array& array = arrays_[first_array + (place - places.data())];
      const layout unmerged{place->dtype(), array.source.elements.shape()};
      pairs.push_back(
          {array.source, {output, placed_at(unmerged, place->offset())}, array.options});
    }
    first_array += places.size();
  }
  copy_in_blocks(stream_, pairs, options.blocks, operation);
  for (const started_file& file : files) file.output->commit();
}

std::vector<std::filesystem::path> save_as(std::string_view operation, const stream& s,
                                           std::span<const saved_array> arrays,
                                           const std::filesystem::path& path,
                                           const save_options& options) {
  const auto refuse_if = [&](bool is_wrong, std::string_view cause) {
    if (is_wrong) throw argument_error{fmt::format("{} {}", subject_of(operation, path), cause)};
  };
  const write_options format = options.format        ? *options.format
                               : options.shard_bytes ? write_options{file_format::safetensors}
                                                     : write_options::for_name(path);
  const bool is_safetensors = format.format == file_format::safetensors;
  const bool takes_names = is_safetensors || format.format == file_format::npz;
  refuse_if(
      takes_names && !std::ranges::all_of(
                         arrays, [](const saved_array& array) { return array.name.has_value(); }),
      "needs a name for each array");
  // With no ending, a checkpoint's folder is as likely meant as raw data.
  const bool may_be_folder =
      !options.format && !path.has_extension() && !arrays.empty() && arrays[0].name;
  refuse_if(!takes_names && (arrays.size() != 1 || may_be_folder),
            fmt::format("would hold one array with no name, and not {} with names; end it in "
                        ".safetensors or .npz, or give `shard_bytes` to make it a folder",
                        arrays.size()));
  refuse_if(!is_safetensors && (options.shard_bytes || !options.metadata.empty()),
            "is not safetensors, so it has no shards or metadata");
  refuse_if(options.shard_bytes.value_or(1) < 1, "cannot have shards of less than a byte");

  const save_job job{operation, s, arrays, options};
  if (options.shard_bytes) return save_shards(job, path, *options.shard_bytes);
  const output_options how{.flushes = options.flush};
  const started_file file =
      is_safetensors ? start_safetensors(operation, path, job.layouts, options.metadata, how)
      : takes_names  ? start_npz(operation, path, job.layouts, how)
                     : start_single(operation, path, job.layouts[0], format, how);
  job.fill({&file, 1}, 0);
  return {path};
}

}  // namespace detail::io

std::vector<std::filesystem::path> save(const stream& s, const std::vector<saved_array>& arrays,
                                        const std::filesystem::path& path,
                                        const save_options& options) {
  return detail::io::save_as("save", s, arrays, path, options);
}

std::vector<std::filesystem::path> save(const stream& s, const stored_view& source,
                                        const std::filesystem::path& path,
                                        const save_options& options) {
  return save(s, std::vector{saved_array{std::nullopt, source}}, path, options);
}

}  // namespace restride
