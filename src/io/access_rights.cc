#include "io/access_rights.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

namespace tensorwire::detail::io {
namespace {

constexpr const char* acl_attribute = "system.posix_acl_access";

// `get` is a call that gives a size when it has no buffer, as those for attributes do.
template <class Get>
std::optional<std::string> attribute_text(Get get) {
  ssize_t size = get(nullptr, 0);
  if (size < 0) return std::nullopt;
  std::string text(static_cast<std::size_t>(size), '\0');
  size = get(text.data(), text.size());
  if (size < 0) return std::nullopt;
  return text.substr(0, static_cast<std::size_t>(size));
}

bool copy_attribute(const char* old, const char* name, const File& file) {
  const auto value =
      attribute_text([&](char* out, std::size_t size) { return getxattr(old, name, out, size); });
  return value && fsetxattr(file.descriptor(), name, value->data(), value->size(), 0) == 0;
}

// These vouch for the old content, or grant it privileges.
bool belongs_to_the_content(std::string_view name) {
  return name == "security.capability" || name == "security.ima" || name == "security.evm";
}

bool lacks_attribute() { return errno == ENODATA || errno == ENOTSUP; }

}  // namespace

void copy_access_rights(const std::filesystem::path& old, const File& file) {
  const int descriptor = file.descriptor();
  struct stat status{};
  if (stat(old.c_str(), &status) != 0) return;

  const std::string names = attribute_text([&](char* out, std::size_t size) {
                              return listxattr(old.c_str(), out, size);
                            }).value_or("");
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    const std::string_view name = &names[at];
    if (name != acl_attribute && !belongs_to_the_content(name)) {
      copy_attribute(old.c_str(), &names[at], file);
    }
  }

  // Only root may give a file away.
  const bool same_group = fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                          fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;
  const bool had_acl = getxattr(old.c_str(), acl_attribute, nullptr, 0) >= 0 || !lacks_attribute();
  // Without an ACL of its own, the file must not keep one that its folder handed down.
  const bool same_acl = had_acl ? same_group && copy_attribute(old.c_str(), acl_attribute, file)
                                : fremovexattr(descriptor, acl_attribute) == 0 || lacks_attribute();

  mode_t mode = status.st_mode & 0777U;
  if (!same_acl) {
    mode &= 0700U;
  } else if (!same_group) {
    mode &= 0700U | (mode >> 3 & 07U);  // the old group's members now count as others
  }
  fchmod(descriptor, mode);
}

}  // namespace tensorwire::detail::io
