#include "formats/tfrecord/inflater.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tensorwire::detail::formats {

// ISA-L gets the deflated data alone. Its own reader of headers goes wrong when one arrives in two
// pieces, and checks less than zlib's, so zlib reads the header and we read the trailer.
class Inflater::Stream {
 public:
  explicit Stream(Wrapper wrapper) : wrapper_(wrapper) {
    const int window_bits = MAX_WBITS + (wrapper == Wrapper::gzip ? 16 : 0);
    if (wrapper != Wrapper::none && inflateInit2(&header_, window_bits) != Z_OK) {
      throw std::bad_alloc();
    }
    start_member();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (wrapper_ != Wrapper::none) inflateEnd(&header_);
  }

  std::size_t run(Bytes& in, std::span<std::byte> out) {
    while (fault_ == nullptr) {
      if (part_ == Part::data) {
        const std::size_t size = read_data(in, out);
        if (size != 0 || (part_ == Part::data && in.empty())) return size;
      } else if (in.empty() || wrapper_ == Wrapper::none) {
        return 0;
      } else if (part_ == Part::header) {
        read_header(in);
      } else if (part_ == Part::trailer) {
        read_trailer(in);
      } else if (wrapper_ == Wrapper::gzip && in.front() == std::byte{0x1f}) {
        inflateReset(&header_);
        start_member();
      } else {
        fault_ = bytes_follow;
      }
    }
    return take_held_output(out);
  }

  bool has_ended() const { return part_ == Part::end && fault_ == nullptr; }
  const char* fault() const { return fault_; }

 private:
  enum class Part : std::uint8_t { header, data, trailer, end };

  static constexpr const char* bytes_follow = "other bytes follow its end";

