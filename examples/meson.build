example_args = strict_args + own_args

examples = []
if get_option('examples')
  examples += [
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
    'own_operator': [],
    'plan_once': [],
    'quantised_conv': [],
    'streaming_effect': [],
    'thread_pool': dependency('threads'),
    'transformer_block': [],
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
endif

if get_option('models') or get_option('exporter')
  flatbuffers = dependency('flatbuffers', include_type: 'system')
  flatbuffers_headers = flatbuffers.partial_dependency(compile_args: true, includes: true)
  fuzzed = sanitised and cpp.get_id() == 'clang'

  # Nothing here is hot but the registry, so the rest is optimised for size.
  program = {'cpp_args': program_args, 'override_options': ['optimization=s']}
  # Each library's files instantiate much the same code, so apart they would take over twice as long.
  as_one_file = ['unity=on', 'unity_size=99']
  # These alone guide the fuzzer: counting branches in the kernels would only slow it.
  readers_lib = static_library(
    'readers',
    'models/onnx_reader.cpp',
    'models/tflite_reader.cpp',
    'models/compiler.cpp',
    'models/quantiser.cpp',
    part_sources['passes'],
    cpp_args: [program_args, fuzzed ? ['-fsanitize=fuzzer-no-link'] : []],
    dependencies: [registry_headers, flatbuffers_headers],
    override_options: ['optimization=s'] + as_one_file,
  )
  plumbing_lib = static_library(
    'plumbing',
    'models/agreement.cpp',
    'models/calibration.cpp',
    'models/command_line.cpp',
    'models/compile_flags.cpp',
    'models/expectation.cpp',
    'models/inputs.cpp',
    'models/loading.cpp',
    'models/npy.cpp',
    'models/replace_files.cpp',
    'models/samples.cpp',
    'models/tensor_file.cpp',
    cpp_args: program_args,
    dependencies: [registry_headers, dependency('xtensor', version: '>=0.26', include_type: 'system')],
    override_options: ['optimization=0'] + as_one_file,
  )
  # The linker keeps the first copy of an inline function, so the unoptimised library goes last.
  program_dep = declare_dependency(
    link_with: [readers_lib, reader_registry_lib, plumbing_lib],
    link_args: cpp.get_supported_link_arguments('-Wl,--gc-sections'),
    dependencies: registry_headers,
  )
  examples += executable(
    'export_model',
    'models/export_model.cpp',
    dependencies: program_dep,
    install: get_option('exporter') and not meson.is_subproject(),
    kwargs: program,
  )
  meson.override_find_program('export_model', examples[-1])
endif

if get_option('models')
  openmp = sanitised ? [] : [dependency('openmp', required: false)]
  examples += executable('run_model', 'models/run_model.cpp', dependencies: [program_dep, openmp], kwargs: program)

  vips = dependency('vips-cpp', include_type: 'system', required: false)
  if vips.found()
    sources = files('models/detect.cpp', 'models/labels.cpp', 'models/picture.cpp')
    examples += executable('detect', sources, dependencies: [program_dep, vips], kwargs: program)
  endif
endif

alias_target('all_examples', examples)
