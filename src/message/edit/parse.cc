#include <deque>
#include <memory>
#include <vector>

#include "codec/tensor_proto/decode/tensor_block.h"
#include "message/edit/set_state.h"
#include "message/edit/splice.h"
#include "message/edit/stub.h"
#include "message/find/search.h"
#include "message/generic.h"
#include "tensorwire/message.h"

namespace tensorwire {
namespace detail {
namespace {

// Empties a set that the input may lie in: it keeps alive what the set's tensors were given.
std::vector<std::shared_ptr<const void>> retire_entries(SetState& set) {
  std::vector<std::shared_ptr<const void>> owners;
  for (const TensorSet::Entry& entry : set.entries) {
    if (entry.tensor.owner() != set.slab) owners.push_back(entry.tensor.owner());
  }
  set.clear();
  return owners;
}

class Parser {
 public:
  Parser(std::span<const Bytes> input, const Reader& message, const DecodeOptions& options)
      : input_(input),
        message_(message),
        options_(options),
        search_(message, options.limits),
        block_(options) {}

  Status run(const TypePlan& type, Message& rest, SetState& set) {
    TW_TRY(search_.run(type, [this](const Site& site) { return plan_tensor(site); }));
    const int depth = depth_allowed(options_.limits);
    if (tensors_.empty()) return parse_generic(message_, message_, rest, depth);
    const auto stubbed = message_with_stubs();
    TW_TRY(stubbed);
    TW_TRY(fill_tensors(set));
    return parse_generic(Reader(bytes_of(*stubbed)), message_, rest, depth);
  }

 private:
  struct Planned {
    Plan plan;
    std::string_view path;
    std::string name;
    std::size_t context;
    std::size_t stub_end;  // in stubs_
  };

  Result<bool> plan_tensor(const Site& site) {
    Plan plan(site.wire, options_);
    Scan scan;
    TW_TRY(describe(plan, scan));
    if (is_opaque(plan)) return true;
    if (plan.external && options_.external_data_dir.empty()) return false;
    TW_TRY(block_.add(plan, scan));
    TW_TRY(append_stub(plan, stubs_));
    tensors_.push_back(
        {std::move(plan), site.path, name_of(site, scan), site.context, stubs_.size()});
    return false;
  }

  // A stub goes in its tensor's first piece, and any other pieces are emptied.
  Result<std::string> message_with_stubs() const {
    std::vector<Splice::Hole> holes;
    std::vector<std::string_view> contents;
    std::size_t stub_start = 0;
    for (const Planned& tensor : tensors_) {
      for (const Reader& piece : tensor.plan.wire.pieces) {
        contents.push_back(
            std::string_view(stubs_).substr(stub_start, tensor.stub_end - stub_start));
        holes.push_back({piece, contents.back().size(), holes.size()});
        stub_start = tensor.stub_end;
      }
    }
    Splice splice;
    TW_TRY(splice.plan(message_, std::move(holes)));
    TW_TRY(check_message_size(splice.size()));
    StringOutput out(splice.size());
    splice.write(out, [&](std::size_t hole) { out.append(bytes_of(contents[hole]), nullptr); });
    return std::move(out).finish();
  }

  Status prepare_slab(std::shared_ptr<Memory>& slab) {
    if (slab && overlaps(input_, Bytes(slab->get(), capacity_of(*slab)))) input_slab_ = slab;
    return block_.take_memory(slab);
  }

  Status fill_tensors(SetState& set) {
    TW_TRY(prepare_slab(set.slab));
    set.entries.reserve(tensors_.size());
    set.details.reserve(tensors_.size());
    for (Planned& tensor : tensors_) {
      const Plan& plan = tensor.plan;
      Filled filled;
      if (Status done = block_.fill_next(plan, filled); !done) {
        return at_path(tensor.path, std::move(done).error());
      }

      TensorView view;
      filled.point(view, plan);
      const Form form = plan.is_raw() ? Form::raw : filled.repeated ? Form::trimmed : Form::typed;
      const Origin origin{identify(tensor.name, tensor.context), form,
                          plan.external && plan.dtype == plan.wire_dtype};
      set.parsed.push_back(origin.identity);
      set.add(
          {std::string(tensor.path), SharedTensor(std::move(view), set.slab)},
          {std::move(tensor.name), depth_allowed(options_.limits) - plan.wire.depth_left, origin});
    }
    set.index.settle();
    return {};
  }

  std::span<const Bytes> input_;
  const Reader& message_;
  const DecodeOptions& options_;
  Search search_;
  TensorBlock block_;
  std::deque<Planned> tensors_;
  std::string stubs_;
  std::shared_ptr<Memory> input_slab_;  // the old slab, if the input lies in it
};

Status parse_message(const Input& wire, Message& rest, TensorSet& tensors,
                     const DecodeOptions& options) {
  Reader message;
  TW_TRY(message.open(wire.slices()));
  const Schema schema(*rest.GetDescriptor());
  if (schema.root() == nullptr) {
    TW_TRY(parse_generic(message, message, rest, depth_allowed(options.limits)));
    tensors.clear();
    return {};
  }
  SetState& set = SetAccess::mutable_state(tensors);
  const auto retired = retire_entries(set);
  return Parser(wire.slices(), message, options).run(*schema.root(), rest, set);
}

Status parse_or_clear(const Input& wire, Message& rest, TensorSet& tensors,
                      const DecodeOptions& options) {
  Status parsed = guarded([&] { return parse_message(wire, rest, tensors, options); });
  if (!parsed) {
    rest.Clear();
    tensors.clear();
  }
  return parsed;
}

}  // namespace
}  // namespace detail

Result<TensorSet> parse(Input wire, google::protobuf::Message& rest, const DecodeOptions& options) {
  TensorSet tensors;
  TW_TRY(detail::parse_or_clear(wire, rest, tensors, options));
  return tensors;
}

Result<void> parse_into(Input wire, google::protobuf::Message& rest, TensorSet& reused,
                        const DecodeOptions& options) {
  return detail::parse_or_clear(wire, rest, reused, options);
}

}  // namespace tensorwire
