#include "grpc/transport/models.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "grpc/transport/slices.h"

namespace tensorwire::detail::rpc {
namespace {

bool lists(const std::vector<std::string>& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

// An entry that lists no versions has them all.
bool has_version(const ModelMetadata& model, std::string_view version) {
  return version.empty() || model.versions.empty() || lists(model.versions, version);
}

std::optional<std::int64_t> version_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

std::string quoted_name(std::string_view name) { return '"' + printable(name) + '"'; }

// An input that the service converts may come as any dtype that is converted to the model's.
Status check_input(const TensorMetadata& wanted, const Received& inputs, std::size_t i) {
  if (wanted.dtype && wanted.dtype != inputs.wire_dtype(i) && wanted.dtype != inputs.dtype(i)) {
    return fail(ErrorCode::type_mismatch, 0, "the model takes ", *wanted.dtype, ", found ",
                inputs.wire_dtype(i));
  }
  const Shape& shape = inputs.tensor(i).shape();
  const auto fits = [](std::int64_t size, std::int64_t found) { return size < 0 || size == found; };
  if (wanted.any_rank || std::ranges::equal(wanted.shape, shape, fits)) return {};
  return fail(ErrorCode::type_mismatch, 0, "the model takes shape ", wanted.shape, ", found ",
              shape);
}

Status check_inputs(const ModelMetadata& model, const Received& inputs) {
  if (model.inputs.empty()) return {};
  std::vector<bool> is_given(model.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto wanted = std::ranges::find(model.inputs, inputs.name(i), &TensorMetadata::name);
    if (wanted == model.inputs.end()) {
      std::vector<std::string> names;
      for (const TensorMetadata& input : model.inputs) names.push_back(quoted_name(input.name));
      return inputs.about(
          i, fail(ErrorCode::not_found, 0, "the model has no such input; it takes", listed(names)));
    }
    is_given[static_cast<std::size_t>(wanted - model.inputs.begin())] = true;
    if (Status fits = check_input(*wanted, inputs, i); !fits) {
      return inputs.about(i, std::move(fits).error());
    }
  }
  for (std::size_t i = 0; i < is_given.size(); ++i) {
    if (is_given[i]) continue;
    return fail(ErrorCode::not_found, 0, "the model takes an input named ",
                quoted_name(model.inputs[i].name), ", which the request lacks");
  }
  return {};
}

grpc::Status status_of_inputs(const ModelMetadata& model, const Received& inputs) {
  const Status checked = check_inputs(model, inputs);
  return checked ? grpc::Status::OK : refusal(checked.error());
}

}  // namespace

const ModelMetadata* find_model(const Models& models, std::string_view name,
                                std::string_view version) {
  // The last, because newer versions are usually listed after older ones.
  const auto found = std::find_if(models.rbegin(), models.rend(), [&](const ModelMetadata& model) {
    return model.name == name && has_version(model, version);
  });
  return found == models.rend() ? nullptr : &*found;
}

ModelVersion find_version(const Models& models, const ModelSpec& asked) {
  const auto is_asked = [&](const ModelMetadata& model) {
    return model.name == asked.name &&
           (asked.version_label.empty() || lists(model.version_labels, asked.version_label));
  };
  ModelVersion found{asked.version, {}};
  for (const ModelMetadata& model : models) {
    if (asked.version || !is_asked(model)) continue;
    for (const std::string& version : model.versions) {
      found.number = std::max(found.number, version_number(version));
    }
  }
  const std::string version = found.number ? std::to_string(*found.number) : "";
  for (const ModelMetadata& model : models) {
    if (is_asked(model) && has_version(model, version)) found.signatures.push_back(&model);
  }
  return found;
}

std::string signature_or_default(const std::string& name) {
  return name.empty() ? "serving_default" : name;
}

grpc::Status no_such_model(std::string_view name, std::string_view version) {
  std::string message = "the server has no model " + quoted_name(name);
  if (!version.empty()) message += " at version " + printable(version);
  return {grpc::StatusCode::NOT_FOUND, message};
}

grpc::Status no_such_model(const ModelSpec& asked) {
  if (asked.version) return no_such_model(asked.name, std::to_string(*asked.version));
  const std::string& label = asked.version_label;
  return no_such_model(asked.name, label.empty() ? "" : "label \"" + label + '"');
}

grpc::Status check_request(const Models& models, const InferRequest& request,
                           const Received& inputs) {
  if (models.empty()) return grpc::Status::OK;
  const ModelMetadata* model = find_model(models, request.model, request.version);
  return model == nullptr ? no_such_model(request.model, request.version)
                          : status_of_inputs(*model, inputs);
}

grpc::Status check_request(const Models& models, const PredictRequest& request,
                           const Received& inputs) {
  if (models.empty()) return grpc::Status::OK;
  const ModelVersion found = find_version(models, request.model);
  if (found.signatures.empty()) return no_such_model(request.model);
  const std::string wanted = signature_or_default(request.model.signature_name);
  std::vector<std::string> others;
  for (auto model = found.signatures.rbegin(); model != found.signatures.rend(); ++model) {
    const std::string signature = signature_or_default((*model)->signature_name);
    if (signature == wanted) return status_of_inputs(**model, inputs);
    others.push_back(quoted_name(signature));
  }
  return {grpc::StatusCode::NOT_FOUND,
          "the model has no signature " + quoted_name(wanted) + "; it has" + listed(others)};
}

}  // namespace tensorwire::detail::rpc
