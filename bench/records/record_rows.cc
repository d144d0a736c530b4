#include <fcntl.h>
#include <unistd.h>

#include <random>
#include <string>
#include <vector>

#include "race.h"
#include "rows.h"
#include "support/files.h"
#include "tensorwire/records.h"

namespace tensorwire::bench {
namespace {

void race_readers(Race& race, std::size_t record_size, std::size_t records_at_once) {
  const test::ScratchFolder folder;
  const std::filesystem::path path = folder / "records";
  const std::size_t count = (std::size_t{256} << 20) / record_size;
  std::mt19937_64 random(1);
  std::string data(2 * record_size, '\0');
  for (char& byte : data) byte = static_cast<char>(random());
  RecordWriter writer = RecordWriter::create(path).value();
  for (std::size_t i = 0; i < count; ++i)
    writer.write({data.data() + i % record_size, record_size}).value();
  writer.close().value();

  std::size_t found = 0;
  const auto ours = [&](std::size_t) {
    RecordReader reader = RecordReader::open(path).value();
    found = 0;
    if (records_at_once == 1) {
      while (const auto record = reader.next().value()) found += record->size() + 16;
      return;
    }
    for (std::size_t before = 1; before != found;) {
      before = found;
      for (const Bytes record : reader.next_batch(records_at_once).value())
        found += record.size() + 16;
    }
  };
  const auto verify = [&] { require(found == std::filesystem::file_size(path), "another size"); };
  std::vector<Contender> contenders = {{"ours", ours, verify}};

  // Into one buffer that stays in the cache, of the best of these sizes.
  std::vector<std::byte> memory((1 << 20) + max_shift);
  std::byte* const buffer =
      memory.data() + (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % max_shift;
  for (const std::size_t kib : {32U, 128U, 1024U}) {
    const auto plain = [&, kib](std::size_t) {
      const int file = open(path.c_str(), O_RDONLY);
      found = 0;
      for (ssize_t size = 0; (size = read(file, buffer, kib << 10)) > 0;)
        found += static_cast<std::size_t>(size);
      close(file);
    };
    contenders.push_back({"read@" + std::to_string(kib) + " KiB", plain, verify});
  }
  race.expect_within("ours", 1.5, "read");
  race.run(contenders);
}

}  // namespace

void add_record_rows() {
  add_row("records/read/1 KiB", 15, [](Race& race) { race_readers(race, 1 << 10, 1); });
  add_row("records/read/1 KiB, by 1,024", 15,
          [](Race& race) { race_readers(race, 1 << 10, 1024); });
  add_row("records/read/100 KiB", 15, [](Race& race) { race_readers(race, 100 << 10, 1); });
}

}  // namespace tensorwire::bench
