#include "tensorwire/requests.h"

#include <algorithm>

#include "arrays.h"
#include "keywords.h"

namespace tensorwire::python {
namespace {

InferParameter parameter_from(nb::handle given) {
  // NumPy's scalars become Python's.
  const nb::object value = nb::hasattr(given, "item") ? given.attr("item")() : nb::borrow(given);
  if (nb::isinstance<nb::bool_>(value)) return value.is(Py_True);
  if (nb::isinstance<nb::str>(value)) return text_from(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (!nb::isinstance<nb::int_>(value)) {
    raise(PyExc_TypeError,
          std::string("expected a bool, int, float or str as a parameter, found ") +
              nb::inst_name(value).c_str());
  }
  if (std::int64_t number = 0; nb::try_cast(value, number)) return number;
  std::uint64_t large = 0;
  assign(value, large);
  return large;
}

InferParameters parameters_from(nb::handle mapping) {
  InferParameters parameters;
  if (!mapping.is_valid()) return parameters;
  for (const auto [name, value] : dict_from(mapping)) {
    parameters[text_from(name)] = parameter_from(value);
  }
  return parameters;
}

TensorParameters tensor_parameters_from(nb::handle mapping) {
  TensorParameters parameters;
  if (!mapping.is_valid()) return parameters;
  for (const auto [name, own] : dict_from(mapping))
    parameters[text_from(name)] = parameters_from(own);
  return parameters;
}

nb::dict to_dict(const InferParameters& parameters) {
  nb::dict dict;
  for (const auto& [name, value] : parameters) {
    dict[to_str(name)] = std::visit(
        []<class T>(const T& held) -> nb::object {
          if constexpr (std::same_as<T, std::string>) {
            return to_str(held);
          } else {
            return nb::cast(held);
          }
        },
        value);
  }
  return dict;
}

// The parts point at the caller's arrays, so large inputs are copied once, into the bytes object.
template <class Request>
nb::object request_bytes(Request& request, nb::handle inputs, const nb::dict& encoding) {
  const auto options = options_from<EncodeOptions>(encoding);
  const InputArrays arrays(inputs);
  request.inputs = arrays.tensors();
  const Parts parts =
      without_gil_if_large(arrays.size(), [&] { return to_parts(request, options); }).value();
  const NewBytes wire(parts.byte_size());
  without_gil_if_large(parts.byte_size(), [&] {
    std::byte* end = wire.memory.data();
    for (const Bytes slice : parts) end = std::copy(slice.begin(), slice.end(), end);
  });
  return wire.object;
}

template <class Response>
Response response_from(nb::handle wire, const nb::dict& decoding) {
  const auto options = options_from<DecodeOptions>(decoding);
  const HeldBytes held(wire);
  Response response;
  without_gil_if_large(held.bytes().size(), [&] {
    return from_bytes(held.bytes(), response, options);
  }).value();
  return response;
}

nb::object write_predict(nb::handle model, nb::handle inputs, const nb::dict& keywords,
                         const nb::dict& encoding) {
  PredictRequest request;
  request.model.name = text_from(model);
  Keywords given(keywords);
  given.read("version", request.model.version).read("version_label", request.model.version_label);
  given.read("signature_name", request.model.signature_name);
  given.read("output_filter", request.output_filter);
  if (const nb::object id = given.take("client_id"); id.is_valid()) {
    const HeldBytes held(id);
    request.client_id.emplace(reinterpret_cast<const char*>(held.bytes().data()),
                              held.bytes().size());
  }
  given.finish();
  return request_bytes(request, inputs, encoding);
}

nb::object read_predict(nb::handle wire, const nb::dict& decoding) {
  const auto response = response_from<PredictResponse>(wire, decoding);
  const ModelSpec& model = response.model;
  return nb::make_tuple(to_arrays(response.outputs), to_str(model.name),
                        model.version ? nb::cast(*model.version) : nb::none(),
                        to_str(model.signature_name));
}

nb::object write_infer(nb::handle model, nb::handle inputs, const nb::dict& keywords,
                       const nb::dict& encoding) {
  InferRequest request;
  request.model = text_from(model);
  Keywords given(keywords);
  given.read("version", request.version).read("id", request.id).read("outputs", request.outputs);
  request.parameters = parameters_from(given.take("parameters"));
  request.input_parameters = tensor_parameters_from(given.take("input_parameters"));
  request.output_parameters = tensor_parameters_from(given.take("output_parameters"));
  given.finish();
  return request_bytes(request, inputs, encoding);
}

nb::object read_infer(nb::handle wire, const nb::dict& decoding) {
  const auto response = response_from<InferResponse>(wire, decoding);
  nb::dict output_parameters;
  for (const auto& [name, own] : response.output_parameters) {
    output_parameters[to_str(name)] = to_dict(own);
  }
  return nb::make_tuple(to_arrays(response.outputs), to_str(response.model),
                        to_str(response.version), to_str(response.id), to_dict(response.parameters),
                        output_parameters);
}

}  // namespace

void bind_requests(nb::module_& module) {
  module.def("write_predict_request", write_predict);
  module.def("read_predict_response", read_predict);
  module.def("write_infer_request", write_infer);
  module.def("read_infer_response", read_infer);
}

}  // namespace tensorwire::python
