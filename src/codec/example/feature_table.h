#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "codec/example/feature.h"
#include "tensorwire/example.h"

namespace tensorwire::detail::codec {

/// A checked FeatureSpec. Its `fallback` has been converted, and `rename` is never left out.
struct WantedFeature : FeatureSpec {
  ListKind kind = ListKind::none;
  /// The dtype while rows are added. Floats are narrowed only once the batch is whole, because
  /// whether they all become zero is a question about the whole tensor.
  DType parsed_as = DType::float32;
  std::size_t count = 0;    // in one Example or step, if there is a shape
  SharedTensor padding{};   // a scalar of `dtype`, if the feature is padded
  bool needs_list = false;  // a Feature that has none is an error, and not absent

  bool is_padded() const { return pad || (sequence && shape); }
  bool has_row_splits() const { return !shape && !pad; }
  bool has_step_splits() const { return !shape && sequence; }
};

/// What a name is looked up by. For one of up to 16 bytes, `size`, `head` and `tail` are all of it.
struct NameDigest {
  [[gnu::always_inline]] explicit NameDigest(std::string_view name) : size(name.size()) {
    const char* const text = name.data();
    if (size >= 8) {
      head = load<std::uint64_t>(text);
      tail = load<std::uint64_t>(text + size - 8);
      for (std::size_t i = 8; i + 8 < size; i += 8) {
        middle = mix(middle ^ load<std::uint64_t>(text + i));
      }
    } else if (size >= 4) {
      head = load<std::uint32_t>(text) | load<std::uint32_t>(text + size - 4) << 32;
    } else if (size != 0) {
      head = load<std::uint8_t>(text) | load<std::uint8_t>(text + size / 2) << 8 |
             load<std::uint8_t>(text + size - 1) << 16;
    }
  }

  /// Only its top bits are good.
  std::uint64_t hash() const {
    return (head + size) * 0x9e3779b97f4a7c15 + (tail ^ middle) * 0xd6e8feb86659fd93;
  }

  std::size_t size;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  std::uint64_t middle = 0;

 private:
  template <class T>
  static std::uint64_t load(const char* text) {
    T bits;
    std::memcpy(&bits, text, sizeof bits);
    return bits;
  }

  static std::uint64_t mix(std::uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
  }
};

/// Features that a parser reads, in order of name, and a hash table of them. A lookup costs
/// about as much as comparing the name once, so the order of an Example's keys does not matter.
struct FeatureTable {
  static constexpr std::uint32_t absent = UINT32_MAX;

  explicit FeatureTable(std::vector<WantedFeature> wanted);

  [[gnu::always_inline]] std::uint32_t find(std::string_view name) const {
    const NameDigest digest(name);
    for (std::size_t slot = digest.hash() >> slot_shift;; ++slot) {
      const std::uint32_t index = slots[slot & slot_mask];
      if (index == absent) return absent;
      const NameDigest& known = digests[index];
      if (known.size == digest.size && known.head == digest.head && known.tail == digest.tail &&
          (digest.size <= 16 || features[index].name == name)) [[likely]] {
        return index;
      }
    }
  }

  std::vector<WantedFeature> features;
  std::vector<NameDigest> digests;
  std::vector<std::uint32_t> slots;  // mostly `absent`, so that the first try nearly always settles
  std::size_t slot_mask = 0;
  int slot_shift = 0;
};

/// All that a parser reads.
struct ExampleSchema {
  static Result<ExampleSchema> make(std::vector<FeatureSpec> specs);

  FeatureTable features;
  FeatureTable feature_lists;
};

}  // namespace tensorwire::detail::codec
