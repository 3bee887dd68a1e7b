# The registry, compiled once for the programs and the tests: a source file for each part in net/registry/.
registry_parts = [
  'activations',
  'byte_layers',
  'detection',
  'float_layers',
  'functions',
  'movers',
  'norms',
  'products',
  'rare',
  'reductions',
  'wide',
]

part_sources = []
foreach part : registry_parts
  part_sources += configure_file(input: 'part.cpp.in', output: part + '.cpp', configuration: {'part': part})
endforeach

# GCC forgets in a precompiled header that xsimd's false warnings were turned off.
pch_args = cpp.get_id() == 'gcc' ? ['-Wno-uninitialized', '-Wno-maybe-uninitialized'] : ['-fpch-instantiate-templates']
compiled_args = ['-DLANEWISE_COMPILED_REGISTRY']

registry_lib = static_library(
  'registry',
  part_sources,
  cpp_args: [strict_args, own_args, compiled_args, pch_args],
  cpp_pch: 'pch/parts.hpp',
  dependencies: lanewise_dep,
  build_by_default: false,
)
registry_dep = declare_dependency(compile_args: [own_args, compiled_args], link_with: registry_lib, dependencies: lanewise_dep)
