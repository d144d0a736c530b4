#pragma once

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "tensorwire/tensorwire.h"

namespace tensorwire::test {

/// The plain dtypes that a dialect has.
inline std::vector<DType> dtypes_of(Dialect dialect) {
  using enum DType;
  std::vector<DType> all = {float32, float64, float16,   bfloat16,  int8,   int16,
                            int32,   int64,   uint8,     uint16,    uint32, uint64,
                            boolean, string,  complex64, complex128};
  const auto add = [&](std::initializer_list<DType> more) { all.insert(all.end(), more); };
  if (dialect != Dialect::onnx) add({qint8, quint8, qint16, quint16, qint32});
  if (dialect != Dialect::hydrosphere) {
    add({float8_e5m2, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2fnuz, int4, uint4, float4_e2m1fn,
         int2, uint2});
  }
  if (dialect == Dialect::tensorflow) add({float8_e4m3b11fnuz});
  if (dialect == Dialect::onnx) add({float8_e8m0fnu});
  return all;
}

/// The bits that carry an element's value, for dtypes that leave part of a byte unused; else 0.
inline int narrow_bits(DType dtype) {
  using enum DType;
  if (dtype == int4 || dtype == uint4 || dtype == float4_e2m1fn) return 4;
  return dtype == int2 || dtype == uint2 ? 2 : dtype == boolean ? 1 : 0;
}

/// The low bits of `byte` as memory holds such an element.
inline char narrow_element(DType dtype, std::uint64_t byte) {
  const int bits = narrow_bits(dtype);
  const auto value = static_cast<int>(byte % (1U << bits));
  const bool negative = storage_dtype(dtype) == DType::int8 && value >= 1 << (bits - 1);
  return static_cast<char>(negative ? value - (1 << bits) : value);
}

inline Shape random_shape(std::mt19937_64& random) {
  if (random() % 8 == 0) return Shape{random() % 3000};
  Shape shape;
  for (auto rank = random() % 4; rank > 0; --rank) {
    shape.push_back(static_cast<std::int64_t>(random() % 20 == 0 ? 0 : 1 + random() % 7));
  }
  return shape;
}

/// Values of every varint length and sign, often with a repeated tail.
inline Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937_64& random) {
  const std::size_t count = shape.element_count();
  const std::size_t distinct = random() % 3 == 0 ? 1 + random() % (count + 1) : count;
  if (dtype == DType::string) {
    std::vector<std::string> strings(count);
    for (std::size_t i = 0; i < count; ++i) {
      strings[i].resize(random() % (random() % 8 == 0 ? 300 : 60));
      for (char& c : strings[i]) c = static_cast<char>(random());
      if (i >= distinct) strings[i] = strings[i - 1];
    }
    return Tensor::from_strings(strings, shape).value();
  }
  Tensor tensor = Tensor::allocate(dtype, shape).value();
  if (random() % 16 == 0) return tensor;
  const std::size_t size = element_size(dtype);
  std::uint64_t words[2] = {};
  for (std::size_t i = 0; i < count; ++i) {
    if (i < distinct) {
      for (auto& word : words) word = (random() >> random() % 64) ^ (random() % 4 == 0 ? ~0ULL : 0);
      if (narrow_bits(dtype) != 0)
        words[0] = static_cast<std::uint8_t>(narrow_element(dtype, words[0]));
    }
    std::memcpy(tensor.bytes().data() + i * size, words, size);
  }
  return tensor;
}

inline Tensor random_tensor(Dialect dialect, std::mt19937_64& random) {
  const std::vector<DType> dtypes = dtypes_of(dialect);
  const DType dtype = dtypes[random() % dtypes.size()];
  return random_tensor(dtype, random_shape(random), random);
}

}  // namespace tensorwire::test
