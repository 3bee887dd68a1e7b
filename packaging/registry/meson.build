# The registry, compiled once for the programs and the tests: a source file for each part in net/registry/.
# Neighbours here have kernels in common.
layer_parts = ['activations', 'byte_layers', 'float_layers', 'products', 'wide', 'detection', 'norms']
other_parts = ['functions', 'indexing', 'integers', 'logic', 'movers', 'reductions']

part_sources = {}
foreach part : layer_parts + other_parts + ['passes', 'rare']
  part_sources += {part: configure_file(input: 'part.cpp.in', output: part + '.cpp', configuration: {'part': part})}
endforeach
reader_sources = []
foreach part : layer_parts + other_parts
  reader_sources += part_sources[part]
endforeach

registry_headers = declare_dependency(compile_args: [own_args, '-DLANEWISE_COMPILED_REGISTRY'], dependencies: lanewise_dep)
# Meson turns on the standard library's assertions. The registry and the programs pay for them only under the sanitisers.
program_args = [strict_args, sanitised ? [] : '-U_GLIBCXX_ASSERTIONS']
parts = {'cpp_args': program_args, 'dependencies': registry_headers, 'build_by_default': false}
# All that a program needs to read a model and to quantise it, but for the passes, which are compiled with the readers.
# As two files, the parts take two thirds of the work that they would apart.
reader_registry_lib = static_library(
  'registry',
  reader_sources,
  override_options: ['unity=on', 'unity_size=@0@'.format(layer_parts.length())],
  kwargs: parts,
)
other_registry_lib = static_library('other_registry', part_sources['passes'], part_sources['rare'], kwargs: parts)
registry_dep = declare_dependency(link_with: [reader_registry_lib, other_registry_lib], dependencies: registry_headers)
