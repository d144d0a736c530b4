#include <algorithm>
#include <deque>
#include <unordered_set>

#include "message/edit/make_room.h"
#include "message/edit/set_state.h"
#include "message/edit/splice.h"
#include "message/edit/stub.h"
#include "message/find/search.h"
#include "message/generic.h"
#include "tensorwire/message.h"

namespace tensorwire {
namespace detail::message {
namespace {

bool has_values(const Scan& scan, const DialectRules& rules) {
  for (std::uint32_t number = 1; number < field_number_limit; ++number) {
    if (scan.has(number) && rules.field(number).holds_values()) return true;
  }
  return false;
}

// One tensor message, ready to be written. Its parts point at each other, so it never moves.
struct Replacement {
  Replacement(const ValueWriter& sized, KeptFields fields, const SharedTensor& source)
      : payload(sized), kept(std::move(fields)), tensor(source) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  ValueWriter payload;
  KeptFields kept;
  const SharedTensor& tensor;
  Extras extras = kept.extras();
  TensorWriter writer{payload, extras};
};

// Serializes a message as it is, finds its stubs, and splices the set's tensors in.
class Serializer {
 public:
  Serializer(const SetState& set, const EncodeOptions& options)
      : set_(set), options_(options), placed_(set.slot_count()) {
    reading_.limits = {.max_fill_bytes = SIZE_MAX, .max_depth = INT32_MAX};
  }

  Status match(const Message& rest, const Schema& schema) {
    auto wire = serialize_generic(rest);
    TW_TRY(wire);
    wire_ = std::move(*wire);
    if (schema.root() == nullptr) return {};
    holes_.reserve(set_.size());
    return Search(Reader(bytes_of(wire_)), reading_.limits)
        .run_forgetting(*schema.root(), [this](const Site& site) { return match_site(site); });
  }

  /// The paths of added tensors that have no place yet. A parsed one that has none is an error.
  Result<std::vector<std::string_view>> unplaced(bool may_add) const {
    std::vector<std::string_view> paths;
    for (std::size_t i = 0; i < placed_.size(); ++i) {
      if (placed_[i] || set_.details(i).erased) continue;
      paths.emplace_back(set_.entry(i).path);
      if (set_.details(i).is_as_parsed) {
        return in_context(paths.back(),
                          fail(ErrorCode::not_found, 0,
                               "the stub that this tensor was parsed from is gone; erase the "
                               "tensor, or set it where the stub is now"));
      }
      if (!may_add) {
        return in_context(paths.back(),
                          fail(ErrorCode::not_found, 0,
                               "the path leads to no tensor field: it passes through a tensor of "
                               "plain data, or is not spelled as TensorRef::path is"));
      }
    }
    return paths;
  }

  Result<std::size_t> plan() {
    TW_TRY(splice_.plan(Reader(bytes_of(wire_)), std::move(holes_)));
    if (options_.align) {
      splice_.settle([this](const Splice::Hole& hole, std::size_t position) {
        if (hole.tag >= ready) return hole.size;
        replacements_[hole.tag].writer.align_at(position);
        return replacements_[hole.tag].writer.size();
      });
    }
    TW_TRY(check_message_size(splice_.size()));
    return splice_.size();
  }

  void write(WireOutput& out) const {
    splice_.write(out, [&](const Splice::Hole& hole) {
      if (hole.tag >= ready) {
        out.append(Bytes(ready_).subspan(hole.tag - ready, hole.size), nullptr);
      } else {
        replacements_[hole.tag].writer.write(out, replacements_[hole.tag].tensor.owner());
      }
    });
  }

 private:
  // A hole's tag is the index of its Replacement, or this plus the place of its bytes in ready_.
  static constexpr std::size_t ready = SIZE_MAX / 2;

  Result<bool> match_site(const Site& site) {
    Plan plan(site.wire, reading_);
    Scan scan;
    Status described = describe(plan, scan);
    if (!described && described.error().code != ErrorCode::invalid_tensor) {
      return std::move(described).error();
    }
    // Unless the message has changed, its tensors mostly come in the set's own order.
    while (next_ < set_.slot_count() && set_.details(next_).erased) ++next_;
    const bool is_next = next_ < set_.slot_count() && set_.entry(next_).path == site.path;
    const std::optional<std::size_t> index = is_next ? next_ : set_.slot_of(site.path);
    if (!index) {
      // No reader takes an invalid tensor for zeros, so one is the caller's own business.
      if (!described) return false;
      if (is_opaque(plan)) return true;
      if (plan.count == 0 || plan.external || has_values(scan, plan.rules())) return false;
      return fail(ErrorCode::not_found, 0, "the set has no tensor for this stub of ",
                  plan.wire_dtype, " and shape ", plan.shape, ", which would be read as zeros");
    }

    placed_[*index] = true;
    next_ = *index + 1;
    const SharedTensor& tensor = set_.entry(*index).tensor;
    const SetState::Details& origin = set_.details(*index);
    const std::optional<DType> convert_to =
        conversion_in_message(tensor.dtype(), options_.convert_to);
    if (origin.is_as_parsed) {
      TW_TRY(check_same_stub(described ? &plan : nullptr, scan, tensor));
      TW_TRY(check_not_moved(name_of(site, scan), site.context, *index));
      const bool converts = convert_to && *convert_to != tensor.dtype();
      if (origin.in_external_file && plan.external && !converts) return false;
    }

    const bool as_parsed = origin.is_as_parsed && options_.encoding == Encoding::automatic;
    const auto payload = ValueWriter::size(
        tensor.view(), plan.rules(),
        as_parsed ? origin.form : form_of(options_.encoding, tensor.dtype()), convert_to);
    TW_TRY(payload);
    auto kept = fields_to_keep(site.wire, scan, plan.shape, *payload, origin.is_as_parsed);
    TW_TRY(kept);
    add_holes(site.wire, *payload, std::move(*kept), tensor);
    return false;
  }

