#pragma once

// Everything in tensorwire::core.

#include "tensorwire/convert.h"
#include "tensorwire/decode.h"
#include "tensorwire/encode.h"
#include "tensorwire/example.h"
#include "tensorwire/file.h"
#include "tensorwire/kernels.h"
#include "tensorwire/named_tensors.h"
#include "tensorwire/npy.h"
#include "tensorwire/packed.h"
#include "tensorwire/statistics.h"
#include "tensorwire/tensor.h"
#include "tensorwire/types/shared_tensor.h"
#include "tensorwire/types/strided_view.h"
