#pragma once

#include "codec/wire/field.h"
#include "message/find/schema.h"

// Most nodes of a graph hold no tensor. Proving that needs none of the walk's bookkeeping for
// paths, merges and replaced keys, and takes a third of its time.
namespace tensorwire::detail::message {

/// Whether a message surely holds no tensor. It is false whenever in doubt: on an unusual or bad
/// field, on a message cut by a slice's end, and past a few levels, so that no byte is probed
/// often.
bool is_free_of_tensors(const TypePlan& type, const Reader& message, int depth_left);

}  // namespace tensorwire::detail::message
