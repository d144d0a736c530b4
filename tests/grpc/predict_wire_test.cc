// Predict reads and writes its messages itself. Here parse and serialize judge it, over generated
// types that protobuf reads and writes.

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "grpc/calls.h"
#include "grpc/raw_calls.h"
#include "support/loopback.h"
#include "support/mutation.h"
#include "support/outcome.h"
#include "support/random_tensor.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::test {
namespace {

namespace serving = proto::serving;
using Random = std::mt19937_64;

/// All that a request or a response says.
struct Content {
  ModelSpec model;
  std::map<std::string, std::string> tensors{};
  std::vector<std::string> filter{};

  bool operator==(const Content&) const = default;
};

Content content_of(const ModelSpec& model, const NamedTensors& tensors,
                   const std::vector<std::string>& filter = {}) {
  Content content{.model = model, .filter = filter};
  for (const auto& [name, tensor] : tensors) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) % Tensor::alignment, 0U);
    content.tensors[name] = identity(tensor);
  }
  return content;
}

/// Nothing if the message is to be refused.
template <class Message>
std::optional<Content> expected_content(const std::string& wire, const DecodeOptions& options) {
  constexpr bool is_request = std::same_as<Message, serving::PredictRequest>;
  Message rest;
  const auto tensors = parse(wire, rest, options);
  if (!tensors) return std::nullopt;
  const serving::ModelSpec& spec = rest.model_spec();
  Content content{{.name = spec.name(),
                   .version_label = spec.version_label(),
                   .signature_name = spec.signature_name()}};
  if (spec.has_version()) content.model.version = spec.version().value();
  const google::protobuf::Map<std::string, proto::TensorProto>* stubs = nullptr;
  if constexpr (is_request) {
    stubs = &rest.inputs();
    content.filter.assign(rest.output_filter().begin(), rest.output_filter().end());
  } else {
    stubs = &rest.outputs();
  }
  for (const auto& stub : *stubs) {
    const SharedTensor* tensor =
        tensors->find(key_path(is_request ? "inputs" : "outputs", stub.first));
    if (tensor == nullptr) return std::nullopt;
    content.tensors[stub.first] = identity(*tensor);
  }
  return content;
}

std::string random_name(Random& random) {
  const std::vector<std::string> names{"", "a", "b", "é\"\n", std::string(130, 'n')};
  return names[random() % names.size()];
}

EncodeOptions random_encoding(Random& random) {
  EncodeOptions options{.encoding = static_cast<Encoding>(random() % 4),
                        .align = random() % 3 == 0};
  if (random() % 4 == 0) options.convert_to = DType::float16;
  options.out_of_range = OutOfRange::clamp;
  return options;
}

/// Up to `most` fields from `make`, now and then with a fault.
template <class Make>
std::string random_fields(Random& random, std::size_t most, Make make) {
  std::string wire;
  for (auto count = random() % (most + 1); count > 0; --count) wire += make();
  if (random() % 12 == 0) mutate(wire, random);
  return wire;
}

std::string random_model_wire(Random& random) {
  return random_fields(random, 4, [&] {
    const auto number = static_cast<std::uint32_t>(1 + random() % 5);
    if (number != 2) return bytes_field(number, random_name(random));
    const auto value = [&] { return number_field(1, static_cast<std::int64_t>(random())); };
    return bytes_field(number, random_fields(random, 2, value));
  });
}

std::string random_entry_wire(Random& random) {
  const Tensor tensor = random_tensor(Dialect::tensorflow, random);
  std::string value = encode(tensor, {.encoding = static_cast<Encoding>(random() % 4)}).value();
  if (random() % 8 == 0) mutate(value, random);
  const auto key = [&] { return bytes_field(1, random_name(random)); };
  std::string entry = random_fields(random, 2, key);
  // A value may come in pieces, the first of which here has only the dtype.
  const std::size_t cut = random() % 4 == 0 ? std::min<std::size_t>(2, value.size()) : 0;
  if (cut != 0) entry += bytes_field(2, value.substr(0, cut));
  if (random() % 16 != 0) entry += bytes_field(2, value.substr(cut));
  return entry + random_fields(random, 1, key);
}

