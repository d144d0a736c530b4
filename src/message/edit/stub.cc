#include "message/edit/stub.h"

#include "codec/wire/writer.h"

namespace tensorwire::detail::message {
namespace {

// Calls `use(field, whole)`, where `whole` has the tag too.
template <class Use>
Status for_each_whole_field(Reader in, int depth_left, Use use) {
  while (!in.empty()) {
    const Reader start = in;
    Field field;
    TW_TRY(read_field(in, field, depth_left));
    TW_TRY(use(field, start.first(in.offset() - start.offset())));
  }
  return {};
}

// A field of the wrong wire type is as unknown as any other.
Role role_of(const Field& field, const DialectRules& rules) {
  const FieldRule& rule = rules.field(field.number);
  return rule.accepts(field.type) ? rule.role : Role::unknown;
}

// Calls `use(field, role, whole)`.
template <class Use>
Status for_each_tensor_field(const WireTensor& wire, Use use) {
  for (const Reader& piece : wire.pieces) {
    TW_TRY(
        for_each_whole_field(piece, wire.depth_left, [&](const Field& field, const Reader& whole) {
          return use(field, role_of(field, *wire.rules), whole);
        }));
  }
  return {};
}

// Appends a shape message's fields, with each dim given the next of `sizes`.
Status append_resized(const Reader& shape, int depth_left, const std::int64_t*& sizes,
                      std::string& out) {
  return for_each_whole_field(
      shape, depth_left, [&](const Field& field, const Reader& whole) -> Status {
        if (!field.is(dim_field, WireType::bytes)) {
          whole.append_to(out);
          return {};
        }
        std::string dim;
        if (const auto size = static_cast<std::uint64_t>(*sizes++); size != 0) {
          append_varint_field(dim, dim_size_field, size);
        }
        TW_TRY(for_each_whole_field(field.value, depth_left - 1,
                                    [&](const Field& part, const Reader& bytes) {
                                      if (!part.is(dim_size_field, WireType::varint))
                                        bytes.append_to(dim);
                                      return Status();
                                    }));
        append_bytes_field(out, dim_field, dim);
        return {};
      });
}

}  // namespace

Status append_without_values(const WireTensor& wire, const Reader& piece, std::string& stub) {
  return for_each_whole_field(piece, wire.depth_left, [&](const Field& field, const Reader& whole) {
    if (role_of(field, *wire.rules) < Role::varints) whole.append_to(stub);
    return Status();
  });
}

Result<KeptFields> fields_to_keep(const WireTensor& old, const Scan& scan, const Shape& shape,
                                  const ValueWriter& payload, bool as_parsed) {
  KeptFields kept;
  const bool nested_shape = old.rules->field(old.rules->shape_field).role == Role::shape;
  const bool same_rank = shape.rank() == payload.shape().rank();
  const std::int64_t* sizes = payload.shape().data();
  std::optional<std::string> shape_message;

  TW_TRY(for_each_tensor_field(old, [&](const Field& field, Role role, const Reader& whole) {
    if (role == Role::shape && same_rank) {
      if (!shape_message) shape_message.emplace();
      return append_resized(field.value, old.depth_left - 1, sizes, *shape_message);
    }
    const bool locates_values = role == Role::external_entry || role == Role::data_location;
    if (role == Role::name || role == Role::extra || (locates_values && !scan.external)) {
      whole.append_to(field.number < payload.field() ? kept.before : kept.after);
    } else if (role == Role::unknown) {
      whole.append_to(kept.after);
    }
    return Status();
  }));

  if (nested_shape && (shape_message || as_parsed)) kept.shape.emplace();
  if (shape_message) append_bytes_field(*kept.shape, old.rules->shape_field, *shape_message);
  return kept;
}

}  // namespace tensorwire::detail::message
