#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// Builds wire bytes field by field, for inputs that no serializer would write.
namespace tensorwire::test {

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string tag(std::uint32_t number, std::uint32_t wire_type) {
  return varint(number << 3 | wire_type);
}

inline std::string number_field(std::uint32_t number, std::int64_t value) {
  return tag(number, 0) + varint(static_cast<std::uint64_t>(value));
}

inline std::string bytes_field(std::uint32_t number, std::string_view bytes) {
  return tag(number, 2) + varint(bytes.size()) + std::string(bytes);
}

inline std::string varints(const std::vector<std::int64_t>& values) {
  std::string bytes;
  for (const std::int64_t value : values) bytes += varint(static_cast<std::uint64_t>(value));
  return bytes;
}

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string tf_header(int dtype, std::initializer_list<std::int64_t> dims) {
  std::string shape;
  for (const std::int64_t size : dims) {
    shape += bytes_field(2, size == 0 ? "" : number_field(1, size));
  }
  return number_field(1, dtype) + bytes_field(2, shape);
}

inline std::string onnx_header(int data_type, std::initializer_list<std::int64_t> dims) {
  std::string bytes;
  for (const std::int64_t size : dims) bytes += number_field(1, size);
  return bytes + number_field(2, data_type);
}

/// A TensorFlow float32 vector in `tensor_content`.
inline std::string tf_floats(const std::vector<float>& values) {
  return tf_header(1, {static_cast<std::int64_t>(values.size())}) + bytes_field(4, raw(values));
}

}  // namespace tensorwire::test
