// Checks a float model with state, whose weights are in its source, a quantised one, whose weights are in a file, and one
// of narrowed operators. The expected values are ONNX Runtime's, for the float models that they were exported from.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <vector>

#include "Apart.hpp"
#include "Embedded.hpp"
#include "Narrowed.hpp"

namespace {

using Three = std::array<float, 3>;

bool near(const Three& values, const Three& expected, float tolerance) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i] - expected[i]) <= tolerance)) return false;
  }
  return true;
}

bool embedded_works() {
  const std::vector<float> x = {1, -1, 0.5F, 2};
  Embedded model({.threads = 1, .own_arena = false});
  std::vector<std::byte> arena(model.arena_size());
  Three first{}, second{}, again{};
  model.run(x, first, {}, arena);
  model.run(x, second, {}, arena);
  model.reset_state();
  model.run(x, again, {}, arena);
  return near(first, {0.2592861F, 0.15624352F, 0.5844704F}, 1e-5F) &&
         near(second, {0.29195213F, 0.17814164F, 0.5299062F}, 1e-5F) && again == first;
}

std::vector<float> image_of(std::size_t size) {
  std::vector<float> image(size);
  for (std::size_t i = 0; i < size; ++i) image[i] = (static_cast<float>(i % 7) - 3) / 4;
  return image;
}

bool narrowed_works() {
  Three scores{};
  Narrowed().run(image_of(Narrowed::input_0.shape.elements()), scores);
  return near(scores, {1.5759321F, 1.664638F, 1.6758044F}, 1e-5F);
}

bool apart_works() {
  const std::vector<float> image = image_of(Apart::input_0.shape.elements());
  Three scores{}, loaded{};
  Apart().run(image, scores);
  Apart::load("Apart.weights").value().run(image, loaded);
  constexpr float step = 0.0125F;  // Of the last layer's output.
  return near(scores, {-0.6107F, -0.151375F, 1.2458999F}, step) && loaded == scores && !Apart::load("main.cpp");
}

}  // namespace

int main() {
  if (!embedded_works() || !apart_works() || !narrowed_works()) return 1;
  std::puts("as released");
}
