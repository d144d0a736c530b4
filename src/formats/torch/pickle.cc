#include "formats/torch/pickle.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <map>

namespace tensorwire::detail::formats {
namespace {

// Reads forwards through a source, a block at a time.
class PickleInput {
 public:
  PickleInput(const ByteSource& source, std::size_t offset) : source_(source), start_(offset) {}

  std::size_t offset() const { return start_ + used_; }
  std::size_t left() const { return source_.size() - offset(); }

  // The bytes are valid until the next call.
  Result<std::string_view> take(std::size_t size) {
    if (size > left()) return fail(ErrorCode::malformed, offset(), "the pickle is cut short");
    if (size > held_.size() - used_) {
      held_.erase(0, used_);
      start_ += std::exchange(used_, 0);
      const std::size_t kept = held_.size();
      held_.resize(std::min(std::max<std::size_t>(size, 16 << 10), left()));
      TW_TRY(source_.read(start_ + kept, std::as_writable_bytes(std::span(held_)).subspan(kept)));
    }
    return std::string_view(held_).substr(std::exchange(used_, used_ + size), size);
  }

  Result<std::uint64_t> number(std::size_t width) {
    const auto bytes = take(width);
    TW_TRY(bytes);
    std::uint64_t value = 0;
    std::memcpy(&value, bytes->data(), width);
    return value;
  }

  Result<std::string> line() {
    constexpr std::size_t longest = 4096;
    for (std::string text; text.size() < longest;) {
      const auto next = take(1);
      TW_TRY(next);
      if (*next == "\n") return text;
      text += *next;
    }
    return fail(ErrorCode::malformed, offset(), "a line of the pickle does not end");
  }

 private:
  const ByteSource& source_;
  std::size_t start_;  // the offset of the bytes that are held
  std::size_t used_ = 0;
  std::string held_;
};

class PickleMachine {
 public:
  using Id = PickleValue::Id;
  using Kind = PickleValue::Kind;

  PickleMachine(const ByteSource& source, std::size_t offset, std::size_t most_memory)
      : in_(source, offset), memory_left_(most_memory) {}

  Result<Pickle> run() && {
    while (true) {
      const auto opcode = in_.number(1);
      TW_TRY(opcode);
      if (*opcode == '.') break;
      // No opcode takes more than this, besides its text and the value that it makes.
      TW_TRY(take_memory(2 * sizeof(Id)));
      TW_TRY(step(static_cast<std::uint8_t>(*opcode)));
    }
    TW_TRY(need(1));
    pickle_.root = stack_.back();
    pickle_.end = in_.offset();
    return std::move(pickle_);
  }

