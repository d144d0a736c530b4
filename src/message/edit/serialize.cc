#include <algorithm>
#include <deque>

#include "codec/requests/outgoing.h"
#include "message/edit/graph_types.h"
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
  using Source = SetState::Source;

 public:
  Serializer(const SetState& set, const EncodeOptions& options, ExternalFiles external)
      : set_(set), options_(options), external_(external), uses_(set.slot_count()) {
    reading_.limits = {.max_fill_bytes = SIZE_MAX, .max_depth = INT32_MAX};
  }

  Status match(const Message& rest, const Schema& schema) {
    auto wire = serialize_generic(rest);
    TW_TRY(wire);
    wire_ = std::move(*wire);
    if (schema.root() == nullptr) return {};
    holes_.reserve(set_.size());
    const Reader message(bytes_of(wire_));
    TW_TRY(Search(message, reading_.limits).run(*schema.root(), [this](const Site& site) {
      return match_site(site);
    }));
    return check_graph_types(message, *schema.root(), *rest.GetDescriptor(), edited_);
  }

  /// The paths that were given a tensor and have no tensor field yet. A parsed tensor that has no
  /// stub any more has been removed from the message, and is left out, unless that is true
  /// of them all: then this is more likely another message than the one that was parsed.
  Result<std::vector<std::string_view>> unplaced(bool may_add) const {
    std::vector<std::string_view> paths;
    for (std::size_t slot = 0; slot < uses_.size(); ++slot) {
      const Use use = uses_[slot];
      const std::string& path = set_.entry(slot).path;
      if (set_.details(slot).source != Source::path) {
        if (has_tensors_ || set_.is_gap(slot)) continue;
        return at_path(path, set_.name(slot),
                       fail(ErrorCode::not_found, 0,
                            "the message has no stubs at all, so this parsed tensor would be lost; "
                            "pass the message that parse filled, or erase the tensor"));
      }
      if (use.at_path && use.by_mark) return at_path(path, set_.name(slot), means_two_tensors());
      if (use.at_path || use.by_mark || use.in_place) continue;
      if (set_.details(slot).number != SetState::not_parsed && !use.mark_seen) {
        return at_path(path, set_.name(slot),
                       fail(ErrorCode::not_found, 0,
                            "a tensor was set here, but the stub that it replaces is gone; erase "
                            "it, and set it again if it is to be added"));
      }
      if (!may_add) {
        return at_path(path, fail(ErrorCode::not_found, 0,
                                  "the path leads to no tensor field: it passes through a tensor "
                                  "of plain data, or is not spelled as TensorRef::path is"));
      }
      paths.emplace_back(path);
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
    if (Status fits = check_message_size(splice_.size()); !fits) {
      return extended(std::move(fits).error(), "; update_weights saves larger ONNX models");
    }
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

  /// Where an entry has been written.
  struct Use {
    bool in_place : 1;   // to its own stub, at its own path
    bool by_mark : 1;    // to its stub, somewhere else
    bool at_path : 1;    // at its path, where its stub is not
    bool mark_seen : 1;  // its stub is in the message, whatever was written to it
  };

  /// A tensor message of the caller's, which may be a stub.
  struct Found {
    Found(const WireTensor& wire, const DecodeOptions& options) : plan(wire, options) {}

    Plan plan;
    Scan scan;
    bool is_valid = false;  // in its dtype and shape
    std::optional<Mark> mark;
    const SetState::Origin* origin = nullptr;  // if the mark is one of the set's
  };

  static Error means_two_tensors() {
    return fail(ErrorCode::invalid_tensor, 0,
                "a tensor was set at this path, but stubs have moved, so that it could mean the "
                "tensor that was parsed here or the one that is here now. Use set_by_name for the "
                "first; for the second, erase the path before you set it");
  }

  Result<bool> match_site(const Site& site) {
    has_tensors_ = true;
    Found found(site.wire, reading_);
    Status described = describe(found.plan, found.scan);
    if (!described && described.error().code != ErrorCode::invalid_tensor) {
      return std::move(described).error();
    }
    found.is_valid = described.has_value();
    found.mark = mark_of(site.wire, found.scan);
    if (found.mark && found.mark->parse_id == set_.parse_id &&
        found.mark->number < set_.origins.size()) {
      found.origin = &set_.origins[found.mark->number];
    } else if (found.is_valid && found.plan.runs.count != 0 && !found.scan.segmented &&
               found.plan.runs.bytes == found.plan.raw_size()) {
      found.mark.reset();  // Real values can look like a mark.
    }

    const auto slot = choose_slot(site.path, found);
    TW_TRY(slot);
    Status done = *slot ? replace(site, found, **slot) : leave(found);
    if (done) return !*slot && found.is_valid && is_opaque(found.plan);
    return at_path(root_path, name_of(site, found.scan), std::move(done).error());
  }

  // A stub gets the tensor that it stands for, unless the caller has set another at its path.
  Result<std::optional<std::size_t>> choose_slot(std::string_view path, const Found& found) {
    const auto own = found.origin ? set_.slot_numbered(found.mark->number) : std::nullopt;
    if (own) uses_[*own].mark_seen = true;
    if (own && set_.entry(*own).path == path) {
      uses_[*own].in_place = true;
      return own;
    }
    const auto here = set_.slot_of(path);
    if (!here || set_.details(*here).source != Source::path) {
      if (own) uses_[*own].by_mark = true;
      return own;
    }
    // The path has had two tensors. There is no doubt if the caller has only brought the tensor of
    // the stub that is here now to its new path.
    const SharedTensor& tensor = set_.entry(*here).tensor;
    if (found.origin != nullptr && set_.details(*here).number != SetState::not_parsed &&
        (tensor.bytes().data() != found.origin->elements || tensor.shape() != found.plan.shape)) {
      return means_two_tensors();
    }
    uses_[*here].at_path = true;
    return here;
  }

  // Checks a tensor message that the set has nothing for.
  Status leave(const Found& found) {
    const Plan& plan = found.plan;
    if (found.scan.external && external_ == ExternalFiles::refuse) {
      return fail(ErrorCode::not_found, 0,
                  "the values are in an external file that parse did not read, so the message "
                  "would depend on the folder that it is saved in. Parse with ",
                  Option::external_data_dir,
                  " to bring them along, or pass ExternalFiles::keep to save it beside that file");
    }
    // No reader takes an invalid tensor for zeros, so one is the caller's own business.
    if (!found.is_valid || is_opaque(plan)) return {};
    if (plan.count != 0 && !has_values(plan.rules(), found.scan, found.mark.has_value())) {
      return fail(ErrorCode::not_found, 0, "the set has no tensor for this stub of ",
                  plan.wire_dtype, " and shape ", plan.shape,
                  !found.mark ? ", which would be read as zeros"
                  : found.origin
                      ? ", which was erased"
                      : ", which another call of parse made; set its tensor at this path");
    }
    if (!found.mark) return {};
    const auto fields = without_mark(plan.wire);
    TW_TRY(fields);
    holes_.emplace_back(plan.wire.pieces.front(), fields->size(), ready + ready_.size());
    ready_.insert(ready_.end(), bytes_of(*fields).begin(), bytes_of(*fields).end());
    return {};
  }

  Status replace(const Site& site, const Found& found, std::size_t slot) {
    const Plan& plan = found.plan;
    const SharedTensor& tensor = set_.entry(slot).tensor;
    const bool as_parsed = set_.details(slot).source == Source::parse;
    if (as_parsed) TW_TRY(check_same_stub(found, tensor));

    const bool keeps_form = as_parsed && options_.encoding == Encoding::automatic;
    const auto payload = ValueWriter::size(
        tensor.view(), plan.rules(),
        keeps_form ? found.origin->form : form_of(options_.encoding, tensor.dtype()),
        target_in_message(tensor.dtype(), options_));
    TW_TRY(payload);
    auto kept = fields_to_keep(site.wire, found.scan, plan.shape, *payload, as_parsed);
    TW_TRY(kept);
    add_holes(site.wire, *payload, std::move(*kept), tensor);

    const DType dtype = payload->dtype();
    const DType was = found.origin != nullptr ? found.origin->wire_dtype
                      : found.is_valid        ? plan.wire_dtype
                                              : dtype;
    const bool has_moved = found.origin == nullptr || set_.entry(slot).path != site.path;
    const bool may_be_in_graph = plan.rules().name_field != 0 || site.path.ends_with("].tensor");
    if ((was != dtype || has_moved) && may_be_in_graph) {
      edited_[site.wire.offset()] = {std::string(site.path), name_of(site, found.scan), was, dtype};
    }
    return {};
  }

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
    auto piece = wire.pieces.begin();  // The tensor goes in the first, and any others are emptied.
    for (++piece; piece != Pieces::end(); ++piece) holes_.emplace_back(*piece, 0, ready);
  }

  static Status check_same_stub(const Found& found, const SharedTensor& tensor) {
    constexpr const char* remedy = "; set the tensor again to overwrite it, or erase it to keep it";
    const Plan& stub = found.plan;
    if (!found.is_valid || stub.wire_dtype != tensor.dtype() || stub.shape != tensor.shape()) {
      return fail(ErrorCode::invalid_tensor, 0, "expected the stub of ", tensor.dtype(),
                  " and shape ", tensor.shape(), " that was parsed, found it changed", remedy);
    }
    if (!has_values(stub.rules(), found.scan, true)) return {};
    return fail(ErrorCode::invalid_tensor, 0,
                "expected the stub that was parsed, found it with values", remedy);
  }

  const SetState& set_;
  const EncodeOptions& options_;
  ExternalFiles external_;
  DecodeOptions reading_;
  std::string wire_;
  std::vector<Use> uses_;  // of each slot
  bool has_tensors_ = false;
  EditedTensors edited_;
  std::deque<Replacement> replacements_;
  std::vector<std::byte> ready_;  // the small tensors, written already
  std::vector<Splice::Hole> holes_;
  Splice splice_;
};

