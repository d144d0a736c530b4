#pragma once

// This program has its own `open`, `rename` and so on, which pass each call on to the C library
// until they are told to sabotage one. The C++ library's calls come here too.
namespace tensorwire::test {

enum class Sabotage {
  fail_once,
  fail_from_then_on,  // as when a disk is full, or gone
  kill,               // the process ends at once, with the status below
};

inline constexpr int killed_status = 77;

/// Sabotages the call that comes after `count` others.
void sabotage_after(long count, Sabotage how);

/// Ends the sabotage, and says whether it came to that call.
bool end_sabotage();

}  // namespace tensorwire::test
