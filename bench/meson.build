suites = get_option('bench_suites')
if suites == []
  suites = [
    'functions.cpp',
    'image_ops.cpp',
    'indexing.cpp',
    'integers.cpp',
    'layers.cpp',
    'model_ops.cpp',
    'products.cpp',
    'sequences.cpp',
    'tensor_ops.cpp',
  ]
endif

executable(
  'race',
  suites,
  'limits.cpp',
  'onednn.cpp',
  'race.cpp',
  cpp_args: own_args,
  dependencies: [
    lanewise_dep,
    dependency('benchmark', include_type: 'system'),
    dependency('dnnl', method: 'cmake', modules: 'DNNL::dnnl', include_type: 'system'),
    dependency('openmp'),
  ],
)
