#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/infer/datatypes.h"
#include "codec/unread/unread_tensor.h"
#include "codec/wire/pieces.h"
#include "tensorwire/decode.h"

namespace tensorwire::detail::codec {

/// One tensor of a KServe message, whose values are not yet read. It borrows the message.
struct InferTensor final : UnreadTensor {
  enum class Storage : std::uint8_t { typed, raw, shared_memory };

  std::string name;
  DType dtype = DType::float32;
  Storage storage = Storage::typed;
  bool has_parameters = false;
  bool lenient = false;  // a typed value that does not fit the datatype keeps its low bits
  int depth_left = 0;
  Shape dims;
  std::size_t count = 0;
  Reader message{};
  Reader raw{};
  std::size_t value_bytes = 0;  // in the raw entry or the typed field, without tags and lengths
  std::size_t typed_runs = 0;

  /// Of strings.
  std::size_t characters() const;

  TensorInfo info(std::optional<DType> convert_to) const;

  const Shape& shape() const override { return dims; }
  Result<Cost> cost(DType as) const override;
  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override;
  Result<SharedTensor> map(const Reading& reading) const override;

  /// Calls `use(field)`, which returns a Status, for each field of its contents that has values.
  template <class Use>
  Status for_each_run(Use use) const {
    return for_each_field(message, depth_left, [&](const Field& part) {
      return part.is(infer_contents_field, WireType::bytes) ? for_each_run_in(part, use) : Status();
    });
  }

  template <class Use>
  Status for_each_run_in(const Field& contents, Use use) const {
    const DialectRules& rules = infer_contents_rules();
    return for_each_field(contents.value, depth_left - 1, [&](const Field& run) -> Status {
      const FieldRule& rule = rules.field(run.number);
      if (run.number > last_contents_field || !rule.accepts(run.type)) return {};
      return rule.role == Role::strings || !run.value.empty() ? use(run) : Status();
    });
  }
};

/// The path of a tensor, such as `inputs[0]`.
std::string infer_tensor_path(const InferFields& fields, std::size_t index);

/// `error`, after the tensor's path and name.
[[gnu::cold]] Error about_infer_tensor(const InferFields& fields, std::size_t index,
                                       std::string_view name, Error error);

/// How many tensors a request or a response lists, or 1 if it has only raw entries.
Result<std::size_t> count_infer_tensors(const Pieces& pieces, const InferFields& fields,
                                        int depth_left);

/// Lists the tensors of one request or response, which is in several pieces if protobuf would
/// merge those. It checks all that can be known without reading values, but the limits.
Status scan_infer_message(const Pieces& pieces, const InferFields& fields, int depth_left,
                          std::vector<InferTensor>& tensors);

/// Appends the sizes in one `shape` field, up to one more than any shape may have.
Status read_infer_shape(const Field& field, Shape& shape);

/// The error for a tensor whose values number `found`, which is not its count.
[[gnu::cold]] Error wrong_infer_count(const InferTensor& tensor, std::size_t found);

}  // namespace tensorwire::detail::codec
