#include "weights/system_calls.h"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace tensorwire::test {
namespace {

std::atomic<bool> is_armed = false;
long calls_left = 0;
Sabotage sabotage = Sabotage::fail_once;

bool should_fail() {
  if (!is_armed || calls_left-- > 0) return false;
  if (sabotage == Sabotage::kill) std::_Exit(killed_status);
  if (sabotage == Sabotage::fail_once && calls_left != -1) return false;
  errno = sabotage == Sabotage::fail_once ? EIO : ENOSPC;
  return true;
}

}  // namespace

void sabotage_after(long count, Sabotage how) {
  calls_left = count;
  sabotage = how;
  is_armed = true;
}

bool end_sabotage() {
  is_armed = false;
  return calls_left < 0;
}

// Each of these takes at most six integers or pointers, which are passed in registers.
#define INTERCEPT(name, failure)                                                              \
  long intercepted_##name(long, long, long, long, long, long) asm(#name);                     \
  [[gnu::visibility("default"), gnu::used]] long intercepted_##name(long a, long b, long c,   \
                                                                    long d, long e, long f) { \
    using Call = long (*)(long, long, long, long, long, long);                                \
    static const auto real = reinterpret_cast<Call>(dlsym(RTLD_NEXT, #name));                 \
    return should_fail() ? (failure) : real(a, b, c, d, e, f);                                \
  }

INTERCEPT(copy_file_range, -1)
INTERCEPT(fchmod, -1)
INTERCEPT(fdopendir, 0)
INTERCEPT(flock, -1)
INTERCEPT(fstat, -1)
INTERCEPT(link, -1)
INTERCEPT(linkat, -1)
INTERCEPT(lstat, -1)
INTERCEPT(mkdir, -1)
INTERCEPT(open, -1)
INTERCEPT(openat, -1)
INTERCEPT(pread, -1)
INTERCEPT(readlink, -1)
INTERCEPT(remove, -1)
INTERCEPT(rename, -1)
INTERCEPT(stat, -1)
INTERCEPT(symlink, -1)
INTERCEPT(unlink, -1)
INTERCEPT(unlinkat, -1)
INTERCEPT(write, -1)

// No test cuts the power, and waiting for the disk would be most of their time.
int intercepted_fsync(int) asm("fsync");
[[gnu::visibility("default"), gnu::used]] int intercepted_fsync(int /*descriptor*/) {
  return should_fail() ? -1 : 0;
}

}  // namespace tensorwire::test
