#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "codec/wire/reader.h"

// A singular message that is given more than once comes in pieces, which protobuf merges.
namespace tensorwire::detail::codec {

/// The pieces of one message in wire order, as a range of Readers. It borrows them.
class Pieces {
 public:
  struct End {};

  class Iterator {
   public:
    explicit Iterator(const Pieces& pieces)
        : listed_(pieces.listed_), left_(pieces.count_), steps_(pieces.steps_) {
      if (left_ != 0) piece_ = *listed_;
    }

    const Reader& operator*() const { return piece_; }
    bool operator==(End /*end*/) const { return left_ == 0; }

    void operator++() {
      if (--left_ == 0) return;
      if (steps_ == nullptr) {
        piece_ = *++listed_;
        return;
      }
      if (const std::size_t gap = take_step(); gap != 0) {
        const Bytes before = piece_.buffered();
        piece_ = Reader(Bytes(before.data() + before.size() + gap, take_step()),
                        piece_.end_offset() + gap);
      } else {
        std::memcpy(&piece_, steps_, sizeof piece_);
        steps_ += sizeof piece_;
      }
    }

   private:
    std::size_t take_step() {
      std::size_t value = 0;
      for (std::size_t shift = 0;; shift += 7) {
        value |= std::size_t{*steps_ & 0x7fU} << shift;
        if (*steps_++ < 0x80) return value;
      }
    }

    const Reader* listed_;
    std::size_t left_;
    const std::uint8_t* steps_;
    Reader piece_{};
  };

  Pieces() = default;
  Pieces(std::span<const Reader> listed) : listed_(listed.data()), count_(listed.size()) {}

  /// With `steps`, from a PieceList, only the first piece is listed.
  Pieces(const Reader* listed, std::size_t count, const std::uint8_t* steps = nullptr)
      : listed_(listed), count_(count), steps_(steps) {}

  std::size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  const Reader& front() const { return *listed_; }
  Iterator begin() const { return Iterator(*this); }
  static End end() { return {}; }

 private:
  const Reader* listed_ = nullptr;
  std::size_t count_ = 0;
  const std::uint8_t* steps_ = nullptr;
};

/// Gathers pieces in about as much memory as their tags and lengths take on the wire: each after
/// the first is two varints, its distance from the one before and its size. Only across the end of
/// a slice is it a 0 and a whole Reader. Empty ones add nothing.
class PieceList {
 public:
  /// Pieces come in wire order, from one input.
  void add(const Reader& piece) {
    if (count_ == 0) {
      first_ = piece;
    } else if (piece.empty()) {
      return;
    } else if (const std::size_t gap = piece.offset() - end_offset_;
               end_address_ != 0 && address_of(piece) == end_address_ + gap) {
      add_step(gap);
      add_step(piece.size());
    } else {
      add_step(0);
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(&piece);
      steps_.insert(steps_.end(), bytes, bytes + sizeof piece);
    }
    end_offset_ = static_cast<std::uint32_t>(piece.end_offset());
    end_address_ = address_of(piece) == 0 ? 0 : address_of(piece) + piece.size();
    ++count_;
  }

  Pieces pieces() const { return {&first_, count_, steps_.data()}; }
  std::span<const std::uint8_t> steps() const { return steps_; }

 private:
  // 0 unless the piece lies in one slice.
  static std::uintptr_t address_of(const Reader& piece) {
    const Bytes bytes = piece.buffered();
    return bytes.size() == piece.size() ? reinterpret_cast<std::uintptr_t>(bytes.data()) : 0;
  }

  void add_step(std::size_t value) {
    for (; value >= 0x80; value >>= 7) steps_.push_back(static_cast<std::uint8_t>(value | 0x80));
    steps_.push_back(static_cast<std::uint8_t>(value));
  }

  Reader first_{};
  std::uint32_t count_ = 0;
  std::uint32_t end_offset_ = 0;
  std::uintptr_t end_address_ = 0;
  std::vector<std::uint8_t> steps_;
};

}  // namespace tensorwire::detail::codec
