#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "formats/tfrecord/reader.h"
#include "fuzz/targets.h"
#include "numbers2.pb.h"
#include "numbers3.pb.h"
#include "records/example_reference.h"
#include "records/examples.h"
#include "records/field_reference.h"
#include "records/tfrecord.h"
#include "support/outcome.h"
#include "support/slices.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

std::string check_example(const std::string& wire) { return compare_example(wire).difference; }

std::string check_field(const std::string& wire) {
  return compare_fields(wire, numbers::Proto2::default_instance()).difference +
         compare_fields(wire, numbers::Proto3::default_instance()).difference;
}

std::string generate_for_field(std::uint64_t seed) {
  return random_numbers(
      seed % 2 == 0 ? *numbers::Proto2::descriptor() : *numbers::Proto3::descriptor(), seed);
}

template <class T, class Values>
std::string packed_difference(const std::string& payload, bool is_sound, const Values& expected,
                              bool fits = true) {
  const Sliced sliced = Sliced::every(payload, 1 + std::hash<std::string>()(payload) % 300);
  const auto count = static_cast<std::size_t>(expected.size());
  const std::size_t size = is_sound ? count + 100 : payload.size();
  const auto memory = std::make_unique<T[]>(size);
  const std::span out(memory.get(), size);
  for (const Input& input : {Input(payload), Input(sliced.slices())}) {
    std::ranges::fill(out, T{1});
    const auto decoded = decode_packed(input, out);
    const auto counted = count_packed(input);
    if (decoded.has_value() != (is_sound && fits) || counted.has_value() != is_sound)
      return "the verdicts differ";
    if (!decoded) continue;
    if (*decoded != count || *counted != count || !std::ranges::equal(out.first(count), expected)) {
      return "decode_packed gives other values";
    }
    if (std::ranges::count(out.subspan(count), T{1}) != 100) return "decode_packed writes too far";
  }
  if (!is_sound || !fits) return "";
  std::string written(packed_size(out.first(count)), '\0');
  if (!encode_packed(out.first(count), written)) return "encode_packed refuses its own size";
  return written == varints({expected.begin(), expected.end()}) ? "" : "encode_packed differs";
}

std::string check_packed(const std::string& payload) {
  numbers::Proto3 message;
  const bool is_sound = message.ParseFromString(bytes_field(3, payload) + bytes_field(4, payload) +
                                                bytes_field(5, payload) + bytes_field(13, payload));
  // Protobuf drops the bits that do not fit, and we refuse to.
  const bool fits_32_bits = std::ranges::all_of(message.int64s(), [](std::int64_t value) {
    return value >= INT32_MIN && value <= UINT32_MAX;
  });
  return packed_difference<std::int32_t>(payload, is_sound, message.int32s(), fits_32_bits) +
         packed_difference<std::int64_t>(payload, is_sound, message.int64s()) +
         packed_difference<std::uint32_t>(payload, is_sound, message.uint32s(), fits_32_bits) +
         packed_difference<bool>(payload, is_sound, message.bools());
}

std::string generate_for_packed(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto shortest = random() % 64;
  std::string payload;
  for (auto count = random() % (seed % 8 == 0 ? 9000 : 200); count > 0; --count) {
    payload += varint(random() >> (shortest + random() % (64 - shortest)));
  }
  return payload;
}

// The records up to the first fault, and whether there is none.
std::pair<std::vector<std::string>, bool> plain_records(std::string_view file) {
  std::vector<std::string> records;
  while (file.size() >= 16) {
    std::uint64_t size = 0;
    std::memcpy(&size, file.data(), sizeof size);
    if (size > file.size() - 16) break;
    const std::string data(file.substr(12, size));
    if (!file.starts_with(framed({data}))) break;
    records.push_back(data);
    file.remove_prefix(size + 16);
  }
  return {records, file.empty()};
}

// The first `head` bytes have been read already, as when the command has looked at them.
Reading read_content(const std::string& content, std::size_t head, std::size_t batch_size) {
  detail::io::File file(memfd_create("records", 0));
  file.write(detail::bytes_of(content)).value();
  lseek(file.descriptor(), static_cast<off_t>(head), SEEK_SET);
  RecordReader reader = detail::formats::open_records(
                            std::move(file), detail::bytes_of(content).first(head), "", {1 << 20})
                            .value();
  return read_all(reader, batch_size);
}

// The content of one whole gzip member, unless it is large.
std::optional<std::string> inflated_by_zlib(std::string member) {
  std::string plain(1 << 16, '\0');
  z_stream stream{};
  inflateInit2(&stream, 31);
  stream.next_in = reinterpret_cast<Bytef*>(member.data());
  stream.avail_in = static_cast<uInt>(member.size());
  stream.next_out = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_out = static_cast<uInt>(plain.size());
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_in == 0;
  plain.resize(stream.total_out);
  inflateEnd(&stream);
  return is_whole ? std::optional(plain) : std::nullopt;
}

