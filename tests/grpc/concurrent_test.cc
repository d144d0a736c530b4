// Calls that do not block, 256 at a time, however they end. These are for the sanitizers too.

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "grpc/calls.h"
#include "support/loopback.h"

namespace tensorwire::test {
namespace {

constexpr std::size_t in_flight = 256;
constexpr std::size_t row_size = 300;

struct ByPredict {
  using Client = PredictClient;
  using Service = PredictService;
  using Call = PredictCall;
  using Response = PredictResponse;
  static constexpr auto start = &PredictClient::predict_async;
  static constexpr auto request = request_of;
};

struct ByInfer {
  using Client = InferClient;
  using Service = InferService;
  using Call = InferCall;
  using Response = InferResponse;
  static constexpr auto start = &InferClient::infer_async;
  static constexpr auto request = infer_request_of;
};

SharedTensor row_of(std::size_t i) { return counting<int>({row_size}, static_cast<int>(i)); }

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

template <class By>
class ConcurrentCalls : public testing::Test {
 protected:
  using Call = typename By::Call;

  struct Sent {
    grpc::ClientContext context;
    typename By::Response response;
    grpc::Status status;
    int endings = 0;
  };

  void serve(ServiceMemory memory = {}) {
    const auto hold = [this](grpc::CallbackServerContext&, Call call) {
      const std::lock_guard lock(mutex_);
      held_.push_back(std::move(call));
      changed_.notify_all();
    };
    service_.reset(new typename By::Service(
        hold, {.memory = memory, .on_error = [this](const std::string&) { ++faults_; }}));
    server_.emplace(*service_);
  }

  /// The requests and the client are gone when this returns.
  void send_all(std::optional<std::chrono::milliseconds> patience = {}) {
    const typename By::Client client(server_->channel());
    for (std::size_t i = 0; i < in_flight; ++i) {
      Sent& sent = sent_[i];
      if (patience) sent.context.set_deadline(std::chrono::system_clock::now() + *patience);
      (client.*By::start)(sent.context, By::request(row_of(i)), sent.response,
                          [this, &sent](const grpc::Status& status) {
                            const std::lock_guard lock(mutex_);
                            sent.status = status;
                            ++sent.endings;
                            ++ended_;
                            changed_.notify_all();
                          });
    }
  }

  /// Waits until every call is either here or over.
  std::vector<Call> take_held() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return held_.size() + ended_ >= in_flight; });
    return std::exchange(held_, {});
  }

  /// Waits for all to end, and counts those with this code. Each good one must have its own row.
  std::size_t ended_as(grpc::StatusCode code) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ >= in_flight; });
    std::size_t count = 0;
    for (std::size_t i = 0; i < in_flight; ++i) {
      EXPECT_EQ(sent_[i].endings, 1);
      EXPECT_EQ(same_tensor(sent_[i].response.outputs.find("x"), row_of(i)), sent_[i].status.ok());
      count += sent_[i].status.error_code() == code ? 1 : 0;
    }
    return count;
  }

  static bool echo_back(Call& call) {
    return call.finish({.outputs = call.decode_inputs().value()});
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t ended_ = 0;
  std::atomic<std::size_t> faults_ = 0;
  std::array<Sent, in_flight> sent_;
  std::vector<Call> held_;
  std::unique_ptr<typename By::Service> service_;
  std::optional<Loopback> server_;
};

using Protocols = testing::Types<ByPredict, ByInfer>;
TYPED_TEST_SUITE(ConcurrentCalls, Protocols, testing::internal::DefaultNameGenerator);

TYPED_TEST(ConcurrentCalls, WaitWithNoThreadEachAndAreDecodedIntoOneBatch) {
  this->serve();
  const auto threads_before = thread_count();
  this->send_all();
  auto calls = this->take_held();
  ASSERT_EQ(calls.size(), in_flight);
  EXPECT_LT(thread_count(), threads_before + 64);

  const auto batch = std::make_shared<std::vector<int>>(in_flight * row_size);
  for (std::size_t i = 0; i < in_flight; ++i) {
    const std::span row = std::span(*batch).subspan(i * row_size, row_size);
    const Shape shape = calls[i].input("x").value().decode_into(row).value();
    typename TypeParam::Response response;
    response.outputs.set("x", SharedTensor(TensorView::of(row, shape).value(), batch));
    EXPECT_TRUE(calls[i].finish(std::move(response)));
  }
  EXPECT_EQ(this->ended_as(grpc::OK), in_flight);
}

