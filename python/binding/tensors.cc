#include "arrays.h"
#include "keywords.h"

namespace tensorwire::python {
namespace {

// Few bytes can stand for many values: a repeated last one, or those of another file.
std::size_t work_of_decoding(Bytes wire, const DecodeOptions& options) {
  if (wire.size() >= large_work) return wire.size();
  const auto info = inspect(wire, options);
  return info ? info->decoded_size : 0;
}

nb::object decode_array(nb::handle wire, nb::handle out, const nb::dict& keywords) {
  const HeldBytes held(wire);
  const Bytes bytes = held.bytes();
  const auto options = options_from<DecodeOptions>(keywords);
  const auto read = [&] { return decode(bytes, options); };
  if (out.is_none()) {
    return to_array(without_gil_if_large(work_of_decoding(bytes, options), read).value());
  }
  const auto read_into = [&](const StridedBuffer& to) { return decode_into(bytes, to, options); };
  fill_array(out, bytes, read_into, read);
  return nb::borrow(out);
}

nb::object encode_array(nb::handle array, const nb::dict& keywords) {
  const auto options = options_from<EncodeOptions>(keywords);
  const InputArray input(array);
  return input.visit([&](const auto& view) {
    const auto run = [&](auto step) { return without_gil_if_large(input.size(), step).value(); };
    const NewBytes wire(run([&] { return encoded_size(view, options); }));
    if (run([&] { return encode_into(view, wire.memory, options); }) != wire.memory.size()) {
      raise(PyExc_RuntimeError, "the array changed while it was being encoded");
    }
    return wire.object;
  });
}

nb::object convert_array(nb::handle array, nb::handle dtype, const nb::dict& keywords) {
  const DType wanted = dtype_from(dtype);
  OutOfRange out_of_range = OutOfRange::error;
  Keywords(keywords).read("out_of_range", out_of_range).finish();
  const InputArray input(array);
  const auto work = [&] {
    return input.visit([&](const auto& view) { return convert(view, wanted, out_of_range); });
  };
  return to_array(without_gil_if_large(input.size(), work).value());
}

nb::object inspect_wire(nb::handle wire, const nb::dict& keywords) {
  const HeldBytes held(wire);
  return to_tuple(inspect(held.bytes(), options_from<DecodeOptions>(keywords)).value());
}

}  // namespace

nb::object to_tuple(const TensorInfo& info) {
  return nb::make_tuple(to_numpy_dtype(info.dtype), to_tuple(info.shape),
                        to_str(to_string(info.dtype)), to_str(to_string(info.encoding)),
                        to_str(info.name), info.wire_size, info.decoded_size, info.external);
}

void bind_tensors(nb::module_& module) {
  using nb::arg;
  module.def("decode", decode_array, arg().none(), arg().none(), arg());
  module.def("encode", encode_array, arg().none(), arg());
  module.def("convert", convert_array, arg().none(), arg().none(), arg());
  module.def("inspect", inspect_wire, arg().none(), arg());
}

}  // namespace tensorwire::python
