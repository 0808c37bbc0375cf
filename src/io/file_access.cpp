#include "file_access.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>

namespace restride::detail::io {
namespace {

bool copy_owner(const struct stat& old, int draft) {
  struct stat made{};
  if (::fstat(draft, &made) != 0) return false;
  return (made.st_uid == old.st_uid && made.st_gid == old.st_gid) ||
         ::fchown(draft, old.st_uid, old.st_gid) == 0;
}

bool copy_attributes(const std::filesystem::path& old_path, int draft) {
  // The folder may have given the draft a list that the old file lacks.
  ::fremovexattr(draft, "system.posix_acl_access");
  std::string names(XATTR_LIST_MAX, '\0');
  const auto listed = ::listxattr(old_path.c_str(), names.data(), names.size());
  if (listed < 0) return errno == ENOTSUP;
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const char* name = names.data(); name < names.data() + listed;) {
    const std::string_view kind = name;
    // The other kinds are the system's to give, and some describe the old content.
    if (kind.starts_with("system.") || kind.starts_with("user.")) {
      const auto size = ::getxattr(old_path.c_str(), name, value.data(), value.size());
      if (size < 0 || ::fsetxattr(draft, name, value.data(), size, 0) != 0) return false;
    }
    name += kind.size() + 1;
  }
  return true;
}

}  // namespace

bool copy_access(const std::filesystem::path& old_path, const struct stat& old, int draft) {
  if (!copy_owner(old, draft)) return false;
  // Some file systems have no permissions to set, so a failure here is no reason to stop.
  ::fchmod(draft, old.st_mode & 0777);
  return copy_attributes(old_path, draft);
}

}  // namespace restride::detail::io
