// Parses a TFRecord file of Examples, and writes them anew in each compression:
//
//   interop_examples INPUT FOLDER

#include <filesystem>
#include <utility>

#include "tensorwire/records.h"
#include "tensorwire/tensorwire.h"

namespace tw = tensorwire;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  tw::RecordReader reader = tw::RecordReader::open(argv[1]).value();
  const auto examples = reader.next_batch(SIZE_MAX).value();
  const tw::ExampleParser parser =
      tw::ExampleParser::create(
          {{"floats", tw::DType::float32}, {"ids", tw::DType::int64}, {"words", tw::DType::string}})
          .value();
  tw::ExampleBatch batch;
  parser.parse(examples, batch).value();

  for (const auto& [file, compression] : {std::pair("plain", tw::Compression::none),
                                          {"GZIP", tw::Compression::gzip},
                                          {"ZLIB", tw::Compression::zlib},
                                          {"SNAPPY", tw::Compression::snappy}}) {
    auto writer =
        tw::RecordWriter::create(std::filesystem::path(argv[2]) / file, {compression}).value();
    for (std::size_t row = 0; row < examples.size(); ++row) {
      tw::NamedTensors features;
      for (const auto& [name, values] : batch.values) {
        const auto splits = batch.row_splits.find(name)->values<std::int64_t>().value();
        features.set(name, values.rows(splits[row], splits[row + 1] - splits[row]).value());
      }
      writer.write(tw::encode_example(features).value()).value();
      if (row % 10 == 9) writer.flush().value();
    }
    writer.close().value();
  }
}
