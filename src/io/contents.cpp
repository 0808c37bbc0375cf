// Tells the formats apart.

#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "checkpoint.hpp"
#include "formats.hpp"
#include "text_table.hpp"

namespace restride::detail::io {
namespace {

stored_array open_text(const byte_source& file, const read_options& options) {
  const auto numbers = std::make_shared<spool>(file.subject());
  table_summary table = read_text_table(file, options.text, options.dtype,
                                        [&](std::string_view row) { numbers->append(row); });
  file.require_unchanged();
  return {.bytes = numbers,
          .elements = layout{table.type, table.shape},
          .format = file_format::text,
          .notes = std::move(table.notes),
          .leaves_out_content = table.leaves_out_content};
}

file_format format_of(const input_file& file, const std::filesystem::path& path,
                      const read_options& options) {
  if (options.shape) return file_format::raw;
  if (starts_as_safetensors(file)) return file_format::safetensors;
  if (starts_as_zip(file)) return file_format::npz;
  if (file.size() != 0 && starts_as_npy(file)) return file_format::npy;
  // A damaged checkpoint is told so, and not taken for a table.
  if (path.extension() == ".safetensors") return file_format::safetensors;
  return file.size() == 0 ? file_format::npy : file_format::text;
}

void refuse_misplaced_options(std::string_view subject, file_format format,
                              const read_options& options) {
  const text_options& text = options.text;
  const auto refuse_if = [&](bool is_misplaced, std::string_view cause) {
    if (is_misplaced) throw argument_error{fmt::format("{} is not {}", subject, cause)};
  };
  refuse_if(options.member && format != file_format::npz && format != file_format::safetensors,
            "read as an archive (.npz) or a checkpoint, so it has no members");
  refuse_if(format != file_format::raw && (options.offset != 0 || options.big_endian),
            "raw data, which has a shape given, so it takes no offset or byte order");
  refuse_if(
      format != file_format::text && (text.delimiter || text.decimal || text.skip_rows ||
                                      !text.columns.empty() || !text.missing.empty()),
      "text, so it takes no delimiter, decimal mark, rows to skip, columns or missing values");
}

}  // namespace

file_contents open_contents(std::string_view operation, const std::filesystem::path& path,
                            const read_options& options) {
  if (!options.shape && is_checkpoint_folder_or_index(path)) {
    refuse_misplaced_options(subject_of(operation, path), file_format::safetensors, options);
    return open_checkpoint(operation, path, options.dtype);
  }
  const auto file = std::make_shared<const input_file>(operation, path);
  const file_format format = format_of(*file, path, options);
  refuse_misplaced_options(file->subject(), format, options);
  if (format == file_format::safetensors) return open_safetensors(file, options.dtype);
  if (format == file_format::npz) return open_npz(file, options.dtype);
  if (format == file_format::text) refuse_other_formats(*file);
  stored_array only = format == file_format::raw   ? open_raw(file, options)
                      : format == file_format::npy ? open_npy(file, options.dtype)
                                                   : open_text(*file, options);
  return {file->subject(), format, {{"", [only = std::move(only)] { return only; }}}};
}

const file_member& choose_member(const file_contents& contents,
                                 const std::optional<std::string>& wanted) {
  constexpr std::size_t most_names_shown = 20;
  const auto& [subject, format, members, metadata] = contents;
  const auto is_wanted = [&, ending = format == file_format::npz ? ".npy"
                                                                 : ""](const file_member& member) {
    return !wanted || member.name == *wanted || member.name + ending == *wanted;
  };
  const auto matches = std::ranges::count_if(members, is_wanted);
  if (matches == 1) return *std::ranges::find_if(members, is_wanted);
  if (members.empty()) {
    throw io_error{fmt::format("{} is {} with no arrays", subject,
                               format == file_format::npz ? "an archive" : "a checkpoint")};
  }
  std::string names;
  for (std::size_t i = 0; i < std::min(members.size(), most_names_shown); ++i)
    names += fmt::format("{}'{}'", i == 0 ? "" : ", ", printable(members[i].name));
  if (members.size() > most_names_shown) names += ", ...";
  if (!wanted) {
    throw io_error{fmt::format("{} holds {} arrays: {}", subject, members.size(), names),
                   "name one with `member`"};
  }
  throw io_error{fmt::format("{} has {} member '{}'; it holds {}", subject,
                             matches == 0 ? "no" : "more than one", *wanted, names)};
}

stored_array open_member(const file_contents& contents, const file_member& member) {
  stored_array stored = member.open();
  stored.leaves_out_content = stored.leaves_out_content || contents.members.size() > 1;
  return stored;
}

}  // namespace restride::detail::io
