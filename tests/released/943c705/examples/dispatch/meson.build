project('dispatch', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=release'])

lanewise = dependency('lanewise')
isolate = find_program('isolate')

avx2 = ['-mavx2', '-mfma']
avx512_vnni = avx2 + ['-mavx512f', '-mavx512cd', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mavx512vnni']

builds = []
foreach isa, flags : {'sse2': [], 'avx2': avx2, 'avx512_vnni': avx512_vnni}
  code = static_library(isa, 'blur.cpp', cpp_args: flags + ['-fno-lto'], dependencies: lanewise)
  builds += custom_target(input: code, output: isa + '.o', command: [isolate, isa, '@INPUT@', '@OUTPUT@'])
endforeach

executable('dispatch', 'main.cpp', builds, dependencies: lanewise)
