#include "cli/faults.h"

#include "cli/failure.h"
#include "cli/print/output.h"

namespace tensorwire::cli {
namespace {

constexpr std::size_t most_faults_told = 20;

}  // namespace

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
