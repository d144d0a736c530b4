#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "core/status.h"
#include "tensorwire/types/input.h"

// What a file is, as far as its first and last bytes tell. Protobuf has no signature, and can start
// as anything else does, so these are guesses for a file that is no good message.
namespace tensorwire::detail::formats {

/// How much of a file's start and end the functions here look at.
inline constexpr std::size_t signature_head_size = 512;
inline constexpr std::size_t signature_tail_size = 8;

/// Whether the file starts as an uncompressed TFRecord file does.
bool starts_as_records(Bytes head);

/// Whether the path's extension, in any letter case, is among `extensions`, each of which has a
/// space after it.
bool has_extension(const std::filesystem::path& path, std::string_view extensions);

/// Whether the name is like that of a checkpoint's data file, x.data-00000-of-00001.
bool is_named_as_shard(const std::filesystem::path& path);

/// Refuses a name that people and tools take for something that neither `save` nor `save_weights`
/// writes, such as x.onnx or saved_model.pb.
Status check_name_is_free(const std::filesystem::path& path);

/// If the file is of a well-known kind that we do not read: what it is, and what to do about it.
std::optional<std::string_view> foreign_format(Bytes head);

/// The same for text, in UTF-8 with no byte order mark.
std::optional<std::string_view> foreign_text(std::string_view text);

}  // namespace tensorwire::detail::formats
