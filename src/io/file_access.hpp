#pragma once

#include <sys/stat.h>

#include <filesystem>

namespace restride::detail::io {

/// Gives the open file `draft` the owner, group, mode, access control list and users' attributes of
/// the file at `old_path`, whose status is `old`. If it cannot, `errno` says why.
[[nodiscard]] bool copy_access(const std::filesystem::path& old_path, const struct stat& old,
                               int draft);

}  // namespace restride::detail::io
