#pragma once

// The CPU time of one call over loopback, client plus server, against generated stubs.
//
// Both do the same job. The client starts from elements in memory, the server gets them in aligned
// memory and replies from there, and the client ends with the reply's elements in aligned memory.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

#include "own_process.h"
#include "race.h"
#include "tensorwire/grpc.h"

namespace tensorwire::bench {

struct Exchange {
  SharedTensor input;
  /// What the server answers with; the input itself if this has no elements.
  SharedTensor scores;

  bool echoes() const { return scores.bytes().empty(); }
  const SharedTensor& reply() const { return echoes() ? input : scores; }
};

template <class T, class Distribution>
SharedTensor random_tensor(const Shape& shape, Distribution distribution) {
  Tensor tensor = Tensor::allocate(dtype_of<T>, shape).value();
  std::mt19937_64 random(1);
  for (T& value : tensor.template values<T>().value()) value = distribution(random);
  return tensor;
}

inline SharedTensor floats(const Shape& shape) {
  return random_tensor<float>(shape, std::uniform_real_distribution<float>(-1, 1));
}

inline SharedTensor token_ids(const Shape& shape) {
  return random_tensor<std::int64_t>(shape, std::uniform_int_distribution<std::int64_t>(0, 50256));
}

// Floats travel raw, which is protobuf's fastest form for them, and ids in a typed field.
inline EncodeOptions encoding_of(const SharedTensor& tensor) {
  return {.encoding = tensor.dtype() == DType::int64 ? Encoding::typed : Encoding::raw};
}

inline Tensor zeros_like(const SharedTensor& tensor) {
  return Tensor::allocate(tensor.dtype(), tensor.shape()).value();
}

inline void require_ok(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

inline void require_same(Bytes found, const SharedTensor& expected) {
  require(std::ranges::equal(found, expected.bytes()), "a tensor has the wrong values");
}

template <class Ends>
class Calls final : public Job {
 public:
  Calls(Exchange exchange, std::size_t count) : exchange_(std::move(exchange)), count_(count) {}

  void run() override {
    for (std::size_t i = 0; i < count_; ++i) ends_.call();
  }
  void verify() override { ends_.verify(); }

 private:
  Exchange exchange_;
  std::size_t count_;
  Ends ends_{exchange_};
};

/// Each of the Ends is made from an Exchange, and has call() and verify().
template <class Ours, class Generated>
void add_call_row(const std::string& name, double target, int rounds, std::size_t calls,
                  Exchange (*make)(), std::size_t calls_at_once = 1) {
  add_row(name, rounds, [=](Race& race) {
    OwnProcess ours([=] { return std::make_unique<Calls<Ours>>(make(), calls); });
    OwnProcess generated([=] { return std::make_unique<Calls<Generated>>(make(), calls); });
    race.expect_faster("protobuf", target);
    race.run({ours.contender("ours"), generated.contender("protobuf")}, calls * calls_at_once);
  });
}

void add_predict_rows();
void add_infer_rows();

}  // namespace tensorwire::bench
