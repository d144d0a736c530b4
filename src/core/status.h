#pragma once

#include <cstddef>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/layers.h"
#include "tensorwire/result.h"
#include "tensorwire/types/dtype.h"
#include "tensorwire/types/shape.h"

/// Returns the error of a Result from the enclosing function.
#define TW_TRY(expression)                                        \
  do {                                                            \
    if (auto&& tw_result = (expression); !tw_result) [[unlikely]] \
      return std::move(tw_result).error();                        \
  } while (false)

namespace tensorwire::detail::core {

using Status = Result<void>;

/// One piece of an error's message. It is formatted only when the error is made.
class MessagePiece {
 public:
  MessagePiece(const char* text) : value_{.text = text} {}
  MessagePiece(std::string_view text) : value_{.text = text} {}
  MessagePiece(const std::string& text) : value_{.text = text} {}
  MessagePiece(DType dtype) : value_{.text = to_string(dtype)} {}
  MessagePiece(Option option) : option_(option), value_{.text = to_string(option)} {}
  MessagePiece(const Shape& shape) : kind_(Kind::shape), value_{.shape = &shape} {}
  template <std::integral T>
  MessagePiece(T number)
      : kind_(std::is_signed_v<T> ? Kind::signed_number : Kind::unsigned_number),
        value_{.number = static_cast<std::uint64_t>(number)} {}

  void append_to(Error& error) const;

 private:
  enum class Kind : std::uint8_t { text, shape, signed_number, unsigned_number };

  Kind kind_ = Kind::text;
  Option option_ = Option::none;
  union {
    std::string_view text;
    const Shape* shape;
    std::uint64_t number;
  } value_;
};

[[gnu::cold]] Error with_pieces(Error error, std::initializer_list<MessagePiece> pieces);

/// An error whose message is the pieces end to end: text, integers, dtypes, shapes, and at most one
/// Option. Text from the input must go through printable() first.
template <class... Pieces>
[[gnu::cold, gnu::noinline]] Error fail(ErrorCode code, std::size_t offset,
                                        const Pieces&... pieces) {
  return with_pieces({code, offset, {}}, {MessagePiece(pieces)...});
}

/// `error`, with more pieces at the end of its message.
template <class... Pieces>
[[gnu::cold, gnu::noinline]] Error extended(Error error, const Pieces&... pieces) {
  return with_pieces(std::move(error), {MessagePiece(pieces)...});
}

/// `error`, with "context: " before its message. The context is made printable.
[[gnu::cold]] Error in_context(std::string_view context, Error error);

/// `error` as the fault of the tensor `name`. Its message is put in the context `tensor "name"`.
[[gnu::cold]] Error about_tensor(std::string_view name, Error error);

/// Printable items as the end of a message; of many, only the first few.
[[gnu::cold]] std::string listed(const std::vector<std::string>& items);

/// Runs the body of a public function, so that memory that cannot be had is an error, not a throw.
template <class Body>
auto guarded(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return Error{ErrorCode::out_of_memory, 0, "out of memory"};  // short enough not to allocate
  }
}

}  // namespace tensorwire::detail::core
