#include "fuzz/targets.h"

#include <array>

#include "support/mutation.h"
#include "support/outcome.h"
#include "support/random_message.h"
#include "support/reference_message.h"
#include "support/slices.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/hydrosphere.pb.h"
#include "tensorwire/npy.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/serving.pb.h"
#include "zoo.pb.h"

namespace tensorwire::test {
namespace {

constexpr Limits small_fill{.max_fill_bytes = 1 << 16};

template <class... Protos>
std::string check_decoders(const std::string& wire) {
  silence_protobuf();
  const auto difference = [&](auto proto) { return decoding_difference(wire, proto); };
  return (difference(Protos()) + ...);
}

template <class Proto>
std::string generate_message(std::uint64_t seed) {
  return RandomMessages(seed).next(*Proto::descriptor(), 3);
}

// The last byte of an input chooses its type.
const google::protobuf::Message& message_type(std::uint64_t choice) {
  const std::array<const google::protobuf::Message*, 6> types = {
      &zoo::Zoo::default_instance(),
      &zoo::Zoo::default_instance(),
      &proto::GraphDef::default_instance(),
      &proto::serving::PredictRequest::default_instance(),
      &proto::hydrosphere::TensorProto::default_instance(),
      &proto::onnx::ModelProto::default_instance()};
  return *types[choice % 256 % types.size()];
}

std::string check_message(const std::string& input) {
  if (input.empty()) return "";
  silence_protobuf();
  const auto& type = message_type(static_cast<std::uint8_t>(input.back()));
  return compare_with_protobuf(input.substr(0, input.size() - 1), type).difference;
}

std::string generate_for_message(std::uint64_t seed) {
  return RandomMessages(seed).next(*message_type(seed).GetDescriptor(), 4) +
         static_cast<char>(seed);
}

// The input seeds its own cuts and options, so that tensor files serve as inputs unchanged.
std::string check_slices(const std::string& wire) {
  std::mt19937_64 random(std::hash<std::string>()(wire));
  const Sliced sliced = Sliced::randomly(wire, random);
  for (const Dialect dialect : {Dialect::tensorflow, Dialect::onnx}) {
    DecodeOptions options{dialect, {}, random() % 2 == 0, small_fill};
    if (random() % 2 == 0) options.convert_to = static_cast<DType>(random() % 12);
    const auto whole = decode(wire, options);
    const auto cut = decode(sliced.slices(), options);
    // With two faults, one in a value and one in a conversion, either may be met first.
    const bool both_refuse = !whole && !cut && options.convert_to;
    if (outcome(whole) != outcome(cut) && !both_refuse) return "slices give " + outcome(cut);
    const auto in_place = view(sliced.slices(), options);
    if (in_place && outcome(in_place) != outcome(whole)) return "view differs from decode";
  }
  return "";
}

std::string generate_for_slices(std::uint64_t seed) {
  return seed % 2 == 0 ? generate_message<proto::TensorProto>(seed)
                       : generate_message<proto::onnx::TensorProto>(seed);
}

std::string check_npy(const std::string& file) {
  const DecodeOptions options{.lenient = file.size() % 2 == 0, .limits = small_fill};
  const auto tensor = decode_npy(file, options);
  const Sliced sliced = Sliced::every(file, 1 + file.size() % 23);
  if (outcome(decode_npy(sliced.slices(), options)) != outcome(tensor)) return "slices differ";
  if (!tensor) return "";
  const auto info = inspect_npy(file, options);
  if (!info || info->dtype != tensor->dtype() || info->shape != tensor->shape()) {
    return "inspect_npy differs from decode_npy";
  }
  const auto written = encode_npy(*tensor);
  if (!written)
    return written.error().code == ErrorCode::unsupported ? "" : describe(written.error());
  return outcome(decode_npy(*written)) == identity(*tensor) ? "" : "a round trip changes it";
}

std::string generate_for_npy(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto file = encode_npy(random_tensor(Dialect::onnx, random));
  return file ? *file : "";
}

const FuzzRegistration tensor_targets = {
    {"tensorflow", check_decoders<proto::TensorProto, proto::hydrosphere::TensorProto>,
     generate_message<proto::TensorProto>},
    {"onnx", check_decoders<proto::onnx::TensorProto>, generate_message<proto::onnx::TensorProto>},
    {"message", check_message, generate_for_message},
    {"slices", check_slices, generate_for_slices},
    {"npy", check_npy, generate_for_npy}};

}  // namespace
}  // namespace tensorwire::test
