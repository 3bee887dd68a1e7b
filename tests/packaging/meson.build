# A user's project. .ci/packages copies it out of the checkout, and adds the sources.
project('user', 'cpp', default_options: ['cpp_std=c++20', 'debug=false'])
executable('first', 'first.cpp', dependencies: dependency('lanewise'))

if get_option('export')
  gain = custom_target(
    input: ['gain.onnx', 'input.npy', 'output.npy'],
    output: ['Gain.cpp', 'Gain.hpp'],
    command: [
      find_program('export_model'), '@INPUT0@', '--input', '@INPUT1@', '--expect', '@INPUT2@',
      '--name', 'Gain', '--output-dir', '@OUTDIR@',
    ],
    depend_files: 'gain.onnx.data',
  )
  executable('exported', 'exported.cpp', gain, dependencies: dependency('lanewise'))

  custom_target(
    input: ['running.onnx', 'total.npy'],
    output: ['Running.cpp', 'Running.hpp'],
    command: [
      find_program('export_model'), '@INPUT0@', '--shape', 'block=1..8', '--state', 'next_*=*', '--initial', 'total=@INPUT1@',
      '--name', 'Running', '--output-dir', '@OUTDIR@',
    ],
  )
endif