std::string random_message_wire(Random& random, std::uint32_t model, std::uint32_t tensors) {
  return random_fields(random, 6, [&] {
    switch (random() % 6) {
      case 0:
      case 1: return bytes_field(model, random_model_wire(random));
      case 2: return bytes_field(static_cast<std::uint32_t>(3 + random() % 3), random_name(random));
      default: return bytes_field(tensors, random_entry_wire(random));
    }
  });
}

const std::vector<DecodeOptions> decodings{
    {.limits = {.max_decoded_bytes = 1 << 20}},
    {.convert_to = DType::float64, .lenient = true, .limits = {.max_decoded_bytes = 1 << 20}},
    {.limits = {.max_decoded_bytes = 600, .max_fill_bytes = 100, .max_depth = 4}},
    {.limits = {.max_decoded_bytes = 1 << 20, .max_depth = 3}},
};

/// Calls `is_read(wire)` on many messages, of which some must be read and some refused.
template <class IsRead>
void with_random_messages(Random& random, std::uint32_t model, std::uint32_t tensors,
                          IsRead is_read) {
  silence_protobuf();
  constexpr int count = 600;
  int read = 0;
  for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
    read += is_read(random_message_wire(random, model, tensors)) ? 1 : 0;
  }
  EXPECT_GT(read, count / 5);
  EXPECT_LT(read, count * 9 / 10);
}

TEST(PredictWire, TheServiceReadsWhatParseReads) {
  Random random(1);
  for (const DecodeOptions& options : decodings) {
    std::optional<Content> seen;
    const auto record = [&](auto&, const PredictRequest& request, auto&) {
      seen = content_of(request.model, request.inputs, request.output_filter);
      return grpc::Status(grpc::ABORTED, "seen");
    };
    PredictService service(record, {.decode = options});
    const Loopback server(service);
    const auto channel = server.in_process_channel();
    with_random_messages(random, 1, 2, [&](const std::string& wire) {
      seen.reset();
      grpc::ByteBuffer reply;
      const grpc::Status status = raw_call(*channel, cut_randomly(wire, random), reply);
      const auto expected = expected_content<serving::PredictRequest>(wire, options);
      EXPECT_TRUE(is(status, expected ? grpc::ABORTED : grpc::INVALID_ARGUMENT));
      EXPECT_TRUE(seen == expected) << testing::PrintToString(wire);
      return expected.has_value();
    });
  }
}

TEST(PredictWire, TheClientReadsWhatParseReads) {
  Random random(2);
  RawService service;
  const Loopback server(service);
  PredictResponse response;
  for (const DecodeOptions& options : decodings) {
    const PredictClient client(server.in_process_channel(), {.decode = options});
    with_random_messages(random, 2, 1, [&](const std::string& wire) {
      service.reply = cut_randomly(wire, random);
      const grpc::Status status = call(client, {}, response);
      const auto expected = expected_content<serving::PredictResponse>(wire, options);
      EXPECT_TRUE(is(status, expected ? grpc::OK : grpc::INTERNAL));
      EXPECT_TRUE(content_of(response.model, response.outputs) == expected.value_or(Content()))
          << testing::PrintToString(wire);
      return expected.has_value();
    });
  }
}

ModelSpec random_model(Random& random) {
  ModelSpec model{.name = random_name(random), .signature_name = random_name(random)};
  if (random() % 2 == 0) {
    model.version = static_cast<std::int64_t>(random() % 400) / 100 * 100 - 100;
  } else {
    model.version_label = random_name(random);
  }
  return model;
}

template <class Message>
std::string expected_wire(Message rest, const ModelSpec& model, std::string_view field,
                          const NamedTensors& named, const EncodeOptions& options) {
  serving::ModelSpec& spec = *rest.mutable_model_spec();
  spec.set_name(model.name);
  spec.set_signature_name(model.signature_name);
  if (model.version) spec.mutable_version()->set_value(*model.version);
  if (!model.version_label.empty()) spec.set_version_label(model.version_label);
  TensorSet tensors;
  for (const auto& [name, tensor] : named) tensors.set(key_path(field, name), tensor);
  return serialize(rest, tensors, options).value();
}

