#include "formats/signatures.h"

#include <fnmatch.h>

#include <cstring>
#include <string>

#include "codec/elements/checksum.h"
#include "core/text.h"

namespace tensorwire::detail::formats {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view pickle =
    "a Python pickle that torch.save did not write; save its tensors with that or with safetensors";

constexpr Magic signatures[] = {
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
    {0, "\x80\x02\x63", pickle},
    {0, "\x80\x03}", pickle},
    {0, "\x80\x03\x63", pickle},
    {0, "\x80\x02]", pickle},
    {0, "\x80\x03]", pickle},
    {0, "\x80\x04\x95", pickle},
    {0, "\x80\x05\x95", pickle},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "%PDF-", "a PDF document"},
};

constexpr std::string_view web_page =
    "an HTML page, as a failed download leaves; fetch the raw file instead";

// In lower case, and after any white space.
constexpr Magic text_signatures[] = {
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
std::optional<std::string_view> matching(const Magic (&table)[N], std::string_view content) {
  for (const Magic& signature : table) {
    if (content.size() > signature.offset &&
        content.substr(signature.offset).starts_with(signature.magic)) {
      return signature.description;
    }
  }
  return std::nullopt;
}

}  // namespace

// A TFRecord has no magic number, but its first length is followed by a checksum of itself.
bool starts_as_records(Bytes head) {
  constexpr std::size_t length_size = 8;
  std::uint32_t stored = 0;
  if (head.size() < length_size + sizeof stored) return false;
  std::memcpy(&stored, &head[length_size], sizeof stored);
  return stored == masked_crc(simd::active().crc32c(0, head.data(), length_size));
}

bool has_extension(const std::filesystem::path& path, std::string_view extensions) {
  const std::string name = lower_case(path.filename().native());
  const std::size_t dot = name.rfind('.');
  return dot != std::string::npos &&
         extensions.find(name.substr(dot) + ' ') != std::string_view::npos;
}

Status check_name_is_free(const std::filesystem::path& path) {
  constexpr std::string_view others =
      ".onnx .ort .onnx_data .meta .ckpt .h5 .hdf5 .keras .tflite .gguf .pkl .pickle .joblib "
      ".msgpack "
      ".safetensor .tfrecord .tfrecords .pbtxt .txtpb .textproto .prototxt .txt .json .jsonl .csv "
      ".tsv "
      ".yaml .yml .xml .mat .parquet .arrow .png .jpg .jpeg .wav .zip .tar .gz .tgz .xz .bz2 .zst ";
  const std::string name = lower_case(path.filename().native());
  const bool is_part_of_model =
      name == "saved_model.pb" || name == "fingerprint.pb" || name == "keras_metadata.pb" ||
      name == "checkpoint" || name.find(".tfevents.") != std::string::npos ||
      is_named_as_shard(name) ||
      (name.find("pytorch_model") != std::string::npos && name.ends_with(".bin"));
  if (!is_part_of_model && !has_extension(path, others)) {
    // A link is written through, so the name that it leads to counts too.
    std::error_code problem;
    const std::filesystem::path target = canonical(path, problem);
    const bool has_other_name =
        !problem && is_regular_file(target, problem) && target.filename() != path.filename() &&
        !path.native().starts_with("/dev/") && !path.native().starts_with("/proc/");
    return has_other_name ? check_name_is_free(target) : Status();
  }
  return fail(
      ErrorCode::unsupported, 0, "its name promises a kind of file that this does not write; ",
      "use .safetensors, .npz, .npy or .pb, or for a model that still runs, update its weights");
}

bool is_named_as_shard(const std::filesystem::path& path) {
  constexpr const char* pattern = ".data-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]";
  return fnmatch(pattern, path.extension().c_str(), 0) == 0;
}

std::optional<std::string_view> foreign_format(Bytes head) {
  return matching(signatures, as_chars(head));
}

std::optional<std::string_view> foreign_text(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return "empty but for white space";
  if (text[start] == '{' && text.find("\"weightsManifest\"") != std::string_view::npos) {
    return "a TensorFlow.js model; convert it to a SavedModel with tensorflowjs_converter";
  }
  return matching(text_signatures, lower_case(text.substr(start, 32)));
}

}  // namespace tensorwire::detail::formats
