// These tests pass by compiling. Each refusal has a twin that differs only in lifetime.

#include <concepts>
#include <span>
#include <utility>

#include "tensorwire/eigen_tensor.h"

namespace tensorwire::test {
namespace {

template <class From>
constexpr int count_maps() {
  int count = 0;
  count += requires { as_matrix<float>(std::declval<From>()); };
  count += requires { as_vector<float>(std::declval<From>()); };
  count += requires { as_flat<float>(std::declval<From>()); };
  count += requires { as_tensor<float, 3>(std::declval<From>()); };
  return count;
}

template <class From>
constexpr int maps_of = count_maps<From>();

static_assert(maps_of<Tensor&> == 4 && maps_of<Tensor> == 0);
static_assert(maps_of<const Tensor&> == 4 && maps_of<const Tensor> == 0);
static_assert(maps_of<SharedTensor&> == 4 && maps_of<SharedTensor> == 0);
static_assert(maps_of<decltype(*std::declval<Result<Tensor>&>())> == 4);
static_assert(maps_of<decltype(*load("file"))> == 0);
static_assert(maps_of<decltype(map_file("file").value())> == 0);
static_assert(maps_of<TensorView> == 4, "a view owns nothing, so it may be a temporary");

template <class T, class From>
using MatrixOf = decltype(*as_matrix<T>(std::declval<From>()));

static_assert(std::same_as<MatrixOf<float, Tensor&>, MatrixMap<float, Eigen::Aligned64>>);
static_assert(std::same_as<MatrixOf<const float, Tensor&>, MatrixOf<float, const Tensor&>>);
static_assert(
    std::same_as<MatrixOf<float, const Tensor&>, MatrixMap<const float, Eigen::Aligned64>>);
static_assert(std::same_as<MatrixOf<float, SharedTensor&>, MatrixMap<const float>>);
static_assert(std::same_as<MatrixOf<float, TensorView&>, MatrixMap<const float>>);

static_assert(decltype(*as_tensor<float, 2>(std::declval<Tensor&>()))::IsAligned);
static_assert(!decltype(*as_tensor<float, 2>(std::declval<TensorView>()))::IsAligned);

template <class S>
constexpr bool every_encoder_takes = requires(std::span<char> out) {
  encoded_size(std::declval<S>());
  encode(std::declval<S>());
  encode_into(std::declval<S>(), out);
  encode_parts(std::declval<S>());
  save("file", std::declval<S>());
  convert(std::declval<S>(), DType::float16);
  to_tensor(std::declval<S>());
};

static_assert(every_encoder_takes<Eigen::MatrixXf>);
static_assert(every_encoder_takes<const Eigen::ArrayXi&>);
static_assert(every_encoder_takes<Eigen::Ref<const Eigen::MatrixXcd>>);
static_assert(every_encoder_takes<Eigen::Tensor<bool, 2>>);
static_assert(!every_encoder_takes<Eigen::MatrixX<long double>>);

}  // namespace
}  // namespace tensorwire::test
