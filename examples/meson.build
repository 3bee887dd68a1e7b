example_args = strict_args + native_args

examples = [executable('demo', 'fashion_mnist/demo.cpp', cpp_args: example_args, dependencies: lanewise_dep)]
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

if get_option('models')
  system = {'include_type': 'system'}
  flatbuffers = dependency('flatbuffers', kwargs: system).partial_dependency(compile_args: true, includes: true)
  reader = static_library('reader', 'models/reader.cpp', cpp_args: example_args, dependencies: [lanewise_dep, flatbuffers])
  command_line = static_library('command_line', 'models/command_line.cpp', cpp_args: strict_args)
  model_deps = [lanewise_dep, declare_dependency(link_with: [reader, command_line])]
  examples += executable(
    'run_model',
    'models/run_model.cpp',
    cpp_args: example_args,
    dependencies: [model_deps, dependency('openmp', required: false)],
  )

  image_deps = dependency('vips-cpp', kwargs: system)
  examples += executable(
    'detect',
    'models/detect.cpp',
    'models/labels.cpp',
    'models/picture.cpp',
    cpp_args: example_args,
    dependencies: [model_deps, image_deps],
  )
  short_examples += {'your_memory': dependency('eigen3', kwargs: system)}
endif

foreach name, libraries : short_examples
  examples += executable(name, name + '.cpp', cpp_args: example_args, dependencies: [lanewise_dep, libraries])
  test(name, examples[-1], suite: 'examples')
endforeach

alias_target('all_examples', examples)
