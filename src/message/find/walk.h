#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/tensor_proto/decode/scan.h"
#include "message/find/schema.h"

namespace tensorwire::detail {

/// Where one tensor is in a message.
struct Site {
  const TypePlan* type;
  WireTensor wire;
  std::string_view path;
  std::string_view name;  // from a map key or a node; the tensor may have a better one itself
  std::size_t context;    // a hash of the other names around it
};

/// The tensors that one walk found, in wire order. Its sites point into it.
class SiteList {
 public:
  std::size_t size() const { return records_.size(); }
  Site operator[](std::size_t i) const;

 private:
  friend class Walker;

  struct Span {
    std::size_t start = 0;
    std::size_t size = 0;
  };

  struct Record {
    const TypePlan* type;
    Span pieces;
    Span path;
    Span name;
    std::size_t context;
    std::uint32_t offset;
    std::int16_t depth_left;
    bool replaced;  // by a later map entry
  };

  std::string_view text(Span span) const { return {text_.data() + span.start, span.size}; }

  std::vector<Record> records_;
  std::vector<Reader> pieces_;
  std::string text_;
};

/// What the walks of one message may still find.
struct WalkAllowance {
  WalkAllowance(std::size_t input_size, const Limits& limits);

  std::size_t tensors;
  std::size_t text;  // bytes of paths and names, which can repeat one long key many times
};

/// Finds the outermost tensors that protobuf's parse of `message` would keep.
Status walk_message(const Reader& message, const TypePlan& type, int depth_left,
                    WalkAllowance& allowance, SiteList& found);

/// Likewise, for those nested in a tensor.
Status walk_tensor(const Site& tensor, WalkAllowance& allowance, SiteList& found);

}  // namespace tensorwire::detail
