#include <utility>

#include "readers.hpp"

namespace lw = lanewise;

lw::Result<lw::Network> build_network(const lw::Model& model, const lw::BuildOptions& options) {
  return model.build(options);
}

lw::Result<lw::CompiledNetwork> compile_network(lw::Network network, const lw::CompileOptions& options) {
  return lw::compile(std::move(network), options);
}

lw::Result<lw::CompiledNetwork> build_and_compile(const lw::Model& model, const lw::BuildOptions& build,
                                                  const lw::CompileOptions& compile) {
  const lw::Result<lw::Network> network = model.build(build);
  return network ? lw::compile(network.value(), compile) : lw::Error{network.message()};
}
