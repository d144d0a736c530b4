#pragma once

// Each set's kernels.cc names its primitives before it includes the shared algorithms.
#include TENSORWIRE_PRIMITIVES
