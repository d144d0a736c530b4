#include "tensorwire/records.h"

#include <pthread.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "arrays.h"
#include "interrupt.h"
#include "keywords.h"

namespace tensorwire::python {
namespace {

// How many forks lie between the process that imported this module and this one.
unsigned forks = 0;

// A reader or a writer, which one thread uses at a time, and only the process that owns it. The
// child of a fork shares its file's position and has none of its threads, so there it is never
// touched, not even to be destroyed.
template <class T>
class Stream {
 public:
  explicit Stream(T opened) : state_(std::make_unique<State>(std::move(opened))) {}
  Stream(Stream&&) noexcept = default;

  ~Stream() {
    if (state_ == nullptr) return;
    if (owner_ != forks) {
      static_cast<void>(state_.release());
    } else {
      without_gil([&] { state_.reset(); });
    }
  }

  /// Makes this process the owner.
  void adopt() { owner_ = forks; }

  /// Returns `convert(work(stream))`, of which `work` runs without the GIL.
  template <class Work, class Convert>
  auto use(Work work, Convert convert) {
    if (owner_ != forks) {
      raise(PyExc_RuntimeError,
            "this file was opened before a fork; open it again in this process");
    }
    std::unique_lock lock(state_->mutex, std::defer_lock);
    auto result = without_gil([&] {
      lock.lock();
      return state_->opened ? std::optional(work(*state_->opened)) : std::nullopt;
    });
    if (!result) raise(PyExc_ValueError, "the file is closed");
    return convert(*result);
  }

  template <class Work>
  void use(Work work) {
    use(work, [](const Result<void>& done) { done.value(); });
  }

  /// Calls `finish` unless the stream is closed already, and then closes it.
  template <class Finish>
  void close(Finish finish) {
    if (owner_ != forks) return;
    without_gil([&]() -> Result<void> {
      const std::scoped_lock lock(state_->mutex);
      std::optional<T> last = std::exchange(state_->opened, std::nullopt);
      return last ? finish(*last) : Result<void>();
    }).value();
  }

  void close() {
    close([](T& /*opened*/) { return Result<void>(); });
  }

 private:
  struct State {
    explicit State(T stream) : opened(std::move(stream)) {}

    std::mutex mutex;
    std::optional<T> opened;
  };

  std::unique_ptr<State> state_;
  unsigned owner_ = forks;
};

Stream<RecordReader> open_records(nb::handle path, const nb::dict& keywords) {
  RecordReadOptions options;
  Keywords(keywords).read("max_record_bytes", options.max_record_bytes).finish();
  // Opening a pipe waits for its writer.
  return Stream(run_on_worker([path = path_from(path), options] {
                  return RecordReader::open(path, options);
                }).value());
}

nb::object next_record(Stream<RecordReader>& records) {
  return records.use([](RecordReader& reader) { return reader.next(); },
                     [](const Result<std::optional<Bytes>>& next) -> nb::object {
                       if (!next.value()) return nb::none();
                       return nb::bytes((*next)->data(), (*next)->size());
                     });
}

Stream<RecordWriter> create_records(nb::handle path_object, const nb::dict& keywords) {
  const std::filesystem::path path = path_from(path_object);
  RecordWriteOptions options;
  Keywords(keywords)
      .read("compression", options.compression)
      .read("append", options.append)
      .finish();
  return Stream(without_gil([&] { return RecordWriter::create(path, options); }).value());
}

void write_record(Stream<RecordWriter>& records, nb::handle record) {
  const HeldBytes held(record);
  records.use([&](RecordWriter& writer) { return writer.write(held.bytes()); });
}

// Takes a list with a dict of members for each feature.
std::vector<FeatureSpec> specs_from(nb::handle features) {
  std::vector<FeatureSpec> specs;
  for (const nb::handle members : features) {
    FeatureSpec& spec = specs.emplace_back();
    Keywords given(members);
    given.read("name", spec.name).read("rename", spec.rename).read("dtype", spec.dtype);
    given.read("shape", spec.shape).read("sequence", spec.sequence).read("pad", spec.pad);
    given.read("serialized", spec.serialized).read("out_of_range", spec.out_of_range);
    given.read("allow_missing", spec.allow_missing);
    if (const nb::object fallback = given.take("fallback"); fallback.is_valid()) {
      spec.fallback =
          InputArray(fallback).visit([](const auto& view) { return to_tensor(view); }).value();
    }
    given.finish();
  }
  return specs;
}

RecordFiles files_from(nb::handle paths) {
  std::vector<std::filesystem::path> files;
  for (const nb::handle path : paths) files.push_back(path_from(path));
  return files;
}

nb::object to_dicts(const ExampleBatch& batch) {
  return nb::make_tuple(to_arrays(batch.values), to_arrays(batch.row_splits),
                        to_arrays(batch.lengths), to_arrays(batch.step_splits));
}

class Examples {
 public:
  Examples(nb::handle paths, nb::handle features, const nb::dict& keywords)
      : batches_(open(files_from(paths), specs_from(features), keywords)) {}

