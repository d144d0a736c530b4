#include "tensorwire/weights.h"

#include <sys/mman.h>
#include <unistd.h>

#include "arrays.h"
#include "interrupt.h"
#include "keywords.h"

namespace tensorwire::python {
namespace {

WeightsOptions weights_options_from(const nb::dict& keywords) {
  WeightsOptions options;
  Keywords(keywords)
      .read(options.decode)
      .read("threads", options.threads)
      .read("verify", options.verify)
      .read("include", options.include)
      .read("exclude", options.exclude)
      .read("type", options.type)
      .read("descriptor_set", options.descriptor_set)
      .finish();
  return options;
}

nb::dict to_dict(const Weights::Metadata& metadata) {
  nb::dict dict;
  for (const auto& [key, value] : metadata) dict[to_str(key)] = to_str(value);
  return dict;
}

bool is_in_memory(nb::handle source) { return PyObject_CheckBuffer(source.ptr()) != 0; }

// Files are mapped privately, so a page that is written to becomes a copy, and the file stays.
void allow_copy_on_write(const SharedTensor& tensor) {
  if (!tensor.is_mapped() || tensor.bytes().empty()) return;
  auto* const start = const_cast<std::byte*>(tensor.bytes().data());
  const std::size_t before =
      reinterpret_cast<std::uintptr_t>(start) % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (mprotect(start - before, before + tensor.bytes().size(), PROT_READ | PROT_WRITE) == 0) return;
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

class Model {
 public:
  /// `source` is a path, or an object with a buffer.
  Model(nb::handle source, const nb::dict& keywords)
      : bytes_(is_in_memory(source) ? std::make_shared<const HeldBytes>(source) : nullptr),
        weights_(open(source, weights_options_from(keywords))) {}

  const Weights& weights() const { return weights_; }

  nb::dict keys() const {
    nb::dict indices;
    for (const KeyedWeight& weight : without_gil([&] { return weights_.keys(); }).value()) {
      indices[to_str(weight.key)] = weight.index;
    }
    return indices;
  }

  std::size_t find(nb::handle name) const {
    const std::string text = text_from(name);
    return without_gil([&] { return weights_.find(text); }).value();
  }

  nb::object entry(std::size_t index) const {
    constexpr const char* roles[] = {"weight", "copy", "constant", "bookkeeping", "component"};
    const WeightEntry entry = weights_.entry(index);
    return nb::make_tuple(to_str(entry.path), to_str(entry.name),
                          entry.is_described ? to_tuple(entry.info) : nb::none(),
                          roles[static_cast<std::size_t>(entry.role)],
                          entry.fault ? exception_for(*entry.fault) : nb::none());
  }

  nb::object read(std::size_t index, nb::handle out, const nb::dict& keywords) const {
    ReadOptions options;
    Shape begins;
    Shape ends;
    Keywords given(keywords);
    given.read("dtype", options.convert_to).read("out_of_range", options.out_of_range);
    given.read("begins", begins).read("ends", ends);
    const nb::object rows = given.take("rows");
    given.finish();
    for (std::size_t axis = 0; axis < std::min(begins.rank(), ends.rank()); ++axis) {
      options.slice.push_back({begins[axis], ends[axis]});
    }
    // The row numbers are copied, since a worker may outlive this call.
    std::shared_ptr<Tensor> numbers;
    if (rows.is_valid()) {
      const InputArray input(rows);
      numbers = std::make_shared<Tensor>(convert(input.rows(), DType::int64).value());
      options.rows = numbers->values<std::int64_t>().value();
    }
    const auto read = [weights = weights_, index, options, numbers]() -> Result<Tensor> {
      Tensor tensor;
      auto shape = weights.read_entry(index, tensor, options);
      if (!shape) return std::move(shape).error();
      return tensor;
    };
    if (out.is_none()) {
      // Only a long read is worth a thread. A part may be long too, if a checksum must be verified.
      constexpr std::size_t long_read = std::size_t{128} << 20;
      const bool is_long = !bytes_ && weights_.entry(index).info.decoded_size >= long_read;
      return to_array((is_long ? run_on_worker(read) : without_gil(read)).value());
    }
    const auto read_into = [&](const StridedBuffer& buffer) {
      return weights_.read_entry(index, buffer, options);
    };
    fill_array(out, bytes_ ? bytes_->bytes() : Bytes(), read_into, read);
    return nb::borrow(out);
  }

  nb::object map(std::size_t index) const {
    const std::string path = weights_.entry(index).path;
    return to_array(without_gil([&] { return weights_.map(path); }).value(), Access::read_only);
  }

 private:
  Weights open(nb::handle source, const WeightsOptions& options) const {
    if (bytes_) {
      return without_gil([&] { return open_weights(bytes_->bytes(), bytes_, options); }).value();
    }
    return run_on_worker(
               [path = path_from(source), options] { return open_weights(path, options); })
        .value();
  }

  // Releasing the buffer needs the GIL, so no worker may get a model that is in memory.
  std::shared_ptr<const HeldBytes> bytes_;
  Weights weights_;
};

NamedTensors fetch(nb::handle source, bool maps, const nb::dict& keywords) {
  if (is_in_memory(source)) {
    const Model model(source, keywords);
    return without_gil(
               [&] { return maps ? map_weights(model.weights()) : load_weights(model.weights()); })
        .value();
  }
  WeightsOptions options = weights_options_from(keywords);
  options.allocator = memory_until_abandoned();
  return run_on_worker([path = path_from(source), options, maps] {
           return maps ? map_weights(path, options) : load_weights(path, options);
         })
      .value();
}

nb::object fetch_arrays(nb::handle source, bool maps, bool is_writable, const nb::dict& keywords) {
  // Writes must not reach the caller's bytes, and only a file's pages can be copied on demand.
  if (is_writable && is_in_memory(source)) maps = false;
  const NamedTensors tensors = fetch(source, maps, keywords);
  if (is_writable) {
    for (const auto& named : tensors) allow_copy_on_write(named.second);
  }
  return nb::make_tuple(to_arrays(tensors, is_writable ? Access::writable : Access::read_only),
                        to_dict(tensors.metadata));
}

void save_arrays(nb::handle path_object, nb::handle tensors, nb::handle on_progress,
                 const nb::dict& keywords) {
  const std::filesystem::path path = path_from(path_object);
  SaveOptions options;
  Keywords(keywords)
      .read("dtype", options.convert_to)
      .read("out_of_range", options.out_of_range)
      .read("metadata", options.metadata)
      .read("max_shard_bytes", options.max_shard_bytes)
      .finish();
  const auto save_from = [&](const auto& source) {
    run_with_progress(on_progress, [&](OnProgress told) {
      options.on_progress = std::move(told);
      return save_weights(path, source, options);
    });
  };
  if (nb::isinstance<Model>(tensors)) return save_from(nb::cast<const Model&>(tensors).weights());
  save_from(InputArrays(tensors).tensors());
}

void update_arrays(nb::handle model_object, nb::handle out_object, nb::handle changed,
                   nb::handle on_progress, const nb::dict& keywords) {
  const std::filesystem::path model = path_from(model_object);
  const std::filesystem::path out = path_from(out_object);
  UpdateOptions options;
  Keywords(keywords)
      .read("store_as", options.store_as)
      .read("convert", options.convert)
      .read("out_of_range", options.out_of_range)
      .read("threads", options.threads)
      .finish();
  const InputArrays arrays(changed);
  run_with_progress(on_progress, [&](OnProgress told) {
    options.on_progress = std::move(told);
    return update_weights(model, out, arrays.tensors(), options);
  });
}

}  // namespace

void bind_weights(nb::module_& module) {
  using nb::arg;
  nb::class_<Model>(module, "Model")
      .def(nb::init<nb::handle, const nb::dict&>(), arg().none(), arg())
      .def("keys", &Model::keys)
      .def("find", &Model::find)
      .def("entry", &Model::entry)
      .def("read", &Model::read, arg(), arg().none(), arg())
      .def("map", &Model::map)
      .def("size", [](const Model& model) { return model.weights().size(); })
      .def("kind", [](const Model& model) { return to_str(model.weights().kind()); })
      .def("metadata", [](const Model& model) { return to_dict(model.weights().metadata()); })
      .def("converted_dtype", [](const Model& model, std::size_t index) {
        return to_numpy_dtype(model.weights().converted_dtype(index));
      });
  module.def("fetch_weights", fetch_arrays, arg().none(), arg(), arg(), arg());
  module.def("save_weights", save_arrays, arg().none(), arg().none(), arg().none(), arg());
  module.def("update_weights", update_arrays, arg().none(), arg().none(), arg().none(),
             arg().none(), arg());
}

}  // namespace tensorwire::python
