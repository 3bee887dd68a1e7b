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

# The programs of tools/.
if get_option('models') or get_option('exporter')
  examples += executable(
    'export_model',
    '../tools/export_model.cpp',
    dependencies: program_dep,
    install: get_option('exporter') and not meson.is_subproject(),
    kwargs: program,
  )
  meson.override_find_program('export_model', examples[-1])
endif

if get_option('models')
  openmp = sanitised ? [] : [dependency('openmp', required: false)]
  examples += executable('run_model', '../tools/run_model.cpp', dependencies: [program_dep, openmp], kwargs: program)

  vips = dependency('vips-cpp', include_type: 'system', required: false)
  if vips.found()
    sources = files('../tools/detect.cpp', '../tools/labels.cpp', '../tools/picture.cpp')
    examples += executable('detect', sources, dependencies: [program_dep, vips], kwargs: program)
  endif
endif

alias_target('all_examples', examples)
