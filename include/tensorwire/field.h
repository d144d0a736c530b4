#pragma once

#include <google/protobuf/descriptor.h>

#include <string>
#include <string_view>

#include "tensorwire/tensorwire.h"
#include "tensorwire/types/destination.h"

// Number fields of any message, generated or dynamic, as tensors. The values are those that
// protobuf's parse would give; fields off the path are skipped unread.
//
//   token_ids            a repeated field gives a vector, and a singular one a scalar
//   data[2].embedding    one element of a repeated message; maps take a key, as in lists["a"].value
//   data[*].embedding    a row for each element, and all rows must be equally long
//
// The dtype is the field's own: float32, float64, int32, int64, uint32, uint64 or bool, and int32
// for an enum.
namespace tensorwire {
namespace detail {

TENSORWIRE_API Result<Shape> decode_field_to(const Input& wire,
                                             const google::protobuf::Descriptor& type,
                                             std::string_view path, const Destination& destination,
                                             const DecodeOptions& options);

}  // namespace detail

/// Of the options, `convert_to`, `out_of_range` and `limits` apply. An index or a key that the
/// message lacks is `not_found`; an absent field reads as empty, or as its default.
TENSORWIRE_API Result<Tensor> decode_field(Input wire, const google::protobuf::Descriptor& type,
                                           std::string_view path,
                                           const DecodeOptions& options = {});

/// As decode_field, into any destination. After a failure, the elements of a range or a Buffer are
/// unspecified.
template <class D>
  requires detail::IsDestination<D>
Result<Shape> decode_field_into(Input wire, const google::protobuf::Descriptor& type,
                                std::string_view path, D&& destination,
                                const DecodeOptions& options = {}) {
  return detail::decode_field_to(wire, type, path, detail::destination_of(destination), options);
}

/// Appends the field to a serialized message, which protobuf then merges: values follow those that
/// a repeated field has, each `[*]` adds elements, and a key replaces its whole entry. No index can
/// be appended to. Values are converted to the field's dtype by the rules of convert(), so one
/// that it cannot hold is `lossy` unless `out_of_range` says otherwise.
///
/// `values` must have the rank that decode_field would give, but a path with no `[*]` to a repeated
/// field takes any. A failure leaves `wire` as it was.
TENSORWIRE_API Result<void> append_field(std::string& wire,
                                         const google::protobuf::Descriptor& type,
                                         std::string_view path, TensorView values,
                                         OutOfRange out_of_range = OutOfRange::error);

template <detail::Source S>
Result<void> append_field(std::string& wire, const google::protobuf::Descriptor& type,
                          std::string_view path, const S& source,
                          OutOfRange out_of_range = OutOfRange::error) {
  return detail::with_view(
      source, [&](const TensorView& v) { return append_field(wire, type, path, v, out_of_range); });
}

}  // namespace tensorwire
