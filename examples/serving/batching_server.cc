// Serves "classifier" as infer_server does, but runs it once for many calls. A waiting call holds
// no thread, and its points are copied once: from gRPC's buffers into their rows of the batch.

#include <tensorwire/eigen.h>
#include <tensorwire/grpc.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "classifier.h"
#include "loopback.h"
#include "port_option.h"

namespace {

constexpr Eigen::Index batch_rows = 256;
constexpr std::chrono::milliseconds longest_wait(2);

struct Waiting {
  tensorwire::InferCall call;
  tensorwire::TensorRef points;
  Eigen::Index rows;
  Eigen::Index first_row = 0;
};

class Batcher {
 public:
  /// Runs on gRPC's threads, so it only queues. The service has checked the model and its input.
  void add(tensorwire::InferCall call) {
    tensorwire::TensorRef points = call.input("points").value();
    const tensorwire::Shape& shape = points.info.shape;
    if (shape[0] > batch_rows) {
      call.finish({grpc::StatusCode::INVALID_ARGUMENT,
                   "tensor \"points\": expected at most " + std::to_string(batch_rows) +
                       " rows of 2, found shape " + to_string(shape)});
      return;
    }
    const Eigen::Index rows = shape[0];
    const std::lock_guard lock(mutex_);
    queue_.push_back({std::move(call), std::move(points), rows});
    queued_rows_ += rows;
    wake_.notify_one();
  }

 private:
  std::vector<Waiting> next_batch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, stop, [&] { return !queue_.empty(); });
    wake_.wait_for(lock, stop, longest_wait, [&] { return queued_rows_ >= batch_rows; });
    std::vector<Waiting> calls;
    Eigen::Index rows = 0;
    for (; !queue_.empty() && rows + queue_.front().rows <= batch_rows; queue_.pop_front()) {
      queue_.front().first_row = std::exchange(rows, rows + queue_.front().rows);
      calls.push_back(std::move(queue_.front()));
    }
    queued_rows_ -= rows;
    return calls;
  }

  void run(std::vector<Waiting> calls) {
    if (calls.empty()) return;
    for (auto& [call, points, rows, first] : calls) {
      if (!call.is_open()) continue;  // Its client has given up.
      const auto decoded = points.decode_into(batch_.middleRows(first, rows));
      if (!decoded) call.fail(decoded.error());
    }
    const Classes classes = classes_of(batch_.topRows(calls.back().first_row + calls.back().rows));
    for (auto& [call, points, rows, first] : calls) {
      tensorwire::InferResponse response;
      auto set = response.outputs.set("classes", classes.best.segment(first, rows));
      if (set)
        set = response.outputs.set("probabilities", classes.probabilities.middleRows(first, rows));
      set ? call.finish(std::move(response)) : call.fail(set.error());
    }
  }

  using Batch = Eigen::Matrix<float, Eigen::Dynamic, 2, Eigen::RowMajor>;
  Batch batch_ = Batch::Zero(batch_rows, 2);
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Waiting> queue_;
  Eigen::Index queued_rows_ = 0;
  std::jthread worker_{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) run(next_batch(stop));
  }};
};

}  // namespace

int main(int argc, char** argv) {
  const auto port = port_option(argc, argv);
  if (!port) return 2;
  const sigset_t stop = block_stop_signals();

  Batcher batcher;
  tensorwire::InferService service(
      [&](grpc::CallbackServerContext&, tensorwire::InferCall call) {
        batcher.add(std::move(call));
      },
      {.models = {classifier_metadata()}});
  return serve_until(stop, service, *port);
}
