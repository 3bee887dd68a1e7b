example_args = strict_args + own_args

examples = [
  executable(
    'demo',
    'fashion_mnist/demo.cpp',
    'fashion_mnist/bytes.cpp',
    'fashion_mnist/wide.cpp',
    cpp_args: example_args,
    dependencies: lanewise_dep,
  ),
]
short_examples = {
  'audio_callback': [],
  'camera_frame': [],
  'custom_dtype': [],
  'detection_alone': [],
  'network': [],
  'one_call': [],
  'plan_once': [],
  'quantised_conv': [],
  'streaming_effect': [],
  'thread_pool': dependency('threads'),
}

eigen = dependency('eigen3', include_type: 'system', required: false)
if eigen.found() and cpp.has_header('experimental/mdspan', dependencies: xsimd_dep)
  short_examples += {'your_memory': eigen}
endif

foreach name, libraries : short_examples
  examples += executable(
    name,
    name + '.cpp',
    cpp_args: example_args,
    dependencies: [lanewise_dep, libraries],
    # The others do too little work to repay optimising.
    override_options: name == 'thread_pool' ? [] : ['optimization=0'],
  )
  test(name, examples[-1], suite: 'examples')
endforeach

if get_option('models')
  # Nothing here is hot but the registry, so the rest is optimised for size.
  flatbuffers = dependency('flatbuffers', include_type: 'system')
  flatbuffers_headers = flatbuffers.partial_dependency(compile_args: true, includes: true)
  reader_sources = files('models/reader.cpp')
  program = {'cpp_args': strict_args, 'override_options': ['optimization=s']}

  shared_by_programs = static_library(
    'programs',
    reader_sources,
    'models/command_line.cpp',
    dependencies: [registry_dep, flatbuffers_headers],
    kwargs: program,
  )
  program_dep = declare_dependency(
    link_with: shared_by_programs,
    link_args: cpp.get_supported_link_arguments('-Wl,--gc-sections'),
    dependencies: registry_dep,
  )
  openmp = dependency('openmp', required: false)
  examples += executable('run_model', 'models/run_model.cpp', dependencies: [program_dep, openmp], kwargs: program)

  vips = dependency('vips-cpp', include_type: 'system', required: false)
  if vips.found()
    sources = files('models/detect.cpp', 'models/labels.cpp', 'models/picture.cpp')
    examples += executable('detect', sources, dependencies: [program_dep, vips], kwargs: program)
  endif
endif

alias_target('all_examples', examples)
