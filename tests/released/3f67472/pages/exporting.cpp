#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/io/onnx.hpp>
#include <lanewise/net/write_source.hpp>
void page() {



const lw::Network network = lw::read_onnx("model.onnx").value();
const lw::SourceFiles files = lw::write_source(network, {.name = "Classifier"}).value();
std::puts(files.header.c_str());  // And files.source. With .weights_path, files.weights too.
}
