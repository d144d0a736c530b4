#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "tensorwire/error.h"

namespace tensorwire {
namespace detail {

/// An owner of memory names, as `Temporary`, a stand-in whose members cannot dangle.
template <class T>
concept Owner = requires { typename T::Temporary; };

}  // namespace detail

/// A value, or the Error that prevented it.
///
/// `*` and `->` need a value, and error() needs an error; value() checks, and throws Exception
/// (with -fno-exceptions, it prints the error and aborts). A temporary Result gives its value by
/// value, so nothing is left pointing into it.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T&& value) : value_(std::move(value)), ok_(true) {}
  Result(const T& value)
    requires std::copy_constructible<T>
      : value_(value), ok_(true) {}
  Result(Error error) noexcept : error_(std::move(error)), ok_(false) {}

  Result(const Result& other)
    requires std::copy_constructible<T>
  {
    build_from(other);
  }
  Result(Result&& other) noexcept { build_from(std::move(other)); }

  /// Destroys and rebuilds the value, because assigning an Eigen::Map would write through it.
  Result& operator=(Result other) noexcept {
    destroy();
    build_from(std::move(other));
    return *this;
  }

  ~Result() { destroy(); }

  bool has_value() const noexcept { return ok_; }
  explicit operator bool() const noexcept { return ok_; }

  T& operator*() & noexcept { return value_; }
  const T& operator*() const& noexcept { return value_; }
  T operator*() && { return std::move(value_); }
  T operator*() const&& { return value_; }

  T* operator->() & noexcept { return std::addressof(value_); }
  const T* operator->() const& noexcept { return std::addressof(value_); }
  auto operator->() && noexcept { return arrow_of_temporary(value_); }
  auto operator->() const&& noexcept { return arrow_of_temporary(value_); }

  T& value() & { return check(), value_; }
  const T& value() const& { return check(), value_; }
  T value() && { return check(), std::move(value_); }
  T value() const&& { return check(), value_; }

  const Error& error() const& noexcept { return error_; }
  Error error() && noexcept { return std::move(error_); }

 private:
  template <class Value>
  static auto arrow_of_temporary(Value& value) noexcept {
    if constexpr (detail::Owner<T>) {
      return typename T::Temporary(value);
    } else {
      return std::addressof(value);
    }
  }

  template <class Other>
  void build_from(Other&& other) {
    ok_ = other.ok_;
    if (ok_) {
      std::construct_at(std::addressof(value_), std::forward<Other>(other).value_);
    } else {
      std::construct_at(std::addressof(error_), std::forward<Other>(other).error_);
    }
  }

  void destroy() noexcept {
    if (ok_) {
      std::destroy_at(std::addressof(value_));
    } else {
      std::destroy_at(std::addressof(error_));
    }
  }

  void check() const {
    if (!ok_) detail::raise(error_);
  }

  union {
    T value_;
    Error error_;
  };
  bool ok_;
};

/// Success, or the Error that prevented it.
template <>
class [[nodiscard]] Result<void> {
 public:
  // Not defaulted, so that `return {}` sets one flag instead of zeroing room for an Error.
  Result() noexcept {}  // NOLINT(modernize-use-equals-default)
  Result(Error error) noexcept : error_(std::move(error)) {}

  bool has_value() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return !error_; }

  void value() const {
    if (error_) detail::raise(*error_);
  }

  const Error& error() const& noexcept { return *error_; }
  Error error() && noexcept { return std::move(*error_); }

 private:
  std::optional<Error> error_;
};

}  // namespace tensorwire
