#pragma once

// Everything in tensorwire::grpc.

#include "tensorwire/grpc/adapter.h"
#include "tensorwire/grpc/predict.h"
#include "tensorwire/grpc/predict_client.h"
#include "tensorwire/grpc/predict_service.h"
