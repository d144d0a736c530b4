#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "codec/elements/cast.h"
#include "codec/wire/field.h"
#include "tensorwire/tensor.h"

// The features of an Example in any legal layout, read by protobuf's rules.
//
//   Example { Features { repeated entry { key; Feature { one of three lists { values } } } } }
//
// A SequenceExample has those Features as its context, and then a second field:
//
//   FeatureLists { repeated entry { key; FeatureList { a Feature for each step } } }
namespace tensorwire::detail::codec {

/// Which list a Feature holds. The numbers are those of its fields.
enum class ListKind : std::uint8_t { none, bytes, floats, integers };

/// Of `features`, `feature`, an entry's key, and a list's `value` alike.
inline constexpr std::uint32_t first_field = 1;
inline constexpr std::uint32_t feature_field = 2;
inline constexpr std::uint32_t feature_lists_field = 2;

/// Such as "float_list".
const char* name_of(ListKind kind);

/// The dtype of the list's own values; float32 for none.
constexpr DType dtype_of_list(ListKind kind) {
  if (kind == ListKind::bytes) return DType::string;
  return kind == ListKind::integers ? DType::int64 : DType::float32;
}

/// A well-formed feature, feature list or step. It points into the Example.
struct Feature {
  enum class Role : std::uint8_t { absent, feature, feature_list, step };

  std::string_view name;
  Role role = Role::absent;
  ListKind kind = ListKind::none;  // of a feature list, that of the first step that has one
  std::size_t count = 0;
  std::size_t characters = 0;  // of a bytes list
  Reader entry{};              // the entry of the map, or a step's Feature
  std::size_t first_list = 0;  // the offset of the first list that counts; another kind clears it

  // These describe a feature list's steps.
  std::size_t steps = 0;
  bool is_ragged = false;  // they differ in their number of values
  bool is_mixed = false;   // they differ in their kind, and so make no tensor

  bool is_sequence() const { return role == Role::feature_list; }
  DType dtype() const { return dtype_of_list(kind); }

  /// [steps, n] for a feature list whose steps all have n values, and otherwise a vector.
  Shape shape() const {
    if (!is_sequence() || is_ragged) return Shape{count};
    return Shape{steps, steps == 0 ? 0 : count / steps};
  }
};

using UseFeature = std::function<Status(const Feature&)>;

/// Calls `use` for each entry of the map of features, or of feature lists, in wire order. Of
/// entries with one name, the last counts. It refuses what protobuf refuses, and an error names the
/// feature if its key was found.
Status for_each_feature(Bytes example, Feature::Role role, int depth_left, const UseFeature& use);

/// Calls `use` for each step of a feature list. An error names the step.
Status for_each_step(const Feature& feature_list, const UseFeature& use);

/// Writes the numbers of a feature as `target`, to which they must convert.
Status write_numbers(const Feature& feature, Target target, std::byte* out);

/// The bytes of a feature that holds exactly one string.
Bytes only_string(const Feature& feature);

/// Writes the strings of a feature from `characters + offsets[0]` on, and their ends after that
/// offset.
void write_strings(const Feature& feature, std::size_t* offsets, std::byte* characters);

/// The features that protobuf's parse would keep, in order of name, and after them likewise the
/// feature lists. One with no list is empty. With `is_plain_example`, the field of the feature
/// lists is an unknown one, and is skipped.
Result<std::vector<Feature>> list_features(Bytes example, const Limits& limits,
                                           bool is_plain_example = false);

/// A feature as a tensor of its shape(), by the options' `convert_to`, `out_of_range` and limits.
Result<Tensor> decode_feature(const Feature& feature, const DecodeOptions& options);

/// The number of values in each step of a feature list, as int64. A ragged one's shape() does not
/// tell them.
Result<Tensor> decode_step_lengths(const Feature& feature_list);

/// `error` as the fault of the feature `name`.
[[gnu::cold]] Error in_feature(std::string_view name, Error error);

}  // namespace tensorwire::detail::codec
