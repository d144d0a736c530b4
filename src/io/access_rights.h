#pragma once

#include <filesystem>

#include "io/file.h"

namespace tensorwire::detail::io {

/// Gives a new, private file the owner, permissions, ACL and extended attributes of the one that it
/// will replace. Where the system refuses any of that, others get less access, never more.
void copy_access_rights(const std::filesystem::path& old, const File& file);

}  // namespace tensorwire::detail::io