  nb::object next() {
    // Nothing is open and no thread runs before the first batch, so any process may ask for that.
    if (!std::exchange(has_started_, true)) batches_.adopt();
    return batches_.use([&](ExampleReader& reader) { return reader.next(reused_); },
                        [&](const Result<bool>& has_batch) {
                          return has_batch.value() ? to_dicts(reused_) : nb::none();
                        });
  }

  void close() { batches_.close(); }

 private:
  static ExampleReader open(const RecordFiles& files, const std::vector<FeatureSpec>& specs,
                            const nb::dict& keywords) {
    ExampleReaderOptions options;
    Keywords(keywords)
        .read("batch_size", options.batch_size)
        .read("threads", options.threads)
        .read("shuffle", options.shuffle)
        .read("seed", options.seed)
        .read("shard", options.shard)
        .read("shard_count", options.shard_count)
        .read("drop_remainder", options.drop_remainder)
        .read("interleave", options.interleave)
        .read("max_record_bytes", options.records.max_record_bytes)
        .finish();
    return without_gil([&] { return ExampleReader::open(files, specs, options); }).value();
  }

  Stream<ExampleReader> batches_;
  ExampleBatch reused_;
  bool has_started_ = false;
};

nb::object parse_records(nb::handle records, nb::handle features) {
  const ExampleParser parser = ExampleParser::create(specs_from(features)).value();
  std::deque<HeldBytes> held;
  std::vector<Bytes> examples;
  std::size_t size = 0;
  for (const nb::handle record : records) {
    size += examples.emplace_back(held.emplace_back(record).bytes()).size();
  }
  ExampleBatch batch;
  without_gil_if_large(size, [&] { return parser.parse(examples, batch); }).value();
  return to_dicts(batch);
}

nb::list features_in(nb::handle paths, std::size_t examples) {
  const auto infer = [files = files_from(paths), examples] {
    return infer_features(files, examples);
  };
  nb::list features;
  for (const FeatureSpec& spec : run_on_worker(infer).value()) {
    features.append(nb::make_tuple(
        to_str(spec.name), to_str(spec.rename), to_numpy_dtype(spec.dtype),
        spec.shape ? to_tuple(*spec.shape) : nb::none(), spec.sequence, spec.allow_missing));
  }
  return features;
}

template <class Encode>
nb::bytes encoded_example(std::size_t size, Encode encode) {
  const std::string wire = without_gil_if_large(size, encode).value();
  return nb::bytes(wire.data(), wire.size());
}

nb::bytes encode_features(nb::handle features) {
  const InputArrays arrays(features);
  return encoded_example(arrays.size(), [&] { return encode_example(arrays.tensors()); });
}

nb::bytes encode_sequences(nb::handle context, nb::handle feature_lists, nb::handle step_splits) {
  const InputArrays features(context);
  const InputArrays lists(feature_lists);
  const InputArrays splits(step_splits);
  return encoded_example(features.size() + lists.size(), [&] {
    return encode_sequence_example(features.tensors(), lists.tensors(), splits.tensors());
  });
}

}  // namespace

void bind_records(nb::module_& module) {
  using nb::arg;
  pthread_atfork(nullptr, nullptr, [] { ++forks; });

  using Reading = Stream<RecordReader>;
  nb::class_<Reading>(module, "RecordReader")
      .def("next", next_record)
      .def("close", [](Reading& records) { records.close(); });
  module.def("open_records", open_records, arg().none(), arg());

  using Writing = Stream<RecordWriter>;
  nb::class_<Writing>(module, "RecordWriter")
      .def("write", write_record, arg().none())
      .def("flush", [](Writing& records) { records.use(std::mem_fn(&RecordWriter::flush)); })
      .def("close", [](Writing& records) { records.close(std::mem_fn(&RecordWriter::close)); })
      .def("discard", [](Writing& records) { records.close(std::mem_fn(&RecordWriter::discard)); })
      .def("abandon", [](Writing& records) { records.close(); });
  module.def("create_records", create_records, arg().none(), arg());

  nb::class_<Examples>(module, "ExampleReader")
      .def(nb::init<nb::handle, nb::handle, const nb::dict&>())
      .def("next", &Examples::next)
      .def("close", &Examples::close);
  module.def("parse_examples", parse_records);
  module.def("infer_features", features_in);
  module.def("encode_example", encode_features);
  module.def("encode_sequence_example", encode_sequences);
}

}  // namespace tensorwire::python
