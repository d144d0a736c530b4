#include "core/status.h"

#include "core/text.h"

namespace tensorwire {

std::string_view to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::malformed: return "malformed";
    case ErrorCode::invalid_tensor: return "invalid_tensor";
    case ErrorCode::lossy: return "lossy";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::type_mismatch: return "type_mismatch";
    case ErrorCode::limit_exceeded: return "limit_exceeded";
    case ErrorCode::buffer_too_small: return "buffer_too_small";
    case ErrorCode::not_viewable: return "not_viewable";
    case ErrorCode::not_found: return "not_found";
    case ErrorCode::out_of_memory: return "out_of_memory";
    case ErrorCode::io: return "io";
  }
  return "unknown";
}

namespace detail {

constinit Terms terms;

void MessagePiece::append_to(std::string& message) const {
  switch (kind_) {
    case Kind::text: message += value_.text; break;
    case Kind::shape: message += to_string(*value_.shape); break;
    case Kind::unsigned_number: message += std::to_string(value_.number); break;
    case Kind::signed_number:
      message += std::to_string(static_cast<std::int64_t>(value_.number));
      break;
  }
}

Error make_error(ErrorCode code, std::size_t offset, std::initializer_list<MessagePiece> pieces) {
  Error error{code, offset, {}};
  for (const MessagePiece& piece : pieces) piece.append_to(error.message);
  return error;
}

namespace {

struct Blame {
  const void* subject;
  std::size_t size;  // of the message
  std::size_t hash;
};

// The newest first. A handler may look several tensors up before it checks any result.
thread_local std::array<Blame, 32> recent_blames{};

}  // namespace

Error blame(const void* subject, Error error) noexcept {
  std::shift_right(recent_blames.begin(), recent_blames.end(), 1);
  recent_blames[0] = {subject, error.message.size(), std::hash<std::string_view>()(error.message)};
  return error;
}

const void* subject_of(const Error& error) noexcept {
  const std::string_view message = error.message;
  for (const Blame& one : recent_blames) {
    if (one.size == 0 || one.size > message.size()) continue;
    const std::string_view cause = message.substr(message.size() - one.size);
    if (std::hash<std::string_view>()(cause) == one.hash) return one.subject;
  }
  return nullptr;
}

std::string listed(const std::vector<std::string>& items) {
  constexpr std::size_t most_shown = 10;
  std::string text;
  for (std::size_t i = 0; i < items.size() && i <= most_shown; ++i) {
    text.append(i == 0 ? "" : terms.between_items).append(terms.before_item);
    text += i < most_shown ? items[i] : "and " + std::to_string(items.size() - i) + " more";
  }
  return text;
}

Error in_context(std::string_view context, Error error) {
  error.message = printable(context) + ": " + error.message;
  return error;
}

}  // namespace detail
}  // namespace tensorwire