 private:
  // The comments give the opcodes' names in Python's pickletools.
  Status step(std::uint8_t opcode) {
    switch (opcode) {
      case 0x80: return skip(1);                                                    // PROTO
      case 0x95: return skip(8);                                                    // FRAME
      case '(': return marks_.push_back(stack_.size()), Status();                   // MARK
      case '0': return drop_top();                                                  // POP
      case '1': return with_marked([](std::vector<Id>) { return Status(); });       // POP_MARK
      case '2': TW_TRY(need(1)); return stack_.push_back(stack_.back()), Status();  // DUP

      case 'N': return push({Kind::other, 0, "None"});
      case 0x88: return push({Kind::integer, 1, "True"});
      case 0x89: return push({Kind::integer, 0, "False"});
      case 'K': return push_integer(1, false);  // BININT1
      case 'M': return push_integer(2, false);  // BININT2
      case 'J': return push_integer(4, true);   // BININT
      case 0x8a: return push_long(1);           // LONG1
      case 0x8b: return push_long(4);           // LONG4
      case 'I':                                 // INT
      case 'L': return push_decimal();          // LONG
      case 'G': return push_float();            // BINFLOAT

      case 'U':                        // SHORT_BINSTRING
      case 'C':                        // SHORT_BINBYTES
      case 0x8c: return push_text(1);  // SHORT_BINUNICODE
      case 'T':                        // BINSTRING
      case 'B':                        // BINBYTES
      case 'X': return push_text(4);   // BINUNICODE
      case 0x8d:                       // BINUNICODE8
      case 0x8e:                       // BINBYTES8
      case 0x96: return push_text(8);  // BYTEARRAY8

      case ')':                                                       // EMPTY_TUPLE
      case ']':                                                       // EMPTY_LIST
      case 0x8f: return push({Kind::sequence});                       // EMPTY_SET
      case '}': return push({Kind::dict});                            // EMPTY_DICT
      case 0x85:                                                      // TUPLE1
      case 0x86:                                                      // TUPLE2
      case 0x87: return push_of_top(Kind::sequence, opcode - 0x84U);  // TUPLE3
      case 't':                                                       // TUPLE
      case 'l':                                                       // LIST
      case 0x91:
        return with_marked([&](std::vector<Id> items) {
          return push({Kind::sequence, 0, "", std::move(items)});
        });  // FROZENSET
      case 'd':
        return with_marked([&](const std::vector<Id>& items) -> Status {  // DICT
          TW_TRY(push({Kind::dict}));
          return set_items(items);
        });
      case 'a':
        return with_top(1, [&](const std::vector<Id>& items) { return append(items); });  // APPEND
      case 'e':                                                                           // APPENDS
      case 0x90:
        return with_marked(
            [&](const std::vector<Id>& items) { return append(items); });  // ADDITEMS
      case 's':
        return with_top(2,
                        [&](const std::vector<Id>& items) { return set_items(items); });  // SETITEM
      case 'u':
        return with_marked(
            [&](const std::vector<Id>& items) { return set_items(items); });  // SETITEMS

      case 'c': return push_global();                // GLOBAL
      case 0x93: return push_stack_global();         // STACK_GLOBAL
      case 'R':                                      // REDUCE
      case 0x81: return push_of_top(Kind::call, 2);  // NEWOBJ
      case 0x92: return push_of_top(Kind::call, 3);  // NEWOBJ_EX
      case 'o':
        return with_marked([&](std::vector<Id> items) {
          return push({Kind::call, 0, "", std::move(items)});
        });  // OBJ
      case 'b':
        return with_top(1,
                        [&](const std::vector<Id>& state) { return give_state(state); });  // BUILD
      case 'Q': return push_of_top(Kind::persistent, 1);  // BINPERSID

      case 'q': return remember(in_.number(1));  // BINPUT
      case 'r': return remember(in_.number(4));  // LONG_BINPUT
      case 0x94: return remember(memo_.size());  // MEMOIZE
      case 'h': return recall(in_.number(1));    // BINGET
      case 'j': return recall(in_.number(4));    // LONG_BINGET
      default: return refuse("has the opcode ", opcode, ", which torch.save does not write");
    }
  }

  template <class... Pieces>
  Error refuse(const Pieces&... pieces) const {
    return fail(ErrorCode::malformed, in_.offset(), "the pickle ", pieces...);
  }

  Status take_memory(std::size_t size) {
    if (size <= memory_left_) return memory_left_ -= size, Status();
    return fail(ErrorCode::limit_exceeded, in_.offset(), "the pickle describes more than ",
                Option::max_fill_bytes, " allows");
  }

  Status skip(std::size_t size) {
    TW_TRY(in_.take(size));
    return {};
  }

  Status need(std::size_t count) const {
    const std::size_t floor = marks_.empty() ? 0 : marks_.back();
    return stack_.size() - floor >= count ? Status() : refuse("takes from an empty stack");
  }

  Status drop_top() {
    if (!need(1) && !marks_.empty()) return marks_.pop_back(), Status();
    TW_TRY(need(1));
    stack_.pop_back();
    return {};
  }

  Status push(PickleValue value) {
    TW_TRY(take_memory(sizeof value + value.text.size()));
    if (pickle_.values.size() == UINT32_MAX) return refuse("has too many values");
    stack_.push_back(static_cast<Id>(pickle_.values.size()));
    pickle_.values.push_back(std::move(value));
    return {};
  }

  template <class Use>
  Status with_top(std::size_t count, Use use) {
    TW_TRY(need(count));
    std::vector<Id> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return use(std::move(items));
  }

  template <class Use>
  Status with_marked(Use use) {
    if (marks_.empty()) return refuse("closes a mark that is not open");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return with_top(count, use);
  }

  Status push_of_top(Kind kind, std::size_t count) {
    return with_top(count,
                    [&](std::vector<Id> items) { return push({kind, 0, "", std::move(items)}); });
  }

