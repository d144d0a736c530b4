// These tests pass by compiling.

#include <array>
#include <concepts>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/compiles.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

template <class Owner>
constexpr bool lends_only_from_a_variable() {
  NEEDS_A_VARIABLE(Owner, get().template values<float>());
  NEEDS_A_VARIABLE(Owner, get().bytes());
  NEEDS_A_VARIABLE(Owner, get().strings());
  NEEDS_A_VARIABLE(Owner, get().view());
  NEEDS_A_VARIABLE(Owner, std::declval<void (&)(TensorView)>()(get()));
  NEEDS_A_VARIABLE(Owner, TensorView(get()));
  NEEDS_A_VARIABLE(Result<Owner>, get()->template values<float>());
  NEEDS_A_VARIABLE(Result<Owner>, get()->bytes());
  NEEDS_A_VARIABLE(Result<Owner>, get()->strings());
  NEEDS_A_VARIABLE(Result<Owner>, get()->view());
  NEEDS_A_VARIABLE(Result<Owner>, (*get()).bytes());
  NEEDS_A_VARIABLE(Result<Owner>, get().value().bytes());
  static_assert(COMPILES(Result<Owner>, get()->dtype(), get()->shape().rank()));
  return true;
}

static_assert(lends_only_from_a_variable<Tensor>());
static_assert(lends_only_from_a_variable<SharedTensor>());
NEEDS_A_VARIABLE(const Tensor, get().template values<float>());

using Floats3 = std::array<float, 3>;
using Chars8 = std::array<char, 8>;

NEEDS_A_VARIABLE(std::string, view(get()));
NEEDS_A_VARIABLE(const std::string, view(get()));
NEEDS_A_VARIABLE(std::vector<std::uint8_t>, view(get(), {}));
NEEDS_A_VARIABLE(Chars8, view(get()));
NEEDS_A_VARIABLE(Result<std::string>, view(*get()));
NEEDS_A_VARIABLE(Parts, view(get()));
NEEDS_A_VARIABLE(Parts, get().slices());
NEEDS_A_VARIABLE(Result<Parts>, get()->slices());
static_assert(COMPILES(std::string_view, view(get())));
static_assert(COMPILES(std::vector<Bytes>, view(get())), "the list of slices is not kept");

NEEDS_A_VARIABLE(std::vector<float>, TensorView::of(get(), {3}));
NEEDS_A_VARIABLE(const Floats3, TensorView::of(get(), {3}));
NEEDS_A_VARIABLE(std::vector<std::byte>, TensorView::of(DType::int8, {3}, get()));
static_assert(COMPILES(std::span<const float>, TensorView::of(get(), {3})));

// What is written into a temporary could never be read.
NEEDS_A_VARIABLE(std::vector<float>, decode_into(Input(), get()));
NEEDS_A_VARIABLE(std::string, encode_into(TensorView(), get()));
static_assert(!COMPILES(const std::vector<float>&, decode_into(Input(), get())));
static_assert(!COMPILES(const std::string&, encode_into(TensorView(), get())));

// A temporary gives what it holds by value, so a range-for over it is safe.
static_assert(
    std::same_as<decltype(std::declval<Tensor&>().values<float>().value()), std::span<float>>);
static_assert(std::same_as<decltype(*std::declval<TensorView>().strings()), Strings>);
static_assert(std::same_as<decltype(std::declval<Tensor>().shape()), Shape>);
static_assert(std::same_as<decltype(std::declval<TensorView>().shape()), Shape>);
static_assert(std::same_as<decltype(std::declval<Shape>().dims()), Shape>);
static_assert(std::same_as<decltype(load("file").error()), Error>);

template <class... Wires>
constexpr bool decoders_take = (requires(Tensor& reused) {
  inspect(std::declval<Wires>());
  decode(std::declval<Wires>());
  decode_into(std::declval<Wires>(), reused);
} && ...);

static_assert(decoders_take<std::string, const std::string&, std::string_view, std::vector<char>,
                            std::vector<std::uint8_t>&, std::vector<std::byte>, Chars8, Bytes,
                            const std::uint8_t (&)[4], std::vector<Bytes>&, std::array<Bytes, 2>,
                            std::list<std::string_view>&, Parts>);
static_assert(!decoders_take<std::vector<float>&> && !decoders_take<const char*>);

template <class... Buffers>
constexpr bool hold_elements = (requires {
  decode_into(Input(), std::declval<Buffers>());
  TensorView::of(std::declval<Buffers>(), Shape());
} && ...);

static_assert(hold_elements<std::vector<float>&, Floats3&, double (&)[2], std::span<bool>,
                            std::vector<long long>&, std::vector<std::uint8_t>&,
                            std::vector<float16>&, std::vector<std::complex<float>>&>);
static_assert(!hold_elements<std::vector<bool>&> && !hold_elements<std::list<float>&>);

template <class... Sources>
constexpr bool encoders_take = (requires(std::string& text, std::vector<std::byte>& bytes) {
  encoded_size(std::declval<Sources>());
  encode(std::declval<Sources>());
  encode_into(std::declval<Sources>(), text);
  encode_into(std::declval<Sources>(), bytes);
  save("file", std::declval<Sources>());
  to_tensor(std::declval<Sources>());
} && ...);

static_assert(encoders_take<Tensor, Tensor&, const Tensor&, SharedTensor, TensorView>);
static_assert(COMPILES(Tensor, encode_parts(get())) &&
              COMPILES(SharedTensor&, encode_parts(get())));
static_assert(!COMPILES(Tensor&, encode_parts(get())), "a shared payload needs an owner");

}  // namespace
}  // namespace tensorwire::test
