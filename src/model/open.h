#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "formats/document.h"

// Working out what a file is, and having its format list it. Errors name the file.
namespace tensorwire::detail::model {

/// With `may_map`, even finding the tensors may map the file.
Result<std::unique_ptr<DocumentStream>> open_stream(const std::filesystem::path& path,
                                                    const WeightsOptions& options,
                                                    bool may_map = false);

/// For a file with no name, and so no folder, such as standard input.
Result<std::unique_ptr<DocumentStream>> open_stream(File file, const std::string& label,
                                                    const WeightsOptions& options);

/// Opens any file but one of records.
Result<DocumentPointer> open_document(const std::filesystem::path& path,
                                      const WeightsOptions& options, bool may_map = false);

/// Likewise for a model that is no file.
Result<DocumentPointer> open_document(Content content, const std::string& label,
                                      const WeightsOptions& options);

}  // namespace tensorwire::detail::model