  // The tensor goes in the first piece, and any others are emptied.
  void add_holes(const WireTensor& wire, const ValueWriter& payload, KeptFields&& kept,
                 const SharedTensor& tensor) {
    const bool may_move = options_.align && payload.can_be_aligned();
    if (payload.byte_size() < sizeof(Replacement) && !may_move) {
      // Its bytes take less memory than what would write them later.
      const Extras extras = kept.extras();
      const TensorWriter writer(payload, extras);
      const std::size_t start = ready_.size();
      ready_.resize(start + writer.size());
      BufferOutput out(ready_.data() + start);
      writer.write(out, nullptr);
      holes_.emplace_back(wire.pieces.front(), writer.size(), ready + start);
    } else {
      const TensorWriter& writer =
          replacements_.emplace_back(payload, std::move(kept), tensor).writer;
      holes_.emplace_back(wire.pieces.front(), writer.largest_size(options_.align),
                          replacements_.size() - 1);
    }
    auto piece = wire.pieces.begin();
    for (++piece; piece != Pieces::end(); ++piece) holes_.emplace_back(*piece, 0, ready);
  }

  static Status check_same_stub(const Plan* stub, const Scan& scan, const SharedTensor& tensor) {
    constexpr const char* remedy = "; set the tensor again to overwrite it, or erase it to keep it";
    if (stub == nullptr || stub->wire_dtype != tensor.dtype() || stub->shape != tensor.shape()) {
      return fail(ErrorCode::invalid_tensor, 0, "expected the stub of ", tensor.dtype(),
                  " and shape ", tensor.shape(), " that was parsed here, found another", remedy);
    }
    if (has_values(scan, stub->rules())) {
      return fail(ErrorCode::invalid_tensor, 0,
                  "expected the stub that was parsed here, found a tensor with values", remedy);
    }
    return {};
  }

  // A name that is new is a renaming. One that another tensor had means that stubs have moved.
  Status check_not_moved(std::string_view name, std::size_t context, std::size_t slot) {
    if (name == set_.name(slot) && context == set_.details(slot).context) return {};
    const StubIdentity found = identify(name, context);
    const StubIdentity expected = identify(set_.name(slot), set_.details(slot).context);
    if (names_.empty()) {
      for (const StubIdentity& identity : set_.parsed_identities()) {
        names_.insert(identity.name);
        contexts_.insert(identity.context);
      }
    }
    const bool moved = (found.name != expected.name && names_.contains(found.name)) ||
                       (found.context != expected.context && contexts_.contains(found.context));
    if (!moved) return {};
    return fail(ErrorCode::invalid_tensor, 0,
                "expected the stub that was parsed here, found one from another place; paths are "
                "positions, so set each moved tensor at its new path");
  }

  const SetState& set_;
  const EncodeOptions& options_;
  DecodeOptions reading_;
  std::string wire_;
  std::vector<bool> placed_;  // of each entry
  std::size_t next_ = 0;
  std::deque<Replacement> replacements_;
  std::vector<std::byte> ready_;  // the small tensors, written already
  std::vector<Splice::Hole> holes_;
  Splice splice_;
  std::unordered_set<std::size_t> names_;
  std::unordered_set<std::size_t> contexts_;
};

// Calls `write(serializer, size)` once every tensor has its place and every check has passed.
template <class Write>
auto serialize_with(const Message& rest, const TensorSet& tensors, const EncodeOptions& options,
                    Write write) {
  return guarded([&]() -> decltype(write(std::declval<const Serializer&>(), 0)) {
    const SetState none;
    const SetState& set = tensors.empty() ? none : *SetAccess::state(tensors);
    const Schema schema(*rest.GetDescriptor());
    std::optional<Serializer> serializer(std::in_place, set, options);
    TW_TRY(serializer->match(rest, schema));

    auto added = serializer->unplaced(true);
    TW_TRY(added);
    if (!added->empty()) {
      const std::unique_ptr<Message> roomy(rest.New());
      roomy->CopyFrom(rest);
      TW_TRY(make_room(*roomy, std::move(*added)));
      TW_TRY(serializer.emplace(set, options).match(*roomy, schema));
      TW_TRY(serializer->unplaced(false));
    }
    const auto size = serializer->plan();
    TW_TRY(size);
    return write(*serializer, *size);
  });
}

}  // namespace
}  // namespace detail::message

using namespace detail::message;

Result<std::string> serialize(const google::protobuf::Message& rest, const TensorSet& tensors,
                              const EncodeOptions& options) {
  return serialize_with(rest, tensors, options,
                        [](const Serializer& serializer, std::size_t size) -> Result<std::string> {
                          StringOutput out(size);
                          serializer.write(out);
                          return std::move(out).finish();
                        });
}

Result<Parts> serialize_parts(const google::protobuf::Message& rest, const TensorSet& tensors,
                              const EncodeOptions& options) {
  return serialize_with(rest, tensors, options,
                        [](const Serializer& serializer, std::size_t) -> Result<Parts> {
                          PartsBuilder out(PartsBuilder::worth_a_slice);
                          serializer.write(out);
                          return std::move(out).finish();
                        });
}

}  // namespace tensorwire
