#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "codec/tensor_proto/decode/tensor_block.h"
#include "message/edit/set_state.h"
#include "message/edit/stub_message.h"
#include "message/find/search.h"
#include "message/generic.h"
#include "tensorwire/message.h"

namespace tensorwire {
namespace detail::message {
namespace {

// Empties a set that the input may lie in: it keeps alive what the set's tensors were given.
std::vector<std::shared_ptr<const void>> retire_entries(SetState& set, const Input& wire) {
  std::vector<std::shared_ptr<const void>> owners;
  if (set.slab && overlaps(wire.slices(), Bytes(set.slab->get(), capacity_of(*set.slab)))) {
    owners.push_back(set.slab);
  }
  for (std::size_t slot = 0; slot < set.slot_count(); ++slot) {
    const std::shared_ptr<const void>& owner = set.entry(slot).tensor.owner();
    if (owner != set.slab) owners.push_back(owner);
  }
  set.clear();
  return owners;
}

// Moves a message's tensors into a set.
class TensorLifter {
 public:
  TensorLifter(const Reader& message, const DecodeOptions& options, SetState& set)
      : message_(message),
        options_(options),
        set_(set),
        search_(message, options.limits),
        block_(options) {}

  /// Returns the message with stubs; nothing if there is no tensor to lift.
  Result<std::optional<std::string>> run(const TypePlan& type) {
    TW_TRY(search_.run(type, [this](const Site& site) { return plan_tensor(site); }));
    if (plans_.empty()) return std::optional<std::string>();
    auto stubbed = with_stubs(message_, plans_);
    TW_TRY(stubbed);
    TW_TRY(fill_tensors());
    return std::optional(std::move(*stubbed));
  }

 private:
  Result<bool> plan_tensor(const Site& site) {
    Plan plan(site.wire, options_);
    Scan scan;
    TW_TRY(describe(plan, scan));
    if (is_opaque(plan)) return true;
    if (plan.external && options_.external_data_dir.empty()) return false;
    TW_TRY(block_.add(plan, scan));
    const bool converts = plan.dtype != plan.wire_dtype;
    if (converts) TW_TRY(check_dialect_has(plan.rules(), plan.dtype));

    if (plans_.empty()) set_.reserve(search_.outermost_count());
    const int depth = depth_allowed(options_.limits) - plan.wire.depth_left;
    set_.add({std::string(site.path), {}}, name_of(site, scan),
             {.context = site.context,
              .depth = static_cast<std::int16_t>(depth),
              .was_parsed = true,
              .is_as_parsed = true,
              .in_external_file = plan.external && !converts});
    plans_.push_back(std::move(plan));
    return false;
  }

  Status fill_tensors() {
    TW_TRY(block_.take_memory(set_.slab));
    for (std::size_t slot = 0; const Plan& plan : plans_) {
      TensorSet::Entry& entry = set_.entry(slot);
      Filled filled;
      if (Status done = block_.fill_next(plan, filled); !done) {
        return at_path(entry.path, std::move(done).error());
      }
      TensorView view;
      filled.point(view, plan);
      entry.tensor = SharedTensor(std::move(view), set_.slab);
      set_.details(slot++).form = plan.is_raw()     ? Form::raw
                                  : filled.repeated ? Form::trimmed
                                                    : Form::typed;
    }
    set_.settle();
    return {};
  }

  const Reader& message_;
  const DecodeOptions& options_;
  SetState& set_;
  Search search_;
  TensorBlock block_;
  std::deque<Plan> plans_;  // of each slot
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
  const auto retired = retire_entries(set, wire);
  std::optional<TensorLifter> lifter(std::in_place, message, options, set);
  const auto stubbed = lifter->run(*schema.root());
  TW_TRY(stubbed);
  // Protobuf is slower in the holes that this leaves in the heap, so they must be worth it.
  constexpr std::size_t many_tensors = 16 << 10;
  if (set.size() > many_tensors) lifter.reset();
  return parse_generic(*stubbed ? Reader(bytes_of(**stubbed)) : message, message, rest,
                       depth_allowed(options.limits));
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
}  // namespace detail::message

using namespace detail::message;

Result<TensorSet> parse(Input wire, google::protobuf::Message& rest, const DecodeOptions& options) {
  TensorSet tensors;
  TW_TRY(parse_or_clear(wire, rest, tensors, options));
  return tensors;
}

Result<void> parse_into(Input wire, google::protobuf::Message& rest, TensorSet& reused,
                        const DecodeOptions& options) {
  return parse_or_clear(wire, rest, reused, options);
}

}  // namespace tensorwire
