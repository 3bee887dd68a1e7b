# The registry, compiled once for the programs and the tests: a source file for each part in net/registry/.
registry_parts = [
  'activations',
  'byte_layers',
  'detection',
  'float_layers',
  'functions',
  'indexing',
  'integers',
  'logic',
  'movers',
  'norms',
  'passes',
  'products',
  'rare',
  'reductions',
  'wide',
]

# A program that reads models waits only for the parts that readers.hpp names, and for QS16, to quantise to.
readers_header = import('fs').read('../../include/lanewise/net/registry/readers.hpp')
reader_parts = []
other_parts = []
foreach part : registry_parts
  source = configure_file(input: 'part.cpp.in', output: part + '.cpp', configuration: {'part': part})
  if part == 'wide' or readers_header.contains(f'register_@part@(')
    reader_parts += source
  else
    other_parts += source
  endif
endforeach

# GCC forgets in a precompiled header that xsimd's false warnings were turned off.
pch_args = cpp.get_id() == 'gcc' ? ['-Wno-uninitialized', '-Wno-maybe-uninitialized'] : ['-fpch-instantiate-templates']

registry_headers = declare_dependency(compile_args: [own_args, '-DLANEWISE_COMPILED_REGISTRY'], dependencies: lanewise_dep)
parts = {'dependencies': registry_headers, 'build_by_default': false}
reader_registry_lib = static_library('registry', reader_parts, cpp_args: [strict_args, pch_args], cpp_pch: 'pch/parts.hpp', kwargs: parts)
# These are too few to repay a precompiled header.
other_registry_lib = static_library('other_registry', other_parts, cpp_args: strict_args, kwargs: parts)
registry_dep = declare_dependency(link_with: [reader_registry_lib, other_registry_lib], dependencies: registry_headers)
