// Compiled with -fno-exceptions, where value() prints the error and aborts.

#include "tensorwire/records.h"
#include "tensorwire/tensorwire.h"
#include "tensorwire/weights.h"
#ifdef WITH_eigen
#include "tensorwire/eigen_tensor.h"
#endif
#ifdef WITH_protobuf
#include "tensorwire/field.h"
#include "tensorwire/message.h"
#endif

int main() { return static_cast<int>(tensorwire::load("absent").value().shape().rank()); }
