// Calls that end early, overlap, or go on for long. Under ASan, these find memory that gRPC uses
// after its owner has gone.

#include <gtest/gtest.h>
#include <malloc.h>

#include <atomic>
#include <chrono>
#include <iostream>
#include <memory>
#include <thread>
#include <vector>

#include "grpc/calls.h"
#include "support/loopback.h"

extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace tensorwire::test {
namespace {

using std::chrono::milliseconds;

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// Echoes, but a call to the model "stall" only after its caller has given up.
struct Endurance : testing::Test {
  grpc::Status handle(grpc::ServerContext& context, const PredictRequest& request,
                      PredictResponse& reply) {
    if (request.model.name == "stall") {
      stalled = true;
      while (!context.IsCancelled()) std::this_thread::sleep_for(milliseconds(1));
    }
    return echo(context, request, reply);
  }

  /// Too large for the socket's buffers, so that it is still being sent when a short call ends.
  PredictRequest stalling_request() {
    PredictRequest request = request_of(Tensor::allocate(DType::float32, {4 << 20}).value());
    request.model.name = "stall";
    owners.emplace_back(request.inputs.find("x")->owner());
    return request;
  }

  void expect_service_and_release() {
    const SharedTensor x = counting<float>({100'000});
    ASSERT_TRUE(is(call(client, request_of(x), response), grpc::OK));
    EXPECT_TRUE(same_tensor(response.outputs.find("x"), x));
    // gRPC lets go on threads of its own. A leak ends in the test's time limit.
    for (const auto& owner : owners) {
      while (!owner.expired()) std::this_thread::sleep_for(milliseconds(1));
    }
  }

  std::atomic<bool> stalled = false;
  std::vector<std::weak_ptr<const void>> owners;
  PredictService service{[this](auto&&... arguments) { return handle(arguments...); }};
  Loopback server{service};
  PredictClient client{server.channel()};
  PredictResponse response;
};

TEST_F(Endurance, ARequestMayBeDestroyedAsSoonAsItTimesOut) {
  expect_service_and_release();
  for (const int patience : {0, 1, 1, 2, 2, 3, 5, 8, 13, 21, 34, 100}) {
    const PredictRequest request = stalling_request();
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + milliseconds(patience));
    EXPECT_TRUE(is(client.predict(context, request, response), grpc::DEADLINE_EXCEEDED));
    EXPECT_TRUE(response.outputs.empty());
  }
  expect_service_and_release();
}

TEST_F(Endurance, ACallMayBeCancelledInTheHandlerOrWhileItIsSent) {
  for (const int delay : {-1, 0, 1, 2, 4, 8, 16}) {
    const PredictRequest request = stalling_request();
    grpc::ClientContext context;
    const std::jthread canceller([&] {
      while (delay < 0 && !stalled) std::this_thread::sleep_for(milliseconds(1));
      std::this_thread::sleep_for(milliseconds(delay));
      context.TryCancel();
    });
    EXPECT_TRUE(is(client.predict(context, request, response), grpc::CANCELLED));
  }
  expect_service_and_release();
}

TEST_F(Endurance, EightClientsEachGetTheirOwnTensors) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int id = 0; id < 8; ++id) {
    // Half of them share a client, and half have a connection each.
    threads.emplace_back([id, own = id % 2 == 0 ? client : PredictClient(server.channel())] {
      PredictResponse reply;
      for (int i = 0; i < 50; ++i) {
        const int size = 1 + (i * 7919 + id * 104'729) % 20'000;
        const SharedTensor x =
            i % 2 == 0 ? counting<std::int64_t>({size}, id) : counting<double>({size}, id);
        ASSERT_TRUE(is(call(own, request_of(x), reply), grpc::OK));
        ASSERT_TRUE(same_tensor(reply.outputs.find("x"), x));
      }
    });
  }
}

TEST_F(Endurance, MemoryIsFlatOverTenThousandCalls) {
  const PredictRequest request = request_of(counting<float>({8192}));
  // The least over many calls, because gRPC's buffers and threads come and go.
  const auto least_heap_over = [&](int calls) {
    std::size_t least = SIZE_MAX;
    for (int i = 0; i < calls && !HasFailure(); ++i) {
      EXPECT_TRUE(is(call(client, request, response), grpc::OK));
      if (i % 10 == 0) least = std::min(least, heap_in_use());
    }
    return least;
  };
  least_heap_over(500);
  const std::size_t early = least_heap_over(500);
  least_heap_over(8500);
  const std::size_t late = least_heap_over(500);
  std::cout << "heap in use: " << early << " bytes early, " << late << " late\n";
  EXPECT_LT(late, early + std::size_t{256 << 10});  // a leak of 32 bytes a call would exceed it
}

}  // namespace
}  // namespace tensorwire::test
