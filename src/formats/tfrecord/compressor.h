#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/replace_file.h"
#include "tensorwire/records.h"

struct z_stream_s;

namespace tensorwire::detail::formats {

/// Compresses bytes on their way to a sink, or with Compression::none passes them on.
class Compressor {
 public:
  Compressor(Compression compression, Sink sink);

  Status write(Bytes bytes);

  /// Gives the sink all that it holds back, and returns the few bytes that would end the stream
  /// at this place.
  Result<std::string> pause();

  /// Ends the stream. With gzip, a later write starts another member.
  Status finish();

 private:
  Status deflate_to_sink(Bytes bytes, int flush);
  Status write_snappy_blocks(Bytes bytes);

  Compression compression_;
  Sink sink_;
  std::shared_ptr<z_stream_s> stream_;
  bool is_finished_ = false;
  bool is_paused_ = false;
  std::string output_;
};

}  // namespace tensorwire::detail::formats