std::string check_records(const std::string& content) {
  const auto [records, is_whole] = plain_records(content);
  const auto kind = detail::formats::sniff_records(detail::bytes_of(content));
  const Reading single = read_content(content, 0, 0);
  if (!single.records.empty() && !kind) return "it has records, but does not look like it";
  const Reading batched = read_content(content, content.size() % 29 * content.size() / 29, 3);
  if (batched.records != single.records || batched.error.has_value() != single.error.has_value()) {
    return "batches differ";
  }
  if (const auto plain = inflated_by_zlib(content); plain && kind == Compression::gzip) {
    const auto [inside, ends_well] = plain_records(*plain);
    if (single.records != inside || single.error.has_value() == ends_well) {
      return "zlib finds other records";
    }
  }
  if (kind.value_or(Compression::none) != Compression::none) return "";
  if (single.records != records || single.error.has_value() == is_whole)
    return "the records differ";

  if (content.size() < 12) return "";
  // Only a sound first header shows that a file is Snappy.
  const Compression wrapper = compressions[1 + content.size() % (kind ? 3 : 2)];
  const Reading inflated = read_content(compressed(content, wrapper), 0, 0);
  return inflated.records == records && inflated.error.has_value() != is_whole
             ? ""
             : "compressed, it differs";
}

std::string generate_for_records(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::string> records(random() % 6);
  for (std::string& record : records) record.assign(random() % 90, static_cast<char>(random()));
  std::string file = framed(records);
  // No mutation would find the checksum of a false length.
  if (random() % 4 == 0) file += record_header(random() >> random() % 64) + "data";
  const auto compression = compressions[random() % compressions.size()];
  const std::size_t cut = compression == Compression::gzip ? random() % (file.size() + 1) : 0;
  return (cut == 0 ? "" : compressed(file.substr(0, cut), compression)) +
         compressed(file.substr(cut), compression);
}

// The input is one block, so that a mutation need not mend the length before it.
std::string check_snappy(const std::string& block) {
  const auto size = static_cast<std::uint32_t>(block.size());
  const std::string file = raw<std::uint32_t>({__builtin_bswap32(size)}) + block;
  const Reading reading = read_content(file, 0, 2);
  std::size_t plain_size = 0;
  std::string plain;
  if (!snappy::GetUncompressedLength(block.data(), size, &plain_size) || plain_size > 1 << 18 ||
      !snappy::Uncompress(block.data(), size, &plain)) {
    return "";
  }
  const auto [records, is_whole] = plain_records(plain);
  if (records.empty()) return "";
  if (size > snappy::MaxCompressedLength(plain_size)) return "";  // No compressor writes that.
  return reading.records == records && reading.error.has_value() != is_whole
             ? ""
             : "Snappy itself finds other records";
}

std::string generate_for_snappy(std::uint64_t seed) {
  return snappy_block(framed(mixed_records(1 + seed % 7, static_cast<unsigned>(seed % 9))))
      .substr(4);
}

std::string check_sequence(const std::string& wire) {
  return compare_sequence_example(wire).difference;
}

// The input is a TensorProto, which a feature must give just as decode does.
std::string check_serialized(const std::string& wire) {
  const auto info = inspect(wire);
  if (info && info->decoded_size > 1 << 20) return "";
  const auto expected = decode(wire);
  const DType dtype = expected ? expected->dtype() : DType::float32;
  const std::vector examples(2, example_of(entry("t", bytes_list({wire}))));
  const auto batch = parse_examples({{.name = "t", .dtype = dtype, .serialized = true}}, examples);
  if (batch.has_value() != expected.has_value()) return "the verdicts differ";
  if (!expected) return "";
  return element_bytes(*batch->values.find("t")) ==
                 element_bytes(*expected) + element_bytes(*expected)
             ? ""
             : "the values differ";
}

std::string generate_for_serialized(std::uint64_t seed) {
  const Tensor tensor = seed % 2 == 0 ? tensor_from(std::vector<float>(seed % 40, 1.5F))
                                      : Tensor::from_strings({"a", "", "bc"}, {3}).value();
  return encode(tensor, {.encoding = seed % 4 == 0 ? Encoding::raw : Encoding::compact}).value();
}

const FuzzRegistration record_targets = {{"sequence", check_sequence, random_sequence_example},
                                         {"serialized", check_serialized, generate_for_serialized},
                                         {"snappy", check_snappy, generate_for_snappy},
                                         {"example", check_example, random_example},
                                         {"field", check_field, generate_for_field},
                                         {"packed", check_packed, generate_for_packed},
                                         {"records", check_records, generate_for_records}};

}  // namespace
}  // namespace tensorwire::test
