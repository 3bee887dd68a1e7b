# What `meson install` installs. Paths in the package files are relative, so the prefix can be moved.
fs = import('fs')
include_dir = get_option('prefix') / get_option('includedir')
pkgconfig_dir = get_option('prefix') / get_option('datadir') / 'pkgconfig'
cmake_dir = get_option('prefix') / get_option('datadir') / 'cmake' / 'lanewise'

package = {
  'lanewise_version': meson.project_version(),
  'includedir_from_pkgconfig': fs.relative_to(include_dir, pkgconfig_dir).replace('\\', '/'),
  'includedir_from_cmake': fs.relative_to(include_dir, cmake_dir).replace('\\', '/'),
  'datadir_from_cmake': '../..',
}

install_subdir('../include/lanewise', install_dir: include_dir)
install_data('../LICENSE', install_dir: get_option('datadir') / 'licenses' / 'lanewise')
install_data('lanewise-tflite.cmake', install_dir: cmake_dir)
install_data('lanewise-models.cmake', install_dir: get_option('datadir') / 'lanewise')
install_subdir('../tools', install_dir: get_option('datadir') / 'lanewise' / 'exporter', strip_directory: true, exclude_files: 'meson.build')
configure_file(input: 'lanewise.pc.in', output: '@BASENAME@', configuration: package, install_dir: pkgconfig_dir)
foreach template : ['lanewise-config.cmake.in', 'lanewise-config-version.cmake.in']
  configure_file(input: template, output: '@BASENAME@', configuration: package, install_dir: cmake_dir)
endforeach
