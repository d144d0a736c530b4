#pragma once

// Everything in tensorwire::core.

#include "tensorwire/convert.h"
#include "tensorwire/decode.h"
#include "tensorwire/encode.h"
#include "tensorwire/example.h"
#include "tensorwire/file.h"
#include "tensorwire/kernels.h"
#include "tensorwire/memory.h"
#include "tensorwire/named_tensors.h"
#include "tensorwire/npy.h"
#include "tensorwire/packed.h"
#include "tensorwire/shared_tensor.h"
#include "tensorwire/statistics.h"
#include "tensorwire/strided_view.h"
#include "tensorwire/tensor.h"
