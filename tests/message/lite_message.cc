// Must fail to compile, with an error that says what to do.

#include "tensorwire/message.h"

bool parses(tensorwire::Input wire, google::protobuf::MessageLite& model) {
  return tensorwire::parse(wire, model).has_value();
}
