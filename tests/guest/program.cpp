#include <iostream>

#include "everything.hpp"

namespace lw = lanewise;

int main(int argc, char** /*argv*/) {
  const auto values = lw::Tensor<lw::F32>::of({3}, {1, 2, 3});
  std::cout << lw::reduce(values) << " and " << sum_in_a_network(values) << '\n';
  std::cout << lw::compile({}).message() << '\n' << refusal_of_an_empty_model() << '\n';
  if (argc > 1) lw::reduce(values, {.axes = {1}});
}
