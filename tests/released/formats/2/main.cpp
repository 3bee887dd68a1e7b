// Checks a model with two named states, one swapped and one copied from an input, and a copy of the object. The expected
// values are ONNX Runtime's, for the model that it was exported from.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>

#include "Stateful.hpp"

namespace {

using Three = std::array<float, 3>;

bool gives(Stateful& model, const Three& expected) {
  const std::array<float, 4> x = {1, -1, 0.5F, 2};
  Three y{};
  model.run(x, y);
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (!(std::abs(y[i] - expected[i]) <= 1e-5F)) return false;
  }
  return true;
}

}  // namespace

int main() {
  constexpr Three first = {0.45061886F, 0.23022737F, 0.31915382F}, second = {0.2808077F, 0.37548503F, 0.34370726F};
  Stateful model;
  model.state("memory").values()[1] = 0.5F;
  const lanewise::SavedState saved = model.save_state();
  if (!gives(model, first)) return 1;
  Stateful copy = model;
  if (!gives(model, second) || !gives(copy, second)) return 1;
  model.restore_state(saved);
  if (!gives(model, first)) return 1;
  std::puts("as released");
}
