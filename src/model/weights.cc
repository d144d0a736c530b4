#include "tensorwire/weights.h"

#include <fcntl.h>

#include "message/path.h"
#include "model/open.h"
#include "model/reading.h"
#include "tensorwire/weights_stream.h"

namespace tensorwire {
namespace detail::model {
namespace {

class UsersSource final : public ByteSource {
 public:
  explicit UsersSource(WeightsSource source) : source_(std::move(source)) {}

  std::size_t size() const override { return source_.size; }

  // Each call may cost a request.
  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override {
    return pour_by_calls(offset, size, sink, std::size_t{2} << 20, source_.read);
  }

 private:
  WeightsSource source_;
};

template <class Open>
Result<Weights> weights_from(Open open) {
  return guarded([&]() -> Result<Weights> {
    auto document = open();
    TW_TRY(document);
    return WeightsAccess::make(std::move(*document));
  });
}

const Document& document_in(const Weights* weights) { return WeightsAccess::document(*weights); }

Error stream_moved_from() {
  return fail(ErrorCode::not_found, 0, "the WeightsStream has been moved from");
}

}  // namespace
}  // namespace detail::model

using namespace detail::model;

const std::vector<WeightEntry>& Weights::entries() const& { return document_in(this).entries(); }
std::size_t Weights::size() const noexcept { return document_ ? document_->size() : 0; }
const Weights::Metadata& Weights::metadata() const& noexcept { return document_in(this).metadata; }
std::string Weights::kind() const { return document_in(this).kind; }
std::vector<std::string> Weights::notes() const { return document_in(this).notes; }
bool Weights::is_message() const noexcept { return document_ && document_->text; }
bool Weights::is_tensors_alone() const noexcept { return document_ && document_->is_tensors_alone; }
std::vector<std::filesystem::path> Weights::files() const {
  return document_in(this).files.paths();
}
std::filesystem::perms Weights::permissions() const {
  return document_in(this).files.permissions();
}

WeightEntry Weights::entry(std::size_t index) const {
  if (index < size()) return document_->entry(index);
  return {
      "",
      "",
      {},
      fail(ErrorCode::not_found, 0, "expected one of ", size(), " entries, found number ", index),
      false,
      false};
}

DType Weights::converted_dtype(std::size_t index) const {
  return index < size() ? document_->converted_dtype(index) : DType::float32;
}

Result<std::size_t> Weights::find(std::string_view name) const {
  return guarded([&] { return find_entry(document_in(this), name); });
}

std::vector<std::size_t> Weights::find_all(std::string_view name) const {
  return document_in(this).namesakes(name);
}

Result<std::vector<KeyedWeight>> Weights::keys() const {
  return guarded([&] { return keyed_weights(document_in(this)); });
}

Result<Tensor> Weights::read(std::string_view name, const ReadOptions& options) const {
  Tensor tensor;
  TW_TRY(read_into(name, tensor, options));
  return tensor;
}

Result<Shape> Weights::read_to(const Result<std::size_t>& index, const detail::Destination& out,
                               const ReadOptions& options) const {
  return emptied_on_failure(out, guarded([&]() -> Result<Shape> {
                              if (!index) return index.error();
                              if (*index >= size()) return *entry(*index).fault;
                              return detail::model::read_entry(*document_, *index, out, options);
                            }));
}

Result<SharedTensor> Weights::map(std::string_view name) const {
  return guarded([&]() -> Result<SharedTensor> {
    const auto index = find(name);
    TW_TRY(index);
    auto mapped = map_entry(*document_, *index);
    TW_TRY(mapped);
    if (*mapped) return std::move(**mapped);
    Tensor copy;
    TW_TRY(read_entry(*index, copy));
    return SharedTensor(std::move(copy));
  });
}

Result<void> Weights::check_limits() const {
  return guarded([&]() -> Status {
    Allowance allowance = document_in(this).allowance();
    for (std::size_t i = 0; i < size(); ++i) {
      if ((*document_)[i].tensor == nullptr) continue;
      // Any other fault is the tensor's own, and is reported when that is read.
      Status charged = charge_entry(*document_, i, converted_dtype(i), allowance);
      if (!charged && charged.error().code == ErrorCode::limit_exceeded) return charged;
    }
    return {};
  });
}

Result<std::string> Weights::text() const {
  return guarded([&]() -> Result<std::string> {
    auto text = is_message() ? document_->text()
                             : fail(ErrorCode::unsupported, 0, "it is no protobuf message");
    return text ? std::move(text) : document_in(this).about_file(std::move(text).error());
  });
}

Result<std::vector<Attachment>> Weights::attachments() const {
  return guarded([&]() -> Result<std::vector<Attachment>> {
    const Document& document = document_in(this);
    Attachments found{document.allowance()};
    for (const auto& finder : document.attachment_finders) {
      if (Status done = finder(found); !done) return document.about_file(std::move(done).error());
    }
    std::erase_if(found.list,
                  [&](const Attachment& one) { return !document.patterns_keep({one.name}); });
    for (std::size_t i = 0; i < size(); ++i) {
      if (document[i].role != WeightRole::constant || (!document[i].tensor && !document[i].fault))
        continue;
      TW_TRY(charge_entry(document, i, document[i].info.dtype, found.allowance));
      const auto read = [model = *this, i]() -> Result<SharedTensor> {
        Tensor tensor;
        TW_TRY(model.read_entry(i, tensor));
        return SharedTensor(std::move(tensor));
      };
      const std::string alias = document.alias(i);
      const bool is_own = !alias.empty() && document.namesakes(alias) == std::vector{i};
      found.list.push_back({is_own ? alias : document.path(i), true, read});
    }
    return std::move(found.list);
  });
}

Result<void> Weights::check_output(const std::filesystem::path& path) const {
  return guarded([&]() -> Status {
    const Document& document = document_in(this);
    const ModelFiles::Holding holding = document.files.holds(path);
    const bool is_one_tensor =
        size() == 1 && document.path(0) == root_path && (document.is_tensors_alone || is_message());
    if (holding == ModelFiles::Holding::no ||
        (holding == ModelFiles::Holding::as_first && is_one_tensor))
      return {};
    return in_context(
        path.native(),
        fail(ErrorCode::unsupported, 0,
             "the output is a file of the input, which would lose all but one tensor"));
  });
}

Result<Weights> open_weights(const std::filesystem::path& path, const WeightsOptions& options) {
  return weights_from([&] { return open_document(path, options); });
}

Result<Weights> open_weights(Bytes bytes, std::shared_ptr<const void> owner,
                             const WeightsOptions& options) {
  return weights_from([&] {
    // Bytes that are never freed can be mapped too, so they get an owner that does nothing.
    if (owner == nullptr) owner = std::make_shared<char>();
    return open_document(std::make_shared<SliceSource>(std::span(&bytes, 1), std::move(owner)),
                         "the bytes", options);
  });
}

Result<Weights> open_weights(WeightsSource source, const WeightsOptions& options) {
  return weights_from([&]() -> Result<DocumentPointer> {
    if (!source.read)
      return fail(ErrorCode::unsupported, 0, "the source has no function to read with");
    const std::string name = source.name;
    return open_document(std::make_shared<UsersSource>(std::move(source)), name, options);
  });
}

WeightsStream::WeightsStream(std::unique_ptr<DocumentStream> stream) noexcept
    : stream_(std::move(stream)) {}
WeightsStream::WeightsStream(WeightsStream&& other) noexcept = default;
WeightsStream& WeightsStream::operator=(WeightsStream&& other) noexcept = default;
WeightsStream::~WeightsStream() = default;

Result<WeightsStream> WeightsStream::open(const std::filesystem::path& path,
                                          const WeightsOptions& options) {
  return guarded([&]() -> Result<WeightsStream> {
    auto stream = open_stream(path, options);
    TW_TRY(stream);
    return WeightsStream(std::move(*stream));
  });
}

Result<WeightsStream> WeightsStream::open(int descriptor, std::string name,
                                          const WeightsOptions& options) {
  return guarded([&]() -> Result<WeightsStream> {
    File own(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (own.descriptor() < 0) return in_context(name, system_error("read the file"));
    auto stream = open_stream(std::move(own), name, options);
    TW_TRY(stream);
    return WeightsStream(std::move(*stream));
  });
}

bool WeightsStream::has_records() const noexcept { return stream_ && stream_->has_records(); }
std::size_t WeightsStream::records_read() const noexcept {
  return stream_ ? stream_->records_read() : 0;
}

Result<std::optional<Weights>> WeightsStream::next() {
  return guarded([&]() -> Result<std::optional<Weights>> {
    auto document = stream_ ? stream_->next() : stream_moved_from();
    TW_TRY(document);
    return *document ? std::optional(WeightsAccess::make(std::move(*document))) : std::nullopt;
  });
}

Result<Weights> WeightsStream::rest() {
  return weights_from([&] { return stream_ ? stream_->rest() : stream_moved_from(); });
}

}  // namespace tensorwire
