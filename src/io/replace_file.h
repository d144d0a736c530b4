#pragma once

#include <filesystem>
#include <functional>

#include "core/status.h"
#include "tensorwire/input.h"

namespace tensorwire::detail {

/// Takes the next bytes of some output.
using Sink = std::function<Status(Bytes)>;

/// Makes the file at `path` hold what `produce` gives to its sink. Until all of that is on the
/// disk, the old file stays as it was, whatever fails and even if the process is killed.
///
/// A symbolic link is followed, and the old file's permissions are kept. A pipe or a device cannot
/// be replaced, so it is written directly. Errors do not name the file.
Status replace_file(const std::filesystem::path& path,
                    const std::function<Status(const Sink&)>& produce);

}  // namespace tensorwire::detail
