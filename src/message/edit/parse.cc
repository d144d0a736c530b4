#include <cassert>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "codec/tensor_proto/decode/external_data.h"
#include "codec/unread/read_together.h"
#include "message/edit/set_state.h"
#include "message/edit/stub.h"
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
  if (set.block && overlaps(wire.slices(), Bytes(set.block->get(), capacity_of(*set.block)))) {
    owners.push_back(set.block);
  }
  for (std::size_t slot = 0; slot < set.slot_count(); ++slot) {
    const std::shared_ptr<const void>& owner = set.entry(slot).tensor.owner();
    if (owner != set.block) owners.push_back(owner);
  }
  set.clear();
  return owners;
}

// Moves a message's tensors into a set.
class TensorLifter final : TensorList {
 public:
  TensorLifter(const Reader& message, const DecodeOptions& options, SetState& set)
      : message_(message), options_(options), set_(set), search_(message, options.limits) {}

  /// Returns the message with stubs; nothing if there is no tensor to lift.
  Result<std::optional<std::string>> run(const TypePlan& type) {
    TW_TRY(search_.run(type, [this](const Site& site) { return plan_tensor(site); }));
    if (tensors_.empty()) return std::optional<std::string>();
    const Together how{.out_of_range = options_.out_of_range};
    const auto input_size = size_with_data_files();
    TW_TRY(input_size);
    Allowance allowance(options_.limits, *input_size);
    const auto block_size = charge_together(*this, allowance, how);
    TW_TRY(block_size);
    set_.parse_id = new_parse_id();
    auto stubbed = with_stubs(message_, tensors_, set_.parse_id);
    TW_TRY(stubbed);
    set_.origins.reserve(size());
    TW_TRY(read_together(*this, *block_size, set_.block, how));
    return std::optional(std::move(*stubbed));
  }

 private:
  Result<bool> plan_tensor(const Site& site) {
    if (tensors_.empty()) {
      tensors_.reserve(search_.outermost_count());
      set_.reserve(search_.outermost_count());
    }
    Plan& plan = tensors_.emplace_back(site.wire, options_).plan;
    Scan scan;
    TW_TRY(describe(plan, scan));
    if (const bool descends = is_opaque(plan);
        descends || (plan.external && options_.external_data_dir.empty())) {
      tensors_.pop_back();
      return descends;
    }
    Status checked = check(plan, scan, conversion_in_message(plan.wire_dtype, options_.convert_to));
    if (checked) checked = check_dialect_has(plan.rules(), plan.dtype);
    if (!checked) return at_path(root_path, name_of(site, scan), std::move(checked).error());

    const int depth = depth_allowed(options_.limits) - plan.wire.depth_left;
    set_.add({std::string(site.path), {}}, name_of(site, scan),
             {.number = static_cast<std::uint32_t>(size() - 1),
              .depth = static_cast<std::int16_t>(depth)});
    return false;
  }

  // Tensors may share the bytes of a data file, so the limits must know how many there are.
  Result<std::size_t> size_with_data_files() const {
    std::size_t total = message_.size();
    std::set<std::filesystem::path> counted;
    std::pair<std::string, Content> last;  // Neighbours mostly lie in one file.
    for (const ProtoTensor& tensor : tensors_) {
      if (!tensor.plan.external) continue;
      TW_TRY(open_external_data(tensor.plan, [&](const std::string& location) -> Result<Content> {
        if (location == last.first) return last.second;
        const auto opened = open_external_data(tensor.plan);
        TW_TRY(opened);
        last = {location, opened->file};
        if (counted.insert(std::filesystem::path(location).lexically_normal()).second) {
          total = saturating_add(total, opened->file->size());
        }
        return last.second;
      }));
    }
    return total;
  }

  std::size_t size() const override { return tensors_.size(); }
  Item item(std::size_t i) const override { return {tensors_[i], tensors_[i].plan.dtype}; }

  Error about(std::size_t i, Error error) const override {
    return at_path(set_.entry(i).path, set_.name(i), std::move(error));
  }

  void take(std::size_t i, SharedTensor tensor, const Filled& filled) override {
    assert(i == set_.origins.size());
    const Plan& plan = tensors_[i].plan;
    const Form form = plan.is_raw() ? Form::raw : filled.repeated ? Form::trimmed : Form::typed;
    set_.origins.push_back({filled.bytes.data(), plan.wire_dtype, form});
    set_.entry(i).tensor = std::move(tensor);
  }

  const Reader& message_;
  const DecodeOptions& options_;
  SetState& set_;
  Search search_;
  std::vector<ProtoTensor> tensors_;  // of each slot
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
  // Freeing these lists fragments the heap and slows protobuf's parse, so it is done only when they
  // are large.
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
