#pragma once

#include <cstddef>
#include <functional>

#include "message/find/site_list.h"

namespace tensorwire::detail::message {

/// What the walks of one message may still find.
struct WalkAllowance {
  WalkAllowance(std::size_t input_size, const Limits& limits);

  std::size_t tensors;
  std::size_t text;  // bytes of paths and names, which can repeat one long key many times
};

/// Finds the outermost tensors that protobuf's parse of `message` would keep.
///
/// With `drain`, it may call that on the way to take the sites so far, and then empties `found`.
Status walk_message(const Reader& message, const TypePlan& type, int depth_left,
                    WalkAllowance& allowance, SiteList& found, std::function<Status()> drain = {});

/// Likewise, for those nested in a tensor. Their paths are what follows its own.
Status walk_tensor(const Site& tensor, WalkAllowance& allowance, SiteList& found);

}  // namespace tensorwire::detail::message
