#pragma once

// Each layer has a namespace, and sees the names of the layers below it. None sees those above.
// `detail` itself holds only what the public headers need.
namespace tensorwire::detail {

namespace core {}

namespace io {
using namespace core;
}

namespace codec {
using namespace io;
}

namespace message {
using namespace codec;
}

namespace formats {
using namespace message;
}

namespace model {
using namespace formats;
}

// It is not called grpc, which would hide gRPC's own namespace.
namespace rpc {
using namespace message;
}

}  // namespace tensorwire::detail
