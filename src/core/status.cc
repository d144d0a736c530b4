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

std::string_view to_string(Option option) noexcept {
  switch (option) {
    case Option::none: break;
    case Option::lenient: return "`lenient`";
    case Option::convert_to: return "`convert_to`";
    case Option::out_of_range: return "`out_of_range`";
    case Option::max_decoded_bytes: return "Limits::max_decoded_bytes";
    case Option::max_fill_bytes: return "Limits::max_fill_bytes";
    case Option::max_depth: return "Limits::max_depth";
    case Option::max_tensors: return "Limits::max_tensors";
    case Option::max_record_bytes: return "RecordReadOptions::max_record_bytes";
    case Option::external_data_dir: return "DecodeOptions::external_data_dir";
    case Option::type: return "WeightsOptions::type";
    case Option::descriptor_set: return "WeightsOptions::descriptor_set";
    case Option::exclude: return "WeightsOptions::exclude";
    case Option::convert: return "UpdateOptions::convert";
  }
  return "";
}

std::string Error::message_with(std::string_view spelling) const {
  const std::string_view own = to_string(option);
  const bool is_named = !own.empty() && option_place <= message.size() &&
                        std::string_view(message).substr(option_place).starts_with(own);
  return is_named ? std::string(message).replace(option_place, own.size(), spelling) : message;
}

namespace detail::core {

void MessagePiece::append_to(Error& error) const {
  std::string& message = error.message;
  if (option_ != Option::none) {
    error.option = option_;
    error.option_place = static_cast<std::uint32_t>(message.size());
  }
  switch (kind_) {
    case Kind::text: message += value_.text; break;
    case Kind::shape: message += to_string(*value_.shape); break;
    case Kind::unsigned_number: message += std::to_string(value_.number); break;
    case Kind::signed_number:
      message += std::to_string(static_cast<std::int64_t>(value_.number));
      break;
  }
}

Error with_pieces(Error error, std::initializer_list<MessagePiece> pieces) {
  for (const MessagePiece& piece : pieces) piece.append_to(error);
  return error;
}

std::string listed(const std::vector<std::string>& items) {
  constexpr std::size_t most_shown = 10;
  std::string text;
  for (std::size_t i = 0; i < items.size() && i <= most_shown; ++i) {
    text.append(i == 0 ? " " : ", ");
    text += i < most_shown ? items[i] : "and " + std::to_string(items.size() - i) + " more";
  }
  return text;
}

Error in_context(std::string_view context, Error error) {
  const std::string before = printable(context) + ": ";
  error.message.insert(0, before);
  error.option_place += static_cast<std::uint32_t>(before.size());
  return error;
}

Error about_tensor(std::string_view name, Error error) {
  error.tensor = name;
  const std::string context = "tensor \"" + error.tensor + '"';
  return in_context(context, std::move(error));
}

}  // namespace detail::core
}  // namespace tensorwire
