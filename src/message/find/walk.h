#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/elements/allowance.h"
#include "codec/tensor_proto/decode/scan.h"
#include "message/find/schema.h"

namespace tensorwire::detail::message {

/// Where one tensor is in a message. For a KServe message or a sought type, `wire` has no rules.
struct Site {
  const TypePlan* type;
  WireTensor wire;
  std::string_view path;  // valid only while the site is visited
  std::string_view name;  // from a map key or a node; the tensor may have a better one itself
};

/// The tensors that one walk found, in wire order. Its sites point into it.
///
/// A long key or name is held once, however many tensors lie under it.
class SiteList {
 public:
  std::size_t size() const { return records_.size(); }

  /// Appends the site's own part of its path to `path`, which holds that of the `outer` tensor.
  Site site(std::size_t i, const Site* outer, std::string& path) const;

 private:
  friend class Walker;

  struct Span {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  /// The first `size` characters of an earlier path.
  struct Prefix {
    std::uint32_t path = 0;
    std::uint32_t size = 0;
  };

  struct Path {
    Prefix prefix;
    Span rest;
  };

  struct Record {
    Reader first_piece;
    const TypePlan* type;
    Span name;
    std::uint32_t path;
    std::uint32_t piece_count;
    std::uint32_t piece_steps;  // where they start
    std::int16_t depth_left;
  };

  std::string_view text(Span span) const { return {text_.data() + span.start, span.size}; }

  std::vector<Record> records_;
  std::vector<Path> paths_;
  std::vector<std::uint8_t> piece_steps_;
  std::string text_;
};

/// Finds the outermost tensors that protobuf's parse of `message` would keep.
Status walk_message(const Reader& message, const TypePlan& type, int depth_left,
                    Allowance& allowance, SiteList& found);

/// Likewise, for those nested in a tensor. Their paths are what follows its own.
Status walk_tensor(const Site& tensor, Allowance& allowance, SiteList& found);

}  // namespace tensorwire::detail::message