NamedTensors random_tensors(Random& random) {
  NamedTensors tensors;
  for (auto count = random() % 4; count > 0; --count) {
    tensors.set(random_name(random), random_tensor(Dialect::tensorflow, random));
  }
  return tensors;
}

TEST(PredictWire, TheClientWritesWhatSerializeWrites) {
  Random random(3);
  RawService service;
  service.reply = cut_randomly("", random);
  const Loopback server(service);
  const auto channel = server.in_process_channel();
  PredictResponse response;
  for (int i = 0; i < 500; ++i) {
    PredictRequest request{.model = random_model(random), .inputs = random_tensors(random)};
    serving::PredictRequest rest;
    for (auto count = random() % 3; count > 0; --count) {
      rest.add_output_filter(request.output_filter.emplace_back(random_name(random)));
    }
    const EncodeOptions options = random_encoding(random);
    ASSERT_TRUE(is(call(PredictClient(channel, {.encode = options}), request, response), grpc::OK));
    ASSERT_EQ(service.seen, expected_wire(rest, request.model, "inputs", request.inputs, options));
  }
}

TEST(PredictWire, TheServiceWritesWhatSerializeWrites) {
  Random random(4);
  for (int i = 0; i < 12; ++i) {
    const EncodeOptions options = random_encoding(random);
    PredictResponse answer;
    const auto reply_with_answer = [&](auto&, auto&, PredictResponse& response) {
      response = answer;
      return grpc::Status::OK;
    };
    PredictService service(reply_with_answer, {.encode = options});
    const Loopback server(service);
    const auto channel = server.in_process_channel();
    for (int j = 0; j < 20; ++j) {
      answer = {.model = random_model(random), .outputs = random_tensors(random)};
      grpc::ByteBuffer reply;
      ASSERT_TRUE(is(raw_call(*channel, cut_randomly("", random), reply), grpc::OK));
      ASSERT_EQ(text_of(reply), expected_wire(serving::PredictResponse(), answer.model, "outputs",
                                              answer.outputs, options));
    }
  }
}

TEST(PredictWire, NoListInARequestIsLongerThanTheLimitOnTensors) {
  Random random(5);
  PredictService service(echo, {.decode = {.limits = {.max_tensors = 3}}});
  const Loopback server(service);
  const auto send = [&](const std::string& wire) {
    grpc::ByteBuffer reply;
    return raw_call(*server.in_process_channel(), cut_randomly(wire, random), reply);
  };
  const std::string value = bytes_field(2, tf_floats({1}));
  const std::string input = bytes_field(2, value);
  const std::string name = bytes_field(3, "");
  const std::string piece = bytes_field(2, "");

  EXPECT_TRUE(is(send(input + input + input + name + name + name), grpc::OK));
  EXPECT_TRUE(is(send(bytes_field(2, value + piece + piece)), grpc::OK));
  for (const std::string& wire : {input + input + input + input, input + name + name + name + name,
                                  bytes_field(2, value + piece + piece + piece)}) {
    EXPECT_TRUE(is(send(wire), grpc::INVALID_ARGUMENT, "max_tensors"));
  }
}

TEST(PredictWire, ARequestOfTwoGibibytesIsRefusedUnsent) {
  RawService service;
  const Loopback server(service);
  const SharedTensor large = Tensor::allocate(DType::uint8, {1 << 28}).value();  // never touched
  PredictRequest request;
  for (int i = 0; i < 8; ++i) request.inputs.set(std::to_string(i), large);
  PredictResponse response;
  EXPECT_TRUE(is(call(PredictClient(server.channel()), request, response), grpc::INVALID_ARGUMENT,
                 R"(inputs["7"]: expected less than 2 GiB)"));
}

}  // namespace
}  // namespace tensorwire::test
