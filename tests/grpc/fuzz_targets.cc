// The readers of both protocols, on any bytes, judged by generated messages.

#include <random>
#include <string>

#include "codec/requests/received.h"
#include "fuzz/targets.h"
#include "grpc/infer/metadata.h"
#include "grpc/infer_reference.h"
#include "grpc/predict/metadata.h"
#include "support/mutation.h"
#include "support/random_tensor.h"
#include "support/slices.h"
#include "tensorwire/message.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::test {
namespace {

const DecodeOptions serving_options{.limits = {.max_decoded_bytes = 1 << 20}};

/// What the reader makes of the input in slices of this size.
template <class Message>
Identities read_served(const std::string& input, std::size_t slice_size) {
  const Sliced sliced = Sliced::every(input, slice_size);
  Message message;
  if (!from_bytes(sliced.slices(), message, serving_options)) return {};
  return identities_of(detail::codec::tensors_of(message));
}

template <class Message>
std::string judge_served(const std::string& input, const Identities& expected) {
  for (const std::size_t slice_size : {SIZE_MAX, 1 + input.size() % 13}) {
    const Identities found = read_served<Message>(input, slice_size);
    if (found.has_value() != expected.has_value())
      return found ? "wrongly read" : "wrongly refused";
    if (found != expected) return "other tensors";
  }
  return "";
}

template <class Generated>
Identities expected_of_infer(const std::string& input) {
  Generated message;
  if (!message.ParseFromString(input)) return {};
  for (const auto& output : message.outputs()) {
    if (output.parameters().count("shared_memory_region") != 0) return {};
  }
  return reference_tensors(message);
}

template <class Generated>
Identities expected_of_predict(const std::string& input) {
  Generated rest;
  const auto tensors = parse(input, rest, serving_options);
  if (!tensors) return {};
  constexpr bool is_request = std::same_as<Generated, proto::serving::PredictRequest>;
  const google::protobuf::Map<std::string, proto::TensorProto>* stubs = nullptr;
  if constexpr (is_request) {
    stubs = &rest.inputs();
  } else {
    stubs = &rest.outputs();
  }
  std::map<std::string, std::string> found;
  for (const auto& stub : *stubs) {
    const SharedTensor* tensor =
        tensors->find(key_path(is_request ? "inputs" : "outputs", stub.first));
    if (tensor == nullptr) return {};
    found[stub.first] = identity(*tensor);
  }
  return found;
}

// The readers of metadata only have to stay inside their input.
std::string check_infer(const std::string& input) {
  silence_protobuf();
  const detail::codec::Reader message(detail::bytes_of(input));
  ModelMetadata model;
  ServerMetadata server;
  static_cast<void>(detail::rpc::read_answer(message, {}, model));
  static_cast<void>(detail::rpc::read_answer(message, {}, server));
  return judge_served<InferRequest>(input,
                                    expected_of_infer<proto::inference::ModelInferRequest>(input)) +
         judge_served<InferResponse>(
             input, expected_of_infer<proto::inference::ModelInferResponse>(input));
}

std::string check_predict(const std::string& input) {
  silence_protobuf();
  const detail::codec::Reader message(detail::bytes_of(input));
  ModelSpec model;
  detail::rpc::Signatures signatures;
  std::string answer;
  static_cast<void>(detail::rpc::read_signatures(message, {}, model, signatures));
  detail::rpc::answer_with_signatures({{.name = "m"}}, message, {}, answer);
  return judge_served<PredictRequest>(input,
                                      expected_of_predict<proto::serving::PredictRequest>(input)) +
         judge_served<PredictResponse>(input,
                                       expected_of_predict<proto::serving::PredictResponse>(input));
}

template <class Request, class Response>
std::string generate_served(std::uint64_t seed, Request request, Response response) {
  std::mt19937_64 random(seed);
  for (const char* name : {"a", "b"}) {
    const auto type = std::next(kserve_datatypes().begin(), static_cast<int>(random() % 14));
    request.inputs.set(name, random_tensor(type->second, {random() % 3, random() % 4}, random));
  }
  response.outputs = request.inputs;
  const EncodeOptions options{.encoding = random() % 2 == 0 ? Encoding::raw : Encoding::typed};
  std::string wire =
      (random() % 2 == 0 ? to_bytes(request, options) : to_bytes(response, options)).value();
  if (random() % 2 == 0) mutate(wire, random);
  return wire;
}

std::string generate_infer(std::uint64_t seed) {
  const InferParameters some{{"p", 0.5}, {"q", "text"}};
  return generate_served<InferRequest, InferResponse>(
      seed, {.model = "m", .outputs = {"a"}, .parameters = some, .input_parameters = {{"a", some}}},
      {.id = "1", .output_parameters = {{"b", some}}});
}

std::string generate_predict(std::uint64_t seed) {
  return generate_served<PredictRequest, PredictResponse>(
      seed,
      {.model = {.name = "m", .version = 1},
       .predict_streamed_options = {{.split_dimensions = {{"a", 1}}}},
       .request_options = {{.return_stoptokens = {1, 300}}}},
      {});
}

const FuzzRegistration serving_targets{{"infer", check_infer, generate_infer},
                                       {"predict", check_predict, generate_predict}};

}  // namespace
}  // namespace tensorwire::test
