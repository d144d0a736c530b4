#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/layers.h"
#include "tensorwire/input.h"

// What a file is, as far as its first and last bytes tell. Protobuf has no signature, and can start
// as anything else does, so these are guesses for a file that is no good message.
namespace tensorwire::detail::formats {

/// How much of a file's start and end the functions here look at.
inline constexpr std::size_t signature_head_size = 512;
inline constexpr std::size_t signature_tail_size = 8;

/// A format of many tensors that is not protobuf.
enum class Container : std::uint8_t { none, safetensors, zip, checkpoint_index, tfrecord };

Container container_of(Bytes head, Bytes tail);

/// Such as "a safetensors file".
std::string_view describe_container(Container container);

/// If the file is of a well-known kind that we do not read: what it is, and what to do about it.
std::optional<std::string_view> foreign_format(Bytes head);

/// The same for text, in UTF-8 with no byte order mark.
std::optional<std::string_view> foreign_text(std::string_view text);

}  // namespace tensorwire::detail::formats
