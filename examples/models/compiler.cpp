#include "readers.hpp"

namespace lw = lanewise;

lw::Result<lw::CompiledNetwork> build_and_compile(const lw::Model& model, const lw::BuildOptions& build,
                                                  const lw::CompileOptions& compile) {
  const lw::Result<lw::Network> network = model.build(build);
  return network ? lw::compile(network.value(), compile) : lw::Error{network.message()};
}
