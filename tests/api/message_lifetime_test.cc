// These tests pass by compiling.

#include <string>
#include <string_view>
#include <vector>

#include "api/compiles.h"
#include "tensorwire/message.h"

namespace tensorwire::test {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::Message;

NEEDS_A_VARIABLE(std::string, find_tensors(get(), std::declval<const Descriptor&>()));
NEEDS_A_VARIABLE(std::vector<char>, find_tensors(get(), std::declval<const Descriptor&>(), {}));
NEEDS_A_VARIABLE(Parts, find_tensors(get(), std::declval<const Descriptor&>()));
static_assert(COMPILES(std::string_view, find_tensors(get(), std::declval<const Descriptor&>())));
static_assert(COMPILES(std::vector<Bytes>, find_tensors(get(), std::declval<const Descriptor&>())));
static_assert(COMPILES(std::string, parse(get(), std::declval<Message&>())), "parse copies");

NEEDS_A_VARIABLE(TensorSet, get().find("path"));
NEEDS_A_VARIABLE(TensorSet, get().find_by_name("name"));
NEEDS_A_VARIABLE(Result<TensorSet>, get()->find("path"));
NEEDS_A_VARIABLE(Result<TensorSet>, get()->begin());
static_assert(COMPILES(Result<TensorSet>, get()->size()));

static_assert(COMPILES(Tensor, to_proto(get(), std::declval<Message&>())));

}  // namespace
}  // namespace tensorwire::test
