#include <zlib.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "race.h"
#include "rows.h"
#include "support/files.h"
#include "tensorwire/records.h"

#ifdef TENSORWIRE_HAS_ZIP_MEMBERS
#include "core/text.h"
#include "formats/zip/member.h"
#endif

namespace tensorwire::bench {
namespace {

// A text model's input of about 800 bytes: 128 token ids, 128 features of two decimals, a label.
const std::vector<FeatureSpec> text_specs = {{"ids", DType::int64, Shape{128}},
                                             {"features", DType::float32, Shape{128}},
                                             {"label", DType::int64, Shape{}}};

std::string text_example(std::mt19937_64& random) {
  std::array<std::int64_t, 128> ids{};
  std::array<float, 128> features{};
  for (std::int64_t& id : ids) id = static_cast<std::int64_t>(random() % 30522 >> random() % 8);
  for (float& value : features) value = static_cast<float>(random() % 200) / 100;
  NamedTensors example;
  example.set("ids", TensorView::of(ids, {128}).value()).value();
  example.set("features", TensorView::of(features, {128}).value()).value();
  example.set("label", TensorView::of(std::span(ids).first(1), {}).value()).value();
  return encode_example(example).value();
}

// Copies of one file, which is quicker than compressing each.
struct TextFiles {
  TextFiles(std::size_t file_count, std::size_t examples_each, Compression compression)
      : examples(file_count * examples_each) {
    std::mt19937_64 random(1);
    RecordWriter writer = RecordWriter::create(folder / "0", {compression}).value();
    for (std::size_t i = 0; i < examples_each; ++i) writer.write(text_example(random)).value();
    writer.close().value();
    for (std::size_t i = 0; i < file_count; ++i) {
      paths.push_back(folder / std::to_string(i));
      if (i != 0) std::filesystem::copy_file(paths[0], paths[i]);
    }
  }

  test::ScratchFolder folder;
  std::vector<std::filesystem::path> paths;
  std::size_t examples;
};

Contender example_reader(std::string name, const TextFiles& files,
                         const ExampleReaderOptions& options) {
  const auto found = std::make_shared<std::int64_t>(0);
  const auto run = [&files, options, found](std::size_t) {
    ExampleReader reader = ExampleReader::open(files.paths, text_specs, options).value();
    *found = 0;
    for (ExampleBatch batch; reader.next(batch).value();) {
      *found += batch.values.find("label")->shape()[0];
    }
  };
  return {std::move(name), run,
          [&files, found] { require(std::cmp_equal(*found, files.examples), "another count"); }};
}

void race_own_loop(Race& race, std::size_t shuffle, double target) {
  const TextFiles files(8, 20'000, Compression::none);
  std::size_t found = 0;
  const auto own_loop = [&](std::size_t) {
    const ExampleParser parser = ExampleParser::create(text_specs).value();
    ExampleBatch batch;
    found = 0;
    for (const std::filesystem::path& path : files.paths) {
      RecordReader reader = RecordReader::open(path).value();
      for (std::span<const Bytes> records; !(records = reader.next_batch(1024).value()).empty();) {
        parser.parse(records, batch).value();
        found += records.size();
      }
    }
  };
  race.expect_within("ours", target, "loop");
  race.run({example_reader("ours", files, {.shuffle = shuffle}),
            {"loop", own_loop, [&] { require(found == files.examples, "another count"); }}});
}

void race_threads(Race& race, std::size_t shuffle) {
  const TextFiles files(16, 15'000, Compression::gzip);
  std::vector contenders = {example_reader("ours", files, {.threads = 2, .shuffle = shuffle}),
                            example_reader("one thread", files, {.shuffle = shuffle})};
  for (Contender& contender : contenders) {
    contender.now = [] { return Nanoseconds(std::chrono::steady_clock::now().time_since_epoch()); };
  }
  race.expect_faster("one thread", 1.7);
  race.run(contenders);
}

// zlib gets the bytes in memory, and does nothing with what it inflates.
std::size_t inflate_by_zlib(std::string& stored, int window_bits, std::span<std::byte> out) {
  z_stream stream{};
  require(inflateInit2(&stream, window_bits) == Z_OK, "zlib does not start");
  stream.next_in = reinterpret_cast<Bytef*>(stored.data());
  stream.avail_in = static_cast<uInt>(stored.size());
  do {
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = static_cast<uInt>(out.size());
  } while (inflate(&stream, Z_NO_FLUSH) == Z_OK);
  inflateEnd(&stream);
  return stream.total_out;
}

void race_gzip_records(Race& race) {
  const TextFiles files(1, 40'000, Compression::gzip);
  std::string stored = test::file_content(files.paths[0]);
  std::vector<std::byte> out(128 << 10);
  constexpr int gzip_window_bits = MAX_WBITS + 16;
  const std::size_t size = inflate_by_zlib(stored, gzip_window_bits, out);
  std::size_t found = 0;
  const auto ours = [&](std::size_t) {
    RecordReader reader = RecordReader::open(files.paths[0]).value();
    found = 0;
    while (const auto record = reader.next().value()) found += record->size() + 16;
  };
  const auto zlib = [&](std::size_t) { found = inflate_by_zlib(stored, gzip_window_bits, out); };
  const auto verify = [&] { require(found == size, "another size"); };
  race.expect_faster("zlib", 2);
  race.run({{"ours", ours, verify}, {"zlib", zlib, verify}});
}

#ifdef TENSORWIRE_HAS_ZIP_MEMBERS
// Weights as numpy.savez_compressed stores them.
void race_zip_member(Race& race) {
  std::mt19937_64 random(1);
  std::normal_distribution<float> weight(0, 0.02F);
  std::vector<float> weights(4 << 20);
  for (float& value : weights) value = weight(random);
  const Bytes plain = std::as_bytes(std::span(weights));
  uLongf size = compressBound(plain.size());
  std::string stored(size, '\0');
  compress(reinterpret_cast<Bytef*>(stored.data()), &size,
           reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  stored = stored.substr(2, size - 6);  // less zlib's header and trailer

  const Bytes archive = detail::bytes_of(stored);
  const auto member = detail::formats::open_zip_member(
                          std::make_shared<detail::io::SliceSource>(std::span(&archive, 1)),
                          {0, stored.size(), plain.size(), true})
                          .value();
  std::vector<std::byte> out(plain.size());
  const auto verify = [&] {
    require(std::ranges::equal(out, plain), "other bytes");
    std::ranges::fill(out, std::byte{0});
  };
  race.expect_faster("zlib", 2);
  race.run({{"ours", [&](std::size_t) { member->read(0, out).value(); }, verify},
            {"zlib", [&](std::size_t) { inflate_by_zlib(stored, -MAX_WBITS, out); }, verify}});
}
#endif

}  // namespace

void add_reader_rows() {
  add_row("records/inflate/gzip records", 10, race_gzip_records);
#ifdef TENSORWIRE_HAS_ZIP_MEMBERS
  add_row("records/inflate/deflated .npz member", 10, race_zip_member);
#endif
  add_row("records/ExampleReader/in order", 10, [](Race& race) { race_own_loop(race, 0, 1.1); });
  add_row("records/ExampleReader/shuffled", 10,
          [](Race& race) { race_own_loop(race, 10'000, 1.5); });
  add_row("records/two threads/in order", 8, [](Race& race) { race_threads(race, 0); });
  add_row("records/two threads/shuffled", 8, [](Race& race) { race_threads(race, 10'000); });
}

}  // namespace tensorwire::bench
