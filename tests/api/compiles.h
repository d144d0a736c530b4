#pragma once

#include <type_traits>

/// Whether an expression compiles, where `get()` gives a `Type`: a variable for `T&`, and a
/// temporary for `T`.
#define COMPILES(Type, ...)                       \
  ([]<class X>(std::type_identity<X>) {           \
    return requires(X (&get)()) { __VA_ARGS__; }; \
  }(std::type_identity<Type>()))

/// The expression compiles on a variable, and not on a temporary, where it would dangle.
#define NEEDS_A_VARIABLE(Type, ...)                                        \
  static_assert(COMPILES(std::add_lvalue_reference_t<Type>, __VA_ARGS__)); \
  static_assert(!COMPILES(Type, __VA_ARGS__))
