// Concepts and helpers for the one-call forms that take several tensors: which dtypes and layouts may be combined.
#pragma once

#include <concepts>
#include <type_traits>

#include "lanewise/ops/operator.hpp"

namespace lanewise {

template <class D>
concept IntegerDataType = std::same_as<D, I32> || std::same_as<D, I64>;

/// F32, F64, I32 or I64.
template <class D>
concept NumberDataType = std::same_as<D, F32> || std::same_as<D, F64> || IntegerDataType<D>;

/// Any of the library's own dtypes.
template <class D>
concept StandardDataType = BuiltInDataType<D> || NumberDataType<D> || std::same_as<D, Bool>;

/// A TensorLike of this dtype.
template <class T, class D>
concept TensorLikeOf = TensorLike<T> && std::same_as<typename T::Dtype, D>;

/// A TensorLike of I32 or I64.
template <class T>
concept IntegersLike = TensorLike<T> && IntegerDataType<typename T::Dtype>;

namespace detail {

template <class A, class B>
concept SharesLayout = std::same_as<typename A::Layout, typename B::Layout> ||
                       std::same_as<typename A::Layout, Plain> || std::same_as<typename B::Layout, Plain>;

template <class Spec, class Plan, class D, class L, class Result = D>
using BinaryOperator =
    Operator<Spec, Plan, Tensors<TensorInfo<D, L>, TensorInfo<D, L>>, Tensors<TensorInfo<Result, L>>>;

// A Plain operand takes the other's layout.
template <class A, class B>
using SharedLayout =
    std::conditional_t<std::same_as<typename A::Layout, Plain>, typename B::Layout, typename A::Layout>;

// The same elements in the same order, under another layout's name.
template <Layout L, TensorLike T>
ConstView<typename T::Dtype, L> view_as(const T& tensor) {
  return {TensorInfo<typename T::Dtype, L>(tensor.shape(), tensor.params()), tensor.values()};
}

// The one-call form of an operator of two operands.
template <class Op, class A, class B>
auto call_on_operands(const typename Op::Options& options, const A& a, const B& b) {
  return call<Op>(options, {}, view_as<SharedLayout<A, B>>(a), view_as<SharedLayout<A, B>>(b));
}

}  // namespace detail

/// Two TensorLikes with the same dtype. Their layouts must match too, unless one of the two is Plain.
template <class A, class B>
concept Operands = TensorLike<A> && TensorLikeOf<B, typename A::Dtype> && detail::SharesLayout<A, B>;

}  // namespace lanewise
