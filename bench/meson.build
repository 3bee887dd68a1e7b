executable(
  'race',
  'functions.cpp',
  'image_ops.cpp',
  'layers.cpp',
  'limits.cpp',
  'model_ops.cpp',
  'onednn.cpp',
  'race.cpp',
  'sequences.cpp',
  'tensor_ops.cpp',
  cpp_args: native_args,
  dependencies: [
    lanewise_dep,
    dependency('benchmark', include_type: 'system'),
    dependency('dnnl', method: 'cmake', modules: 'DNNL::dnnl', include_type: 'system'),
    dependency('openmp'),
  ],
)
