set(VCPKG_BUILD_TYPE release) # Header-only.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(packaging "${SOURCE_PATH}/packaging")
set(share "${CURRENT_PACKAGES_DIR}/share")

include("${packaging}/version.cmake")
set(includedir_from_cmake ../../include)
set(includedir_from_pkgconfig ../../include)
set(datadir_from_cmake ..)
configure_file("${packaging}/lanewise.pc.in" "${share}/pkgconfig/lanewise.pc" @ONLY)
foreach(name lanewise-config.cmake lanewise-config-version.cmake)
  configure_file("${packaging}/${name}.in" "${share}/${PORT}/${name}" @ONLY)
endforeach()

file(COPY "${SOURCE_PATH}/include/lanewise" DESTINATION "${CURRENT_PACKAGES_DIR}/include")
file(COPY "${packaging}/lanewise-models.cmake" "${packaging}/lanewise-tflite.cmake" "${CMAKE_CURRENT_LIST_DIR}/usage"
     DESTINATION "${share}/${PORT}")
file(COPY "${SOURCE_PATH}/tools/" DESTINATION "${share}/${PORT}/exporter")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