TYPED_TEST(ConcurrentCalls, EndOnceWhenTwoThreadsFinishThemAndAThirdCancels) {
  this->serve();
  this->send_all();
  auto calls = this->take_held();
  std::array<std::atomic<int>, in_flight> finishes{};
  const auto finish_all = [&] {
    for (std::size_t i = 0; i < in_flight; ++i) finishes[i] += this->echo_back(calls[i]) ? 1 : 0;
  };
  {
    const std::jthread first(finish_all);
    const std::jthread second(finish_all);
    for (std::size_t i = 0; i < in_flight; i += 2) this->sent_[i].context.TryCancel();
  }
  EXPECT_GE(this->ended_as(grpc::OK), in_flight / 2);
  EXPECT_EQ(this->ended_as(grpc::OK) + this->ended_as(grpc::CANCELLED), in_flight);
  for (const auto& count : finishes) EXPECT_LE(count, 1);
}

TYPED_TEST(ConcurrentCalls, CloseWhenTheyAreCancelled) {
  this->serve();
  this->send_all();
  auto calls = this->take_held();
  for (auto& sent : this->sent_) sent.context.TryCancel();
  EXPECT_EQ(this->ended_as(grpc::CANCELLED), in_flight);
  for (auto& call : calls) {
    while (call.is_open()) std::this_thread::yield();
    EXPECT_FALSE(this->echo_back(call));
  }
  calls.clear();
  EXPECT_EQ(this->faults_, 0U);
}

TYPED_TEST(ConcurrentCalls, TimeOut) {
  this->serve();
  this->send_all(std::chrono::milliseconds(200));
  // The server has the deadline too, and its cancellation can arrive first.
  EXPECT_EQ(this->ended_as(grpc::DEADLINE_EXCEEDED) + this->ended_as(grpc::CANCELLED), in_flight);
  this->server_.reset();  // which would wait for ever for a call that is still open
}

TYPED_TEST(ConcurrentCalls, FailWhenTheyAreDropped) {
  this->serve();
  this->send_all();
  this->take_held();
  EXPECT_EQ(this->ended_as(grpc::INTERNAL), in_flight);
  EXPECT_EQ(this->faults_, in_flight);
}

TYPED_TEST(ConcurrentCalls, MayOutliveTheServerAndTheService) {
  this->serve();
  this->send_all();
  auto calls = this->take_held();
  {
    const std::jthread finisher([&] {
      for (std::size_t i = 0; i < in_flight / 2; ++i) this->echo_back(calls[i]);
    });
    this->server_->shut_down();
    this->server_.reset();
    this->service_.reset();
  }
  EXPECT_LE(this->ended_as(grpc::OK), in_flight / 2);
  for (auto& call : calls) EXPECT_FALSE(call.is_open() || this->echo_back(call));
  const TensorRef last = calls.back().inputs()[0];
  calls.clear();
  EXPECT_EQ(last.decode()->shape(), Shape{row_size});
  EXPECT_EQ(this->faults_, 0U);
}

TYPED_TEST(ConcurrentCalls, AreRefusedPastTheBoundOnMemory) {
  constexpr std::size_t bound = 100'000;
  this->serve({.max_bytes_in_flight = bound});
  this->send_all();
  auto calls = this->take_held();
  EXPECT_GT(calls.size(), 10U);
  EXPECT_LT(calls.size(), bound / (2 * row_size * sizeof(int)));
  for (auto& call : calls) call.finish({grpc::ABORTED, "enough"});
  EXPECT_EQ(this->ended_as(grpc::RESOURCE_EXHAUSTED), in_flight - calls.size());
}

TEST(ConcurrentBlockingCalls, ShareTheServicesMemory) {
  InferService service(echo_infer, {.memory = {.max_bytes_kept = 1 << 20}});
  const Loopback server(service);
  const InferClient client(server.channel());
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([&client, id] {
      InferResponse response;
      for (int i = 0; i < 12; ++i) {
        // One is large enough to start the thread that releases memory.
        const SharedTensor x = counting<int>({i + id == 0 ? 1 << 20 : 20'000 + 9000 * i}, id);
        ASSERT_TRUE(is(call(client, infer_request_of(x), response), grpc::OK));
        ASSERT_TRUE(same_tensor(response.outputs.find("x"), x));
      }
    });
  }
}

TEST(ConcurrentClient, CallsBackForARequestThatCannotBeWritten) {
  InferService service(echo_infer);
  const Loopback server(service);
  InferResponse response{.id = "stale"};
  grpc::Status status;
  InferClient(server.channel())
      .infer_async(Once().get(), {.id = "\xff"}, response, [&](const auto& end) { status = end; });
  EXPECT_TRUE(is(status, grpc::INVALID_ARGUMENT, "UTF-8"));
  EXPECT_EQ(response.id, "");
}

}  // namespace
}  // namespace tensorwire::test
