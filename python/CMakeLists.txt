# The Python package. It is put together in this folder's build tree, where the tests import it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
set(PIXLANE_PYTHON_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/pixlane)
file(GLOB native CONFIGURE_DEPENDS native/*.cpp)
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(pixlane_python ${stable_abi} NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN pixlane ${native})
pixlane_target(pixlane_python)
target_link_libraries(pixlane_python PRIVATE pixlane::io pixlane::support fmt::fmt)
target_link_options(pixlane_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(pixlane_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                                INSTALL_RPATH $ORIGIN/lib)

file(GLOB sources CONFIGURE_DEPENDS pixlane/*.py pixlane/*.pyi pixlane/py.typed pixlane/dask)
file(MAKE_DIRECTORY ${package})
foreach(source ${sources})
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

add_custom_command(OUTPUT ${package}/_stages.pyi COMMAND ${Python_EXECUTABLE} -B -m pixlane._stubs ${package}/_stages.pyi
                   DEPENDS pixlane_python ${sources} VERBATIM)
add_custom_target(pixlane_python_stubs ALL DEPENDS ${package}/_stages.pyi)

# pyproject.toml adds the sources, and puts the libraries and the command inside the package.
if(SKBUILD)
  install(TARGETS pixlane_python DESTINATION pixlane COMPONENT runtime)
  install(FILES ${package}/_stages.pyi DESTINATION pixlane COMPONENT runtime)
endif()
