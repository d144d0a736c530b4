// The command's statistics and comparisons, beside its checksums of the same file. Each run is a
// whole process.

#include "support/files.h"
#include "tensorwire/weights.h"
#include "weights/floor.h"
#include "weights/program.h"
#include "weights/trained_model.h"

namespace tensorwire::bench {
namespace {

// 128 MiB in 16-bit dtypes. `offset` is added to every value.
std::string save_normal_weights(const std::filesystem::path& path, DType dtype, float offset = 0) {
  save_weights(path, trained_model(64, {1024, 1024}, dtype, offset)).value();
  return path;
}

// The command must print `expected`.
Contender command(const char* name, std::vector<std::string> words, const std::string& output,
                  const char* expected) {
  words.insert(words.begin(), TENSORWIRE_COMMAND);
  const auto verify = [=] {
    require(test::file_content(output).find(expected) != std::string::npos, "other output");
  };
  return {name, [=](std::size_t) { run_program(words, output); }, verify, {}, wall_time};
}

// With a second dtype, it compares two files.
void race_command(Race& race, DType dtype, std::optional<DType> compares = {}) {
  const test::ScratchFolder folder;
  const std::string model = save_normal_weights(folder / "a.safetensors", dtype);
  const std::string other =
      compares ? save_normal_weights(folder / "b.safetensors", *compares, 0.001F) : "";
  const std::string output = folder / "output";
  race.expect_within("ours", compares ? 3 : 2, "--checksum");
  race.run({compares
                ? command("ours", {"diff", model, other, "--atol", "0.01"}, output, " 0 different")
                : command("ours", {"list", model, "--stats"}, output, "mean"),
            command("--checksum", {"list", model, "--checksum"}, output, "layers.63")});
}

[[maybe_unused]] const bool has_command_rows = [] {
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::float16}) {
    const std::string name(to_string(dtype));
    add_row("command/list --stats/" + name, 10, [=](Race& race) { race_command(race, dtype); });
    add_row("command/diff --atol/" + name, 10,
            [=](Race& race) { race_command(race, dtype, dtype); });
  }
  add_row("command/diff --atol/bfloat16 with float16", 10,
          [](Race& race) { race_command(race, DType::bfloat16, DType::float16); });
  return true;
}();

}  // namespace
}  // namespace tensorwire::bench
