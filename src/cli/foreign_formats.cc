#include "foreign_formats.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "escape.h"

namespace tensorwire::cli {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view pickle =
    "a Python pickle, as older PyTorch files are; export it to ONNX";

constexpr Signature signatures[] = {
    {0, "\x1f\x8b", "a gzip file; unpack it first, with gunzip or tar"},
    {0, "PK\3\4", "a zip archive, as .npz, .keras and PyTorch files are; unzip it first"},
    {0, "PK\5\6", "an empty zip archive"},
    {0, "\xfd\x37zXZ", "an xz file; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard file; unpack it first"},
    {4, "1AY&SY", "a bzip2 file; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\x89HDF\r\n", "an HDF5 file, as Keras .h5 models are; export it as a SavedModel"},
    {4, "TFL3", "a TensorFlow Lite model, which is a FlatBuffer and not protobuf"},
    {4, "ORTM", "an ONNX Runtime .ort model, which is a FlatBuffer and not protobuf"},
    {0, "GGUF", "a GGUF model, which is not protobuf"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, which is not protobuf"},
    {0, "\x80\x02\x8a\x0a", pickle},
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
    {0, "syntax = \"proto", "a .proto schema; protoc can compile it for --descriptor-set"},
    {0, "model_checkpoint_path:", "a list of TensorFlow checkpoints, which holds no tensor"},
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

// A TFRecord has no magic number, but its first length is followed by a masked CRC-32C of itself.
bool is_tfrecord(std::string_view content) {
  constexpr std::size_t length_size = 8;
  std::uint32_t stored = 0;
  if (content.size() < length_size + sizeof stored) return false;
  std::memcpy(&stored, &content[length_size], sizeof stored);
  std::uint32_t crc = 0xffffffff;
  for (const char byte : content.substr(0, length_size)) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
  }
  return stored == std::rotr(~crc, 15) + 0xa282ead8;
}

}  // namespace

std::optional<std::string_view> foreign_format(std::string_view content,
                                               std::string_view file_name) {
  if (is_tfrecord(content)) {
    return "a TFRecord file, as datasets and TensorBoard logs are: a series of messages, not one";
  }
  constexpr std::string_view table_footer = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  if (content.ends_with(table_footer) || file_name.find(".data-00") != std::string_view::npos) {
    return "part of a TensorFlow checkpoint, which is not protobuf; freeze the graph to read its "
           "variables";
  }
  return matching(signatures, content);
}

std::optional<std::string_view> foreign_text(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return "empty but for white space";
  return matching(text_signatures, lower_case(std::string(text.substr(start, 32))));
}

}  // namespace tensorwire::cli
