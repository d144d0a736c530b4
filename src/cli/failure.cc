#include "failure.h"

#include <cerrno>
#include <system_error>

#include "print/output.h"

namespace tensorwire::cli {
namespace {

constexpr std::size_t most_faults_told = 20;

std::string_view flag_of(Option option) {
  switch (option) {
    case Option::none: break;
    case Option::lenient: return "--lenient";
    case Option::convert_to: return "--dtype";
    case Option::out_of_range: return "--out-of-range";
    case Option::max_decoded_bytes:
    case Option::max_fill_bytes:
    case Option::max_record_bytes: return "--max-bytes";
    case Option::max_depth: return "the limit on nesting";
    case Option::max_tensors: return "--max-tensors";
    case Option::external_data_dir: return "--data-dir";
    case Option::type: return "--type";
    case Option::descriptor_set: return "--descriptor-set";
    case Option::exclude: return "--exclude";
    case Option::convert: return "--convert";
  }
  return "";
}

}  // namespace

void refuse_usage(const std::string& message) { throw Failure(message, bad_usage_status); }

void fail_with_errno(const std::string& what) {
  throw Failure(what + ": " + std::generic_category().message(errno));
}

std::string message_of(const Error& error) { return error.message_with(flag_of(error.option)); }

void Faults::report(const Error& error) {
  if (error.code == ErrorCode::limit_exceeded || error.code == ErrorCode::out_of_memory) {
    throw Exception(error);
  }
  if (++count_ <= most_faults_told) tell(message_of(error));
}

int Faults::finish() const {
  if (count_ > most_faults_told) tell(count_text(count_, "tensor") + " in all cannot be read");
  return count_ == 0 ? success_status : bad_input_status;
}

}  // namespace tensorwire::cli
