# Installing: the libraries and headers, the command, a CMake package, pkg-config files, and a Debian package.

include(CMakePackageConfigHelpers)
set(libraries pixlane)
if(PIXLANE_IO)
  list(APPEND libraries pixlane_io)
endif()
if(BUILD_SHARED_LIBS)
  list(APPEND libraries pixlane_support)
endif()

install(TARGETS ${libraries} EXPORT pixlane COMPONENT runtime)
if(PIXLANE_APPS)
  file(RELATIVE_PATH from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(BUILD_SHARED_LIBS)
    set_target_properties(pixlane_cli PROPERTIES INSTALL_RPATH $ORIGIN/${from_programs})
  endif()
  install(TARGETS pixlane_cli COMPONENT runtime)
endif()
install(DIRECTORY api/include/pixlane TYPE INCLUDE)
install(FILES LICENSE NOTICE README.md TYPE DOC)
install(DIRECTORY docs profiles TYPE DOC)

# A static library needs CUDA's runtime at link time, so it brings its own: its users need no toolkit.
set(cuda_runtime_flags)
if(PIXLANE_WITH_CUDA AND NOT BUILD_SHARED_LIBS)
  file(REAL_PATH ${CUDA_cudart_static_LIBRARY} cuda_runtime)
  install(FILES ${cuda_runtime} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pixlane RENAME libcudart_static.a)
  target_link_libraries(pixlane INTERFACE
                        $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/pixlane/libcudart_static.a>)
  set(cuda_runtime_flags " \${libdir}/pixlane/libcudart_static.a -ldl -lrt")
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pixlane)
install(EXPORT pixlane NAMESPACE pixlane:: FILE pixlane-targets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/pixlane-config.cmake.in pixlane-config.cmake INSTALL_DESTINATION ${package_folder})
# Every release builds the programs of earlier ones.
write_basic_package_version_file(pixlane-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/pixlane-config.cmake ${PROJECT_BINARY_DIR}/pixlane-config-version.cmake
        DESTINATION ${package_folder})

# `requires` and `flags` are what a static library needs beside itself.
function(pixlane_pkg_config name library description own_requires requires flags)
  if(BUILD_SHARED_LIBS)
    set(requires)
    set(flags)
  endif()
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/pixlane.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
pixlane_pkg_config(pixlane pixlane "${PROJECT_DESCRIPTION}" "" "fmt tbb" " -lhwy -pthread${cuda_runtime_flags}")
if(PIXLANE_IO)
  pixlane_pkg_config(pixlane-io pixlane_io "Image files for pixlane" pixlane
                     "libpng libjpeg libtiff-4 libwebpdemux libwebpmux libwebp" "")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The pixlane authors")
  set(CPACK_PACKAGE_DESCRIPTION "A C++20 library and a command line. Every backend gives the same bytes.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
  if(NOT BUILD_SHARED_LIBS)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS
        "libfmt-dev, libtbb-dev, libhwy-dev, libpng-dev, libjpeg-dev, libtiff-dev, libwebp-dev")
  endif()
  include(CPack)
endif()
