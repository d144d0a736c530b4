#include "formats/update/narrowing.h"

#include <algorithm>

namespace tensorwire::detail::formats {
namespace {

// The first input of an operation from which on they are settings.
std::size_t first_setting_of(std::string_view op) {
  if (op == "Range" || op.starts_with("LookupTableImport") || op.starts_with("InitializeTable"))
    return 0;
  const bool has_settings = is_one_of(op, {"Resize", "Upsample", "OneHot", "CropAndResize"}) ||
                            lower_case(op).find("quant") != std::string::npos ||
                            op.starts_with("QLinear") || op == "MatMulNBits";
  return has_settings ? 1 : SIZE_MAX;
}

// The operations that exporters compute sizes and scales with.
bool passes_settings_on(std::string_view op) {
  return is_one_of(
      op, {"Identity", "Cast", "Concat", "ConcatV2", "Slice", "StridedSlice", "Gather", "Reshape",
           "Squeeze", "Unsqueeze", "Mul", "Div", "RealDiv", "Floor", "Ceil", "Round"});
}

}  // namespace

Narrowing::Narrowing(const Update& update, const std::vector<PlacedTensor>& tensors)
    : update_(update) {
  for (const PlacedTensor& tensor : tensors)
    entries_[tensor.pieces.front().offset()] = tensor.index;
}

Status Narrowing::check_dtype() const {
  const DType dtype = *update_.options.store_as;
  if (traits(dtype).family == Family::floating) return {};
  return update_.refusal(
      "a graph's weights can be stored as float16, bfloat16, float32 or float64, "
      "and not as ",
      dtype);
}

std::optional<std::size_t> Narrowing::weight_in(const std::vector<Reader>& values) const {
  for (const Reader& value : values) {
    const auto entry = entries_.find(value.offset());
    if (entry == entries_.end()) continue;
    const Item& item = update_.document[entry->second];
    if (item.fault == nullptr && traits(item.info.dtype).family == Family::floating &&
        item.info.shape.element_count() > 1)
      return entry->second;
  }
  return std::nullopt;
}

void Narrowing::add_node(std::string_view op, bool casts_to_integer,
                         std::vector<std::string_view> inputs,
                         const std::vector<std::string_view>& outputs) {
  for (std::size_t i = casts_to_integer ? 0 : first_setting_of(op); i < inputs.size(); ++i) {
    exact_.insert(inputs[i]);
    untraced_.push_back(inputs[i]);
  }
  names_.insert(inputs.begin(), inputs.end());
  names_.insert(outputs.begin(), outputs.end());
  if (!outputs.empty() && passes_settings_on(op)) {
    std::vector<std::string_view>& sources = sources_[outputs.front()];
    sources.insert(sources.end(), inputs.begin(), inputs.end());
  }
}

void Narrowing::trace_settings() {
  while (!untraced_.empty()) {
    const std::string_view name = untraced_.back();
    untraced_.pop_back();
    const auto sources = sources_.find(name);
    if (settings_.insert(name).second && sources != sources_.end())
      untraced_.insert(untraced_.end(), sources->second.begin(), sources->second.end());
  }
}

bool Narrowing::narrow(std::size_t index, std::string_view name) {
  constexpr std::size_t longest_setting = 32;
  trace_settings();
  const TensorInfo& info = update_.document[index].info;
  const std::size_t count = info.shape.element_count();
  // TensorFlow stores a tensor of one repeated value as that value, which is smaller still.
  const bool is_repeat = update_.document[index].dialect != Dialect::onnx &&
                         !update_.changed.contains(index) &&
                         info.wire_size < count * std::min(element_size(info.dtype),
                                                           element_size(*update_.options.store_as));
  if (info.dtype == update_.options.store_as || is_repeat || exact_.contains(name) ||
      (count <= longest_setting && settings_.contains(name)))
    return false;
  return narrowed_.insert(index).second;
}

std::string Narrowing::new_name(std::string wanted) {
  if (names_.contains(wanted) || new_names_.contains(wanted))
    wanted += '_' + std::to_string(new_names_.size());
  while (names_.contains(wanted) || !new_names_.insert(wanted).second) wanted += '_';
  return wanted;
}

Result<Narrowed> Narrowing::finish() && {
  const auto has_dtype = [&](const auto& entry) {
    return update_.document[entry.second].info.dtype == update_.options.store_as;
  };
  if (!narrowed_.empty() || std::ranges::any_of(entries_, has_dtype)) return std::move(narrowed_);
  return update_.refusal("none of its weights can be stored as ", *update_.options.store_as,
                         ": its floating constants are all scalars, settings or outputs");
}

}  // namespace tensorwire::detail::formats
