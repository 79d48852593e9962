// Passing on who may use a file to the one that replaces it.
#include "support/files/file_access.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace pixlane::core {
namespace {

namespace fs = std::filesystem;

// What `get(buffer, size)` gives, in the manner of `getxattr`; nothing if it fails.
template <class Get>
std::optional<std::string> fetched(const Get& get) {
  const ssize_t size = get(nullptr, 0);
  if (size < 0) return std::nullopt;
  std::string bytes(size, '\0');
  return size == 0 || get(bytes.data(), bytes.size()) == size ? std::optional(bytes) : std::nullopt;
}

bool copy_attribute(const fs::path& from, int to, const char* name) {
  // These vouch for the old content, and writing to the file would end them too.
  for (const std::string_view stale : {"security.capability", "security.ima", "security.evm"}) {
    if (name == stale) return true;
  }
  const auto value =
      fetched([&](char* buffer, std::size_t size) { return getxattr(from.c_str(), name, buffer, size); });
  if (!value) return false;
  // A security label may be right already, and not be ours to set.
  return value == fetched([&](char* buffer, std::size_t size) { return fgetxattr(to, name, buffer, size); }) ||
         fsetxattr(to, name, value->data(), value->size(), 0) == 0;
}

bool copy_attributes(const fs::path& from, int to) {
  const auto names = fetched([&](char* buffer, std::size_t size) { return listxattr(from.c_str(), buffer, size); });
  if (!names) return errno == ENOTSUP;
  // A new file takes its folder's default ACL, which the old one may not have had.
  fremovexattr(to, "system.posix_acl_access");
  for (std::size_t at = 0; at < names->size(); at += std::strlen(&(*names)[at]) + 1) {
    if (!copy_attribute(from, to, &(*names)[at])) return false;
  }
  return true;
}

}  // namespace

bool copy_access(const fs::path& from, int to) {
  struct stat wanted{};
  struct stat found{};
  if (stat(from.c_str(), &wanted) != 0 || fstat(to, &found) != 0) return false;
  const bool same_owners = wanted.st_uid == found.st_uid && wanted.st_gid == found.st_gid;
  if (!same_owners && fchown(to, wanted.st_uid, wanted.st_gid) != 0) return false;
  // A memory card gives all files the same permissions, and refuses to set any.
  const mode_t permissions = wanted.st_mode & ACCESSPERMS;
  return copy_attributes(from, to) && (fchmod(to, permissions) == 0 || permissions == (found.st_mode & ACCESSPERMS));
}

}  // namespace pixlane::core
