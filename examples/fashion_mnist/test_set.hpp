// The images, and how well a network does on them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>

#include "lanewise/core/tensor.hpp"

namespace fashion_mnist {

namespace lw = lanewise;

constexpr std::size_t side = 28, classes = 10;

template <class D>
lw::Tensor<D> read(const std::filesystem::path& path, const lw::Shape& shape) {
  lw::Tensor<D> tensor(shape);
  const std::span<std::byte> bytes = std::as_writable_bytes(tensor.values());
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    throw std::runtime_error("cannot read " + std::to_string(bytes.size()) + " bytes from " + path.string());
  }
  return tensor;
}

constexpr std::size_t count = 1000;

struct TestSet {
  explicit TestSet(const std::filesystem::path& data)
      : folder(data),
        images(read<lw::QASYMM8>(data / "images.u8", {count, side, side})),
        labels(read<lw::QASYMM8>(data / "labels.u8", {count})),
        expected(read<lw::F32>(data / "probabilities.f32", {count, classes})) {}

  std::filesystem::path folder;
  lw::Tensor<lw::QASYMM8> images, labels;
  lw::Tensor<lw::F32> expected;  // From PyTorch.
};

struct Score {
  int correct = 0;
  float worst_gap = 0;
  double images_per_second = 0;
};

// Prints a line of the table. Two source files share its ten forms, so that they compile in parallel.
template <class D, class L>
Score evaluate(const TestSet& set);

}  // namespace fashion_mnist
