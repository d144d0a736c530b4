#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "memory_use.h"
#include "workload.h"

namespace tensorwire::bench {
namespace {

/// A padded float32 tensor in a temporary file, which writing leaves in the page cache.
class TensorFile {
 public:
  explicit TensorFile(std::size_t size)
      : values_(random_floats(size / sizeof(float))),
        wire_(encode(TensorView::of(values_, Shape{values_.size()}).value(), {.align = true})
                  .value()),
        path_((std::filesystem::temp_directory_path() / "tensorwire-bench-XXXXXX").string()) {
    const int descriptor = mkstemp(path_.data());
    require(descriptor >= 0, "cannot create a temporary file");
    close(descriptor);
    if (!(std::ofstream(path_, std::ios::binary) << wire_ << std::flush)) {
      unlink(path_.c_str());
      require(false, "cannot write a temporary file");
    }
  }
  TensorFile(const TensorFile&) = delete;
  TensorFile& operator=(const TensorFile&) = delete;
  ~TensorFile() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& wire() const { return wire_; }
  [[nodiscard]] std::size_t payload_size() const { return bytes_in(values_).size(); }

  void verify(Bytes found) const {
    require(same_bytes(found, bytes_in(values_)), "the values differ");
  }

 private:
  std::vector<float> values_;
  std::string wire_;
  std::string path_;
};

AlignedBytes load_with_protobuf(const std::string& path) {
  const std::size_t size = std::filesystem::file_size(path);
  const AlignedBytes wire = allocate_aligned(size);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(wire.get()), static_cast<std::streamsize>(size));
  proto::TensorProto message;
  parse_with_protobuf({wire.get(), size}, message);
  const Bytes content = bytes_in(message.tensor_content());
  AlignedBytes values = allocate_aligned(content.size());
  std::memcpy(values.get(), content.data(), content.size());
  return values;
}

void load_row(Race& race) {
  const TensorFile file(256 * mib);
  race.expect_faster("protobuf", 6);
  race.record("peak memory", peak_memory([&] { load(file.path()).value(); }));
  race.record("tensor size", file.payload_size());
  race.expect_within("peak memory", 1.05, "tensor size");
  Tensor loaded;
  AlignedBytes copied;
  race.run({{"ours", [&](std::size_t) { loaded = load(file.path()).value(); },
             [&] { file.verify(loaded.bytes()); }, [&] { loaded = {}; }},
            {"protobuf", [&](std::size_t) { copied = load_with_protobuf(file.path()); },
             [&] { file.verify({copied.get(), file.payload_size()}); }, [&] { copied.reset(); }}});
}

// A tensor 1,024 times the size must not take twice as long.
template <class Open>
void constant_time_row(Race& race, Open open) {
  constexpr std::size_t calls = 50;
  const TensorFile large(64 * mib);
  const TensorFile small(64 * kib);
  decltype(open(small)) opened;
  const auto contender = [&](const char* name, const TensorFile& file) -> Contender {
    const auto run = [&](std::size_t) {
      for (std::size_t i = 0; i < calls; ++i) opened = open(file);
    };
    return {name, run, [&] { file.verify(opened.bytes()); }};
  };
  race.expect_within("ours", 2, "64 KiB");
  race.run({contender("ours", large), contender("64 KiB", small)}, calls);
}

}  // namespace

void add_file_rows() {
  add_row("files/load/256 MiB, cached", 5, load_row);
  add_row("files/view/64 MiB", 20, [](Race& race) {
    constant_time_row(race, [](const TensorFile& file) { return view(file.wire()).value(); });
  });
  add_row("files/map_file/64 MiB", 20, [](Race& race) {
    constant_time_row(race, [](const TensorFile& file) { return map_file(file.path()).value(); });
  });
}

}  // namespace tensorwire::bench
