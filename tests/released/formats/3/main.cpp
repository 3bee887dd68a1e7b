// Checks two models whose shapes vary. Streamed is a convolution with the weights 100, 10 and 1 and a stride of 2,
// after two steps of padding that are 1. Measured gives x + offsets, a ramp from `level` in steps of 0.5 that is as
// long as `limit` says, and uniform noise of that length. Its state `level` starts at 3, and doubles in each run.
#include <algorithm>
#include <array>
#include <cstdio>
#include <span>

#include "Measured.hpp"
#include "Streamed.hpp"

namespace {

using Six = std::array<float, 6>;

bool streams() {
  const Six dry = {1, 2, 3, 4, 5, 6};
  std::array<float, 3> wet{};
  Streamed model;
  model.run(std::span(dry).first(2), wet);
  if (model.try_run(std::span(dry).last(3), wet)) return false;
  model.run({.block = 4}, std::span(dry).last(4), std::span(wet).last(2));
  if (wet != std::array<float, 3>{111, 123, 345}) return false;
  model.reset_state();
  wet = {};
  model.run(dry, wet);
  return wet == std::array<float, 3>{111, 123, 345} && model.output_shape(0) == lanewise::Shape{1, 1, 3};
}

struct Outputs {
  friend bool operator==(const Outputs&, const Outputs&) = default;
  Six moved{}, ramp{}, noise{};
};

// All zeros if the run fails.
Outputs run(Measured& model, float limit) {
  const float x[] = {1, 2, 3, 4, 5, 6}, offsets[] = {10, 20, 30};
  Outputs outputs;
  static_cast<void>(model.try_run({.rows = 2}, x, offsets, {&limit, 1}, outputs.moved, outputs.ramp, outputs.noise));
  return outputs;
}

bool measures() {
  Measured model;
  const Outputs first = run(model, 1.25F);
  const auto is_drawn = [](float value) { return value > 0 && value < 1; };
  if (first.moved != Six{11, 22, 33, 14, 25, 36} || first.ramp != Six{3, 3.5F, 4}) return false;
  if (std::ranges::count_if(first.noise, is_drawn) != 3 || model.output_shape(2) != lanewise::Shape{3}) return false;
  if (run(model, 3.25F) != Outputs()) return false;  // Seven steps are beyond the bound.
  const Outputs second = run(model, 1);
  if (second.ramp != Six{6, 6.5F} || second.noise[0] == first.noise[0]) return false;
  model.seed(5);  // The seed of the export.
  if (run(model, 1.25F).noise != first.noise) return false;
  model.reset_state();
  return run(model, 1.25F) == first;
}

}  // namespace

int main() {
  if (!streams() || !measures()) return 1;
  std::puts("as released");
}