  Status push_integer(std::size_t width, bool is_signed) {
    const auto bits = in_.number(width);
    TW_TRY(bits);
    const std::size_t spare = is_signed && width != 0 ? 64 - 8 * width : 0;
    return push({Kind::integer, static_cast<std::int64_t>(*bits << spare) >> spare});
  }

  Status push_long(std::size_t length_width) {
    const auto size = in_.number(length_width);
    TW_TRY(size);
    if (*size <= sizeof(std::int64_t)) return push_integer(*size, true);
    TW_TRY(take_memory(*size));
    TW_TRY(skip(*size));
    return push({Kind::other});
  }

  Status push_decimal() {
    const auto text = in_.line();
    TW_TRY(text);
    std::int64_t number = 0;
    const bool fits =
        std::from_chars(text->data(), text->data() + text->size(), number).ec == std::errc();
    return push({fits ? Kind::integer : Kind::other, number});
  }

  Status push_float() {
    const auto bits = in_.number(8);
    TW_TRY(bits);
    char digits[32];
    const auto value = std::bit_cast<double>(__builtin_bswap64(*bits));
    return push(
        {Kind::other, 0, {digits, std::to_chars(std::begin(digits), std::end(digits), value).ptr}});
  }

  // Long text is no name, and is not kept. NumPy's arrays are in a pickle as such text.
  Status push_text(std::size_t length_width) {
    constexpr std::size_t longest_kept = 64 << 10;
    const auto size = in_.number(length_width);
    TW_TRY(size);
    if (*size > longest_kept) {
      for (std::size_t left = *size; left != 0; left -= std::min(left, longest_kept)) {
        TW_TRY(skip(std::min(left, longest_kept)));
      }
      return push({Kind::other});
    }
    const auto text = in_.take(*size);
    TW_TRY(text);
    return push({Kind::text, 0, std::string(*text)});
  }

  Status push_global() {
    const auto module = in_.line();
    TW_TRY(module);
    const auto name = in_.line();
    TW_TRY(name);
    return push({Kind::global, 0, *module + '.' + *name});
  }

  Status push_stack_global() {
    return with_top(2, [&](const std::vector<Id>& parts) {
      return push({Kind::global, 0, pickle_[parts[0]].text + '.' + pickle_[parts[1]].text});
    });
  }

  // Adds to a list of the value on top, which must be of the `usual` kind or the result of a call.
  Status extend_top(Kind usual, std::vector<Id> PickleValue::* list,
                    std::vector<Id> PickleValue::* of_call, const std::vector<Id>& items) {
    TW_TRY(need(1));
    PickleValue& top = pickle_.values[stack_.back()];
    if (top.kind != usual && top.kind != Kind::call)
      return refuse("fills a value that holds nothing");
    std::vector<Id>& held = top.*(top.kind == usual ? list : of_call);
    held.insert(held.end(), items.begin(), items.end());
    return {};
  }

  Status append(const std::vector<Id>& items) {
    return extend_top(Kind::sequence, &PickleValue::items, &PickleValue::state, items);
  }

  Status set_items(const std::vector<Id>& items) {
    if (items.size() % 2 != 0) return refuse("has a key with no value");
    return extend_top(Kind::dict, &PickleValue::entries, &PickleValue::entries, items);
  }

  Status give_state(const std::vector<Id>& state) {
    return extend_top(Kind::call, &PickleValue::state, &PickleValue::state, state);
  }

  Status remember(const Result<std::uint64_t>& slot) {
    if (!slot) return slot.error();
    TW_TRY(need(1));
    TW_TRY(take_memory(64));
    memo_.insert_or_assign(memo_.end(), *slot, stack_.back());
    return {};
  }

  Status recall(const Result<std::uint64_t>& slot) {
    if (!slot) return slot.error();
    const auto found = memo_.find(*slot);
    if (found == memo_.end()) return refuse("refers to a value that it has not made");
    stack_.push_back(found->second);
    return {};
  }

  PickleInput in_;
  std::size_t memory_left_;
  Pickle pickle_;
  std::vector<Id> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, Id> memo_;
};

}  // namespace

Result<Pickle> read_pickle(const ByteSource& source, std::size_t offset, std::size_t most_memory) {
  return PickleMachine(source, offset, most_memory).run();
}

}  // namespace tensorwire::detail::formats
