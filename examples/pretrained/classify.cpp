// Prints the three likeliest classes of a photograph. README.md has the commands.
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "../../tools/picture.hpp"
#include "Classifier.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify LABELS PHOTOGRAPH");
  std::vector<float> probabilities(Classifier::output_0.shape.elements());

  std::vector<std::string> labels;
  std::ifstream file(argv[1]);
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  if (labels.size() != probabilities.size()) {
    throw std::runtime_error("cannot read " + std::to_string(probabilities.size()) + " labels from " + argv[1]);
  }

  const auto& shape = Classifier::input_0.shape;  // [1, height, width, 3]
  Classifier model;
  if (!model.run(Picture(argv[2]).stretched(shape[2], shape[1]), probabilities))
    throw std::runtime_error("the model met an index out of range");

  std::vector<std::size_t> ranking(labels.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::sort(ranking, std::greater{}, [&](std::size_t index) { return probabilities[index]; });
  ranking.resize(std::min<std::size_t>(ranking.size(), 3));
  for (const std::size_t index : ranking)
    std::printf("%5.1f%%  %s\n", 100 * probabilities[index], labels[index].c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
