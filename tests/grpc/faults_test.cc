// Whose fault a handler's failure is, and who hears of it.

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "grpc/calls.h"
#include "support/loopback.h"
#include "tensorwire/eigen.h"

namespace tensorwire::test {
namespace {

using UseTensors = std::function<void(const NamedTensors&)>;

// Each fails on float32 "x" of shape [4], whoever owns it.
const std::vector<UseTensors> misuses{
    [](const NamedTensors& from) { from.view("absent").value(); },
    [](const NamedTensors& from) { from.vector<double>("x").value(); },
    [](const NamedTensors& from) { from.matrix<float>("x").value(); },
    [](const NamedTensors& from) { from.view("x").value().values<int>().value(); },
    [](const NamedTensors& from) { from.find("x")->strings().value(); },
    [](const NamedTensors& from) { from.view("x").value().reshaped({3}).value(); },
    [](const NamedTensors& from) { from.view("x").value().rows(3, 2).value(); },
    [](const NamedTensors& from) { convert(*from.find("x"), DType::string).value(); },
    [](const NamedTensors& from) {
      const Tensor wide = convert(*from.find("x"), DType::float64).value();
      const Tensor copy = wide.clone().value();
      copy.rows(0, 2).value().reshaped({2, 1}).value().values<int>().value();
    },
};

struct Faults : testing::Test {
  grpc::Status send(const Loopback& to) {
    details.clear();
    InferResponse response;
    return call(InferClient(to.channel()), infer_request_of(counting<float>({4})), response);
  }

  void expect_own_fault(const Loopback& to, std::string_view detail) {
    const grpc::Status status = send(to);
    EXPECT_TRUE(is(status, grpc::INTERNAL));
    EXPECT_EQ(status.error_message(), "internal error");
    ASSERT_EQ(details.size(), 1U);
    EXPECT_NE(details[0].find(detail), std::string::npos) << details[0];
  }

  std::vector<std::string> details;
  const InferServiceOptions options{
      .on_error = [this](const std::string& detail) { details.push_back(detail); }};
  UseTensors use;
  std::function<void(InferCall)> take = [this](InferCall got) { use(got.decode_inputs().value()); };
  InferService blocking{[this](auto&, const InferRequest& request, auto&) {
                          use(request.inputs);
                          return grpc::Status::OK;
                        },
                        options};
  InferService waiting{[this](auto&, InferCall got) { take(std::move(got)); }, options};
  const std::array<Loopback, 2> servers{Loopback(blocking), Loopback(waiting)};
};

TEST_F(Faults, TheSameErrorIsTheClientsOnAnInputAndOursOnOurOwnTensor) {
  const NamedTensors own = infer_request_of(counting<float>({4})).inputs;
  for (const Loopback& server : servers) {
    for (const UseTensors& misuse : misuses) {
      SCOPED_TRACE(&misuse - misuses.data());
      use = misuse;
      const grpc::Status refusal = send(server);
      EXPECT_TRUE(is(refusal, grpc::INVALID_ARGUMENT));
      EXPECT_TRUE(details.empty());

      use = [&](const NamedTensors& inputs) {
        EXPECT_THROW(misuse(inputs), Exception);  // which the handler gets over
        misuse(own);
      };
      expect_own_fault(server, refusal.error_message());
    }
  }
}

TEST_F(Faults, AnInputsErrorIsTheClientsEvenAfterLaterErrors) {
  use = [](const NamedTensors& inputs) {
    const auto first = inputs.matrix<float>("absent");
    EXPECT_FALSE(inputs.matrix<float>("x").has_value());
    first.value();
  };
  for (const Loopback& server : servers) {
    EXPECT_TRUE(is(send(server), grpc::INVALID_ARGUMENT, "absent"));
  }
}

TEST_F(Faults, PathsAndExceptionsStayOnTheServer) {
  for (const Loopback& server : servers) {
    use = [](const NamedTensors&) { load("/no/such/secret.pb").value(); };
    expect_own_fault(server, "secret.pb");
    use = [](const NamedTensors&) { throw std::runtime_error("broken"); };
    expect_own_fault(server, "broken");
    use = [](const NamedTensors&) { throw 7; };  // NOLINT(misc-throw-by-value-catch-by-reference)
    expect_own_fault(server, "threw");
  }
}

TEST_F(Faults, AnUndecodedInputThatDoesNotFitIsTheClients) {
  take = [](InferCall got) { got.input("y").value(); };
  EXPECT_TRUE(is(send(servers[1]), grpc::INVALID_ARGUMENT, R"(named "y"; found "x")"));

  take = [](InferCall got) {
    Eigen::MatrixXf batch(2, 3);
    got.fail(got.inputs()[0].decode_into(batch.row(1)).error());
  };
  EXPECT_TRUE(
      is(send(servers[1]), grpc::INVALID_ARGUMENT, R"(inputs[0] "x": expected a tensor of)"));

  take = [](InferCall got) {
    std::array<float, 3> room{};
    got.inputs()[0].decode_into(room).value();
  };
  EXPECT_TRUE(is(send(servers[1]), grpc::INVALID_ARGUMENT, "room for 3"));

  take = [](InferCall got) { got.fail(load("/no/such/secret.pb").error()); };
  expect_own_fault(servers[1], "secret.pb");
  take = [](InferCall) {};
  expect_own_fault(servers[1], "dropped");
}

TEST_F(Faults, WhatAnUndecodedInputGivesIsTheClientsUntilItsTensorIsReused) {
  take = [](InferCall got) {
    const Tensor x = got.inputs()[0].decode().value();
    x.values<int>().value();
  };
  EXPECT_TRUE(is(send(servers[1]), grpc::INVALID_ARGUMENT, "expected int32"));
  take = [](InferCall got) {
    Tensor reused = got.inputs()[0].decode().value();
    decode_into(encode(counting<float>({4})).value(), reused).value();
    reused.values<int>().value();
  };
  expect_own_fault(servers[1], "expected int32");
}

TEST_F(Faults, AStatusOrAReplyTellsNothingOfTheServersOwn) {
  take = [](InferCall got) { got.finish(to_status(load("/no/such/secret.pb").error())); };
  const grpc::Status status = send(servers[1]);
  EXPECT_TRUE(is(status, grpc::INTERNAL));
  EXPECT_EQ(status.error_message() + status.error_details(), "internal error");

  take = [](InferCall got) {
    InferResponse response;
    response.outputs.set("secret\xff", counting<float>({1}));
    got.finish(std::move(response));
  };
  expect_own_fault(servers[1], "secret");
}

TEST(ServerCall, OnceMovedFromHasEnded) {
  PredictService service([](grpc::CallbackServerContext&, PredictCall first) {
    PredictCall second = std::move(first);
    // NOLINTBEGIN(bugprone-use-after-move)
    EXPECT_FALSE(first.is_open() || first.finish(grpc::Status::OK) || first.fail({}));
    EXPECT_TRUE(first.inputs().empty() && first.decode_inputs()->empty() && !first.input("x"));
    EXPECT_EQ(first.request().model, ModelSpec());
    // NOLINTEND(bugprone-use-after-move)
    EXPECT_EQ(second.inputs()[0].path, R"(inputs["x"])");
    EXPECT_TRUE(second.finish(grpc::Status::OK));
  });
  const Loopback server(service);
  PredictResponse response;
  ASSERT_TRUE(is(call(PredictClient(server.channel()), request_of(counting<float>({1})), response),
                 grpc::OK));
  EXPECT_EQ(response.model.name, "model");
}

}  // namespace
}  // namespace tensorwire::test