// Calls `write(serializer, size)` once every tensor has its place and every check has passed.
template <class Write>
auto serialize_with(const Message& rest, const TensorSet& tensors, const EncodeOptions& options,
                    ExternalFiles external, Write write) {
  return guarded([&]() -> decltype(write(std::declval<const Serializer&>(), 0)) {
    const SetState none;
    const SetState& set = SetAccess::state(tensors) == nullptr ? none : *SetAccess::state(tensors);
    const Schema schema(*rest.GetDescriptor());
    std::optional<Serializer> serializer(std::in_place, set, options, external);
    TW_TRY(serializer->match(rest, schema));

    auto added = serializer->unplaced(true);
    TW_TRY(added);
    if (!added->empty()) {
      const std::unique_ptr<Message> roomy(rest.New());
      roomy->CopyFrom(rest);
      TW_TRY(make_room(*roomy, std::move(*added)));
      TW_TRY(serializer.emplace(set, options, external).match(*roomy, schema));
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
                              const EncodeOptions& options, ExternalFiles external) {
  return serialize_with(rest, tensors, options, external,
                        [](const Serializer& serializer, std::size_t size) -> Result<std::string> {
                          StringOutput out(size);
                          serializer.write(out);
                          return std::move(out).finish();
                        });
}

Result<Parts> serialize_parts(const google::protobuf::Message& rest, const TensorSet& tensors,
                              const EncodeOptions& options, ExternalFiles external) {
  return serialize_with(rest, tensors, options, external,
                        [](const Serializer& serializer, std::size_t) -> Result<Parts> {
                          PartsBuilder out(PartsBuilder::worth_a_slice);
                          serializer.write(out);
                          return std::move(out).finish();
                        });
}

}  // namespace tensorwire