  // Both libraries count in 32 bits, and take their input through a pointer that is not const.
  static std::uint32_t clamped(std::size_t size) {
    return static_cast<std::uint32_t>(std::min(size, std::size_t{1} << 30));
  }
  static std::uint8_t* pointer_to(Bytes bytes) {
    return reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(bytes.data()));
  }

  static std::uint32_t distance_within(const std::uint8_t* start, const std::uint8_t* reached,
                                       std::size_t size) {
    return static_cast<std::uint32_t>(
        std::clamp<std::ptrdiff_t>(reached - start, 0, clamped(size)));
  }

  void start_member() {
    isal_inflate_init(&data_);
    part_ = wrapper_ == Wrapper::none ? Part::data : Part::header;
    checksum_ = wrapper_ == Wrapper::zlib ? 1 : 0;
    size_ = 0;
    trailer_size_ = 0;
  }

  void read_header(Bytes& in) {
    constexpr int is_before_a_block = 128;
    std::uint8_t unused = 0;
    header_.next_in = pointer_to(in);
    header_.avail_in = clamped(in.size());
    header_.next_out = &unused;
    header_.avail_out = 0;
    const int status = ::inflate(&header_, Z_BLOCK);
    in = in.subspan(clamped(in.size()) - header_.avail_in);
    if (status != Z_OK) {
      fault_ = header_.msg != nullptr ? header_.msg : zError(status);
    } else if ((header_.data_type & is_before_a_block) != 0) {
      part_ = Part::data;
    }
  }

  std::size_t read_data(Bytes& in, std::span<std::byte> out) {
    std::uint8_t no_input = 0;
    std::uint8_t* const start = in.empty() ? &no_input : pointer_to(in);
    data_.next_in = start;
    data_.avail_in = clamped(in.size());
    data_.next_out = pointer_to(out);
    data_.avail_out = clamped(out.size());
    const int status = isal_inflate(&data_);
    // After a fault, ISA-L's counts of what is left are wrong, so its pointers are used.
    const std::size_t used = distance_within(start, data_.next_in, in.size());
    const std::uint32_t size = distance_within(pointer_to(out), data_.next_out, out.size());
    remember(in.first(used));
    in = in.subspan(used);
    size_ += size;
    if (wrapper_ == Wrapper::gzip) checksum_ = crc32_gzip_refl(checksum_, pointer_to(out), size);
    if (wrapper_ == Wrapper::zlib) checksum_ = isal_adler32(checksum_, pointer_to(out), size);

    if (status == ISAL_INVALID_LOOKBACK) {
      fault_ = "invalid distance too far back";
    } else if (status == ISAL_INVALID_SYMBOL) {
      fault_ = "invalid literal/length or distance code";
    } else if (status != ISAL_DECOMP_OK) {
      fault_ = "invalid block type, lengths or codes";
    } else if (data_.block_state == ISAL_BLOCK_FINISH) {
      end_data(distance_within(data_.next_in, start, last_input_.size()));
    } else if (size == 0 && used == 0 && !in.empty()) {
      fault_ = "it cannot be decoded further";
    }
    return size;
  }

  void remember(Bytes used) {
    const std::size_t count = std::min(used.size(), last_input_.size());
    std::shift_left(last_input_.begin(), last_input_.end(), static_cast<std::ptrdiff_t>(count));
    std::ranges::copy(used.last(count), last_input_.end() - count);
  }

  // ISA-L reads up to 8 bytes ahead, so the trailer starts in input that it has taken. Older
  // versions still hold those bytes as bits. Newer ones move their pointer back, even by
  // `before_start` bytes into the input of an earlier call.
  void end_data(std::size_t before_start) {
    part_ = wrapper_ == Wrapper::none ? Part::end : Part::trailer;
    if (part_ == Part::end) return;
    const auto held = static_cast<std::size_t>(std::max(data_.read_in_length, 0)) / 8;
    Bytes ahead = Bytes(last_input_).last(std::min(held + before_start, last_input_.size()));
    read_trailer(ahead);
    if (!ahead.empty() && fault_ == nullptr) fault_ = bytes_follow;
  }

  // Gzip ends with a CRC-32 and a size, both little-endian; zlib with a big-endian Adler-32.
  void read_trailer(Bytes& in) {
    const bool is_gzip = wrapper_ == Wrapper::gzip;
    const std::size_t whole = is_gzip ? 8 : 4;
    const Bytes piece = in.first(std::min(in.size(), whole - trailer_size_));
    std::ranges::copy(piece, reinterpret_cast<std::byte*>(trailer_.data()) + trailer_size_);
    in = in.subspan(piece.size());
    trailer_size_ += piece.size();
    if (trailer_size_ != whole) return;
    part_ = Part::end;
    if (trailer_[0] != (is_gzip ? checksum_ : __builtin_bswap32(checksum_))) {
      fault_ = "incorrect data check";
    } else if (is_gzip && trailer_[1] != size_) {
      fault_ = "incorrect length check";
    }
  }

  // ISA-L also decodes ahead into a buffer of its own, and reports a fault as soon as it meets one.
  // What it decoded before that is still good.
  std::size_t take_held_output(std::span<std::byte> out) {
    const int held = std::max(data_.tmp_out_valid - data_.tmp_out_processed, 0);
    const std::size_t size = std::min(out.size(), static_cast<std::size_t>(held));
    std::memcpy(out.data(), data_.tmp_out_buffer + data_.tmp_out_processed, size);
    data_.tmp_out_processed += static_cast<int>(size);
    return size;
  }

  Wrapper wrapper_;
  Part part_ = Part::header;
  const char* fault_ = nullptr;
  std::uint32_t checksum_ = 0;
  std::uint32_t size_ = 0;  // modulo 2^32, as gzip stores it
  std::array<std::byte, 8> last_input_{};
  std::array<std::uint32_t, 2> trailer_{};
  std::size_t trailer_size_ = 0;
  z_stream header_{};
  inflate_state data_;
};

Inflater::Inflater(Wrapper wrapper) : stream_(std::make_unique<Stream>(wrapper)) {}
Inflater::Inflater(Inflater&& other) noexcept = default;
Inflater& Inflater::operator=(Inflater&& other) noexcept = default;
Inflater::~Inflater() = default;

std::size_t Inflater::inflate(Bytes& in, std::span<std::byte> out) { return stream_->run(in, out); }
bool Inflater::has_ended() const { return stream_->has_ended(); }
const char* Inflater::fault() const { return stream_->fault(); }

}  // namespace tensorwire::detail::formats
