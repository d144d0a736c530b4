#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "codec/wire/field.h"
#include "tensorwire/tensor.h"

// The features of an Example in any legal layout, read by protobuf's rules.
//
//   Example { Features { repeated entry { key; Feature { one of three lists { values } } } } }
namespace tensorwire::detail::codec {

/// Which list a Feature holds. The numbers are those of its fields.
enum class ListKind : std::uint8_t { none, bytes, floats, integers };

/// Of `features`, `feature`, an entry's key, and a list's `value` alike.
inline constexpr std::uint32_t first_field = 1;
inline constexpr std::uint32_t feature_field = 2;

/// Such as "float_list".
const char* name_of(ListKind kind);

/// The dtype of the list's own values; float32 for none.
constexpr DType dtype_of_list(ListKind kind) {
  if (kind == ListKind::bytes) return DType::string;
  return kind == ListKind::integers ? DType::int64 : DType::float32;
}

/// One well-formed entry of an Example's map. It points into the Example.
struct Feature {
  std::string_view name;
  ListKind kind = ListKind::none;
  std::size_t count = 0;
  std::size_t characters = 0;  // of a bytes list
  Reader entry{};
  std::size_t first_list = 0;  // the offset of the first that a list of another kind did not clear

  DType dtype() const { return dtype_of_list(kind); }
};

/// Refuses what protobuf refuses. An error names the feature, if its key was found.
Status read_feature(const Reader& entry, int depth_left, Feature& feature);

/// Calls `use(feature)`, which returns a Status, for each entry in wire order. Of entries with one
/// name, the last counts.
template <class Use>
Status for_each_feature(Bytes example, int depth_left, Use use) {
  Reader message;
  TW_TRY(message.open({&example, 1}));
  return for_each_field(message, depth_left, [&](const Field& features) -> Status {
    if (!features.is(first_field, WireType::bytes)) return {};
    return for_each_field(features.value, depth_left - 1, [&](const Field& entry) -> Status {
      if (!entry.is(first_field, WireType::bytes)) return {};
      Feature feature;
      TW_TRY(read_feature(entry.value, depth_left - 2, feature));
      return use(feature);
    });
  });
}

/// Writes the numbers of a feature as `dtype`, to which they must convert.
Status write_numbers(const Feature& feature, DType dtype, std::byte* out);

/// Writes the strings of a feature from `characters + offsets[0]` on, and their ends after that
/// offset.
void write_strings(const Feature& feature, std::size_t* offsets, std::byte* characters);

/// The features that protobuf's parse would keep, in order of name. One with no list is empty.
Result<std::vector<Feature>> list_features(Bytes example, const Limits& limits);

/// A feature as a vector, by the options' `convert_to` and limits.
Result<Tensor> decode_feature(const Feature& feature, const DecodeOptions& options);

/// `error`, naming the feature.
[[gnu::cold]] Error in_feature(std::string_view name, Error error);

}  // namespace tensorwire::detail::codec
