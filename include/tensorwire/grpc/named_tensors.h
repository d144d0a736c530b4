#pragma once

// NamedTensors is part of the core; programs may still reach it by this name.

#include "tensorwire/named_tensors.h"
#include "tensorwire/tensorwire.h"
