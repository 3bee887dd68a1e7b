# The tests in ops/ plan through the registry, so they are compiled once for all instruction sets.
operators = [
  'activation',
  'batch_norm',
  'conv1d',
  'conv2d',
  'conv_transpose2d',
  'convert',
  'depthwise_conv2d',
  'detection',
  'elementwise',
  'fully_connected',
  'lcn',
  'lrn',
  'lstm',
  'norms',
  'pool2d',
  'quantise_linear',
  'recurrent',
  'reduce',
  'resize',
  'shape',
  'softmax',
  'unary',
]

# The typed API, tested for this processor only.
api_tests = files(
  'api/core.cpp',
  'api/functions.cpp',
  'api/model_ops.cpp',
  'api/one_call.cpp',
  'api/plans.cpp',
  'api/sequences.cpp',
  'api/strided.cpp',
  'api/tensor_ops.cpp',
  'api/views.cpp',
  'net/nodes.cpp',
  'net/passes.cpp',
  'net/running.cpp',
)

variant_args = {
  'native': native_args,
  'fast_math': native_args + ['-ffast-math'],
  'sse2': [],
  'avx2': ['-march=haswell'],
  'neon64': [],
  'neon64_dot': ['-march=armv8.2-a+dotprod'],
  'neon': ['-mfpu=neon-vfpv4'],
  'portable': [],
}

harness = files('harness/check.cpp', 'harness/data.cpp', 'harness/layer.cpp', 'harness/memory.cpp', 'harness/plan.cpp')
if meson.is_cross_build()
  v2 = '-DLANEWISE_CATCH2_V2'
  catch2_lib = static_library('catch2', 'harness/catch2_v2_main.cpp', cpp_args: v2, override_options: ['optimization=0'])
  catch2_dep = declare_dependency(compile_args: v2, link_with: catch2_lib)
else
  catch2_dep = dependency('catch2-with-main', version: '>=3', include_type: 'system')
endif

adaptors = files('harness/registry.cpp')
operator_tests = files('onnx/test.cpp')
foreach operator : operators
  operator_tests += files('ops' / operator + '.cpp')
endforeach

test_deps = [lanewise_dep, catch2_dep, dependency('threads')]
harness_lib = static_library('harness', harness, dependencies: test_deps)
operator_tests_lib = static_library(
  'operator_tests',
  operator_tests,
  cpp_pch: 'pch/harness.hpp',
  dependencies: test_deps,
  override_options: ['optimization=1'],
)

foreach variant : get_option('test_variants')
  operators_exe = executable(
    'operators_' + variant,
    adaptors,
    cpp_args: strict_args + variant_args[variant],
    dependencies: test_deps,
    link_whole: [operator_tests_lib, harness_lib],
    override_options: ['unity=on', 'unity_size=8'],  # Adaptors share many kernels, and all parse xsimd.
  )
  cpu = variant == 'neon64' ? {'QEMU_CPU': 'cortex-a53'} : {}  # It has no dot product.
  test('operators_' + variant, operators_exe, args: variant == 'fast_math' ? ['~[nonfinite]~[.]'] : [], env: cpu, timeout: 1200)
  if get_option('onnx_cases') != ''
    test('onnx_' + variant, operators_exe, args: '[onnx]', env: cpu + {'LANEWISE_ONNX_CASES': get_option('onnx_cases')}, timeout: 1200)
  endif
endforeach

if not meson.is_cross_build()
  api_exe = executable(
    'api',
    api_tests,
    cpp_args: strict_args + native_args,
    dependencies: test_deps,
    link_whole: harness_lib,
    override_options: ['optimization=0'],
  )
  test('api', api_exe, timeout: 300)
endif
