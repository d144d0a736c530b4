#pragma once

// Everything in tensorwire::grpc.

#include "tensorwire/grpc/adapter.h"
#include "tensorwire/grpc/infer_client.h"
#include "tensorwire/grpc/infer_service.h"
#include "tensorwire/grpc/metadata.h"
#include "tensorwire/grpc/predict_client.h"
#include "tensorwire/grpc/predict_service.h"
#include "tensorwire/grpc/server.h"
#include "tensorwire/grpc/server_call.h"
#include "tensorwire/requests.h"
