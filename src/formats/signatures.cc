#include "formats/signatures.h"

#include <cstring>
#include <string>

#include "codec/elements/checksum.h"
#include "core/text.h"

namespace tensorwire::detail::formats {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view pickle =
    "a Python pickle, as older PyTorch files are; save its tensors with safetensors, or export it "
    "to ONNX";

constexpr Signature signatures[] = {
    {0, "\x1f\x8b", "a gzip file; unpack it first, with gunzip or tar"},
    {0, "\xfd\x37zXZ", "an xz file; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard file; unpack it first"},
    {4, "1AY&SY", "a bzip2 file; unpack it first"},
    {257, "ustar\0"sv, "a tar archive; unpack it first"},
    {257, "ustar  \0"sv, "a tar archive; unpack it first"},
    {0, "\x89HDF\r\n",
     "an HDF5 file, as Keras .h5 models are; load it in Keras, and export it as a SavedModel"},
    {4, "TFL3",
     "a TensorFlow Lite model, which is a FlatBuffer; use the SavedModel that it was made from, or "
     "convert it to ONNX with tf2onnx"},
    {4, "ORTM",
     "an ONNX Runtime .ort model, which is a FlatBuffer; use the .onnx file that it was made from"},
    {0, "GGUF",
     "a GGUF model; use the safetensors files that it was made from, or read it with Python's "
     "gguf"},
    {0, "\x80\x02\x8a\x0a", pickle},
    {0, "\x80\x02}", pickle},
    {0, "\x80\x02c", pickle},
    {0, "\x80\x03}", pickle},
    {0, "\x80\x03c", pickle},
    {0, "\x80\x04\x95", pickle},
    {0, "\x80\x05\x95", pickle},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "%PDF-", "a PDF document"},
};

constexpr std::string_view web_page =
    "an HTML page, as a failed download leaves; fetch the raw file instead";

// In lower case, and after any white space.
constexpr Signature text_signatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer, not the file itself; run `git lfs pull`"},
    {0, "/annex/objects/", "a git-annex pointer, not the file itself; run `git annex get`"},
    {0, "<!doctype html", web_page},
    {0, "<html", web_page},
    {0, "<head", web_page},
    {0, "<body", web_page},
    {0, "<!--", web_page},
    {0, "<?xml", "an XML document, not protobuf"},
    {0, "syntax = \"proto", "a .proto schema; protoc can compile it to a descriptor set"},
};

template <std::size_t N>
std::optional<std::string_view> matching(const Signature (&table)[N], std::string_view content) {
  for (const Signature& signature : table) {
    if (content.size() > signature.offset &&
        content.substr(signature.offset).starts_with(signature.magic)) {
      return signature.description;
    }
  }
  return std::nullopt;
}

// A TFRecord has no magic number, but its first length is followed by a checksum of itself.
bool starts_with_checked_length(Bytes head) {
  constexpr std::size_t length_size = 8;
  std::uint32_t stored = 0;
  if (head.size() < length_size + sizeof stored) return false;
  std::memcpy(&stored, &head[length_size], sizeof stored);
  return stored == masked_crc(simd::active().crc32c(0, head.data(), length_size));
}

// The 64-bit length of a header that is far shorter, and then a JSON object.
bool starts_as_safetensors(std::string_view head) {
  if (head.size() <= 8 || head.substr(4, 4) != "\0\0\0\0"sv) return false;
  const std::size_t brace = head.find_first_not_of(" \t\r\n", 8);
  return brace != std::string_view::npos && head[brace] == '{';
}

}  // namespace

Container container_of(Bytes head, Bytes tail) {
  const std::string_view start = as_chars(head);
  if (starts_with_checked_length(head)) return Container::tfrecord;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Container::zip;
  if (starts_as_safetensors(start)) return Container::safetensors;
  const bool is_table = as_chars(tail).ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb");
  return is_table ? Container::checkpoint_index : Container::none;
}

std::string_view describe_container(Container container) {
  switch (container) {
    case Container::safetensors: return "a safetensors file";
    case Container::zip: return "a zip archive, as .npz files are";
    case Container::checkpoint_index: return "the index of a TensorFlow checkpoint";
    case Container::tfrecord: return "a TFRecord file";
    case Container::none: break;
  }
  return "";
}

std::optional<std::string_view> foreign_format(Bytes head) {
  return matching(signatures, as_chars(head));
}

std::optional<std::string_view> foreign_text(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return "empty but for white space";
  return matching(text_signatures, lower_case(text.substr(start, 32)));
}

}  // namespace tensorwire::detail::formats
