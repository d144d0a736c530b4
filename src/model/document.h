#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/many_tensors.h"
#include "model/name_index.h"
#include "model/text_list.h"
#include "model/values.h"
#include "tensorwire/weights.h"

namespace tensorwire::detail::model {

/// What a tensor is to its file. Of several with one name, a lookup takes the first kind listed.
enum class Part : std::uint8_t {
  weight,
  constant,      // of a graph whose weights are variables
  object_graph,  // a checkpoint's own bookkeeping
  component,     // of a sparse tensor, which has an entry of its own
};

/// A file of any format, with its tensors found but not yet read. Once it is built, threads may
/// share it. Every error that it gives names the file, and the tensor if there is one.
class Document {
 public:
  /// `label` is what errors call the file.
  Document(std::string label, const WeightsOptions& options);

  // What the file's reader has to say.
  std::string kind;  // the message's type, or such as "NumPy array"
  Metadata metadata;
  std::vector<std::string> notes;             // for people
  std::optional<Error> weights_fault;         // why the model's weights cannot be had as a whole
  std::function<Result<std::string>()> text;  // the whole message in text format, if it is one

  /// How errors in a tensor's values name their place.
  enum class Places : std::uint8_t { by_name, by_path_and_offset, by_path };

  struct Origin {
    Places places = Places::by_name;
    Part part = Part::weight;
    Dialect dialect = Dialect::tensorflow;
  };

  /// An error in place of the values makes it a bad tensor, and null one with no plain values.
  Status add(WeightEntry entry, Result<ValuesPointer> values, Origin origin);
  void truncate(std::size_t count);
  void set_part(std::size_t index, Part part) { items_[index].origin.part = part; }

  const DecodeOptions& options() const { return options_.decode; }
  unsigned threads() const { return options_.threads; }
  std::size_t size() const { return items_.size(); }
  std::string path(std::size_t index) const { return paths_[index]; }
  std::string name(std::size_t index) const { return names_[index]; }
  bool has_name(std::size_t index) const { return !names_.is_empty(index); }
  const TensorInfo& info(std::size_t index) const { return items_[index].info; }
  const Origin& origin(std::size_t index) const { return items_[index].origin; }

  /// Whose TensorProto to write this tensor as. Hydrosphere's is TensorFlow's, with fewer dtypes.
  Dialect output_dialect(std::size_t index) const {
    return origin(index).dialect == Dialect::onnx ? Dialect::onnx : Dialect::tensorflow;
  }

  /// Spelled out on the first call.
  const std::vector<WeightEntry>& entries() const;

  /// False for a bad tensor, and for variant, resource and map tensors.
  bool has_values(std::size_t index) const { return items_[index].values != nullptr; }
  bool is_bad(std::size_t index) const { return items_[index].fault != nullptr; }

  /// The entry with this path, else the one with this name, or the first of several equal ones.
  Result<std::size_t> find(std::string_view path_or_name) const;

  /// The entries that have this name and are of the kind that a lookup prefers.
  std::vector<std::size_t> namesakes(std::string_view name) const;
  std::optional<std::size_t> find_path(std::string_view path) const;

  /// Whether all these tensors have the same bits. Reading them to see is charged to `allowance`.
  Result<bool> are_equal(std::span<const std::size_t> indices, Allowance& allowance) const;

  /// The dtype that the options' `convert_to` gives this tensor.
  DType converted_dtype(std::size_t index) const;

  Status charge(std::size_t index, DType dtype, Allowance& allowance) const;

  /// Each applies the limits to its own tensor alone.
  Status read(std::size_t index, DType dtype, const Destination& destination,
              unsigned threads) const;
  Result<Tensor> read(std::size_t index, DType dtype, unsigned threads) const;

  /// For a tensor that is part of another, which will give any error its place.
  Result<Tensor> read_unplaced(std::size_t index, DType dtype) const;

  /// Nothing if the values have to be read.
  std::optional<SharedTensor> map(std::size_t index, DType dtype) const;

  Error about_file(Error error) const { return in_context(label_, std::move(error)); }
  Error about(std::size_t index, Error error) const;

  /// With the message's type and, unless it was read from text, the offset.
  Error placed(Error error, Places places) const;

 private:
  struct Item {
    TensorInfo info;
    ValuesPointer values;
    std::unique_ptr<const Error> fault;
    Origin origin;
  };

  Status check_readable(std::size_t index, DType dtype) const;
  Status read_unplaced(std::size_t index, DType dtype, const Destination& destination,
                       unsigned threads) const;
  Error not_found(std::string_view path_or_name) const;

  std::string label_;
  WeightsOptions options_;
  std::deque<Item> items_;
  TextList paths_;
  TextList names_;
  NameIndex path_index_{paths_};
  NameIndex name_index_{names_};
  mutable std::once_flag spelled_out_;
  mutable std::vector<WeightEntry> entries_;
};

using DocumentPointer = std::shared_ptr<const Document>;

/// What TensorInfo says of a tensor that is stored raw, outside any message.
TensorInfo raw_info(DType dtype, const Shape& shape, std::size_t stored_size,
                    const DecodeOptions& options);

}  // namespace tensorwire::detail::model
