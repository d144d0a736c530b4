#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>

#include "race.h"

namespace tensorwire::bench {

inline Nanoseconds wall_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

/// The least that loading can cost: one pread of the cached file into fresh huge pages, and a
/// memset of as many more as the tensors need.
class Floor {
 public:
  explicit Floor(std::string file, std::size_t tensor_bytes = 0, int open_flags = 0)
      : file_(std::move(file)),
        size_(std::filesystem::file_size(file_)),
        extra_(tensor_bytes - std::min(tensor_bytes, size_)),
        open_flags_(open_flags) {}

  Contender contender(const char* name = "floor", std::size_t threads = 1) {
    return {name, [this, threads](std::size_t) { read(threads); },
            [this] { require(done_ == size_, "a short read"); }, [this] { pages_.reset(); },
            wall_time};
  }

  void release() { pages_.reset(); }

 private:
  void read(std::size_t threads) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    std::size_t room = size_ + extra_ + 2 * huge_page;
    void* start = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "no memory");
    pages_.reset(start, [room](void* pages) { munmap(pages, room); });
    madvise(start, room, MADV_HUGEPAGE);
    std::align(huge_page, size_, start, room);
    const int descriptor = open(file_.c_str(), O_RDONLY | open_flags_);
    const auto read_part = [&](std::size_t first, std::size_t last) {
      done_ += static_cast<std::size_t>(pread(descriptor, static_cast<char*>(start) + first,
                                              last - first, static_cast<off_t>(first)));
    };
    done_ = 0;
    {
      // O_DIRECT takes whole blocks only.
      const std::size_t end = (size_ + 4095) / 4096 * 4096;
      const std::size_t middle = threads == 1 ? end : size_ / 2 / huge_page * huge_page;
      const std::jthread helper =
          threads == 1 ? std::jthread() : std::jthread(read_part, middle, end);
      read_part(0, middle);
    }
    close(descriptor);
    std::memset(static_cast<char*>(start) + size_, 1, extra_);
  }

  std::string file_;
  std::size_t size_;
  std::size_t extra_;
  int open_flags_;
  std::atomic<std::size_t> done_ = 0;
  std::shared_ptr<void> pages_;
};

/// The rows of ordinary_rows.cc.
void add_ordinary_rows();

}  // namespace tensorwire::bench
