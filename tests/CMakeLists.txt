find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(pixlane-tests)
pixlane_target(pixlane-tests)
# The tests spend their time in the library, and compile faster this way.
target_compile_options(pixlane-tests PRIVATE $<$<CONFIG:Release>:-O1>)
pixlane_sources(pixlane-tests api/*/*.cpp apps/*.cpp backends/*.cpp c/*.cpp engine/*.cpp engine/cost/*.cpp helpers/*.cpp io/*.cpp
                support/*.cpp release/*_test.cpp release/cases.cpp)
target_link_libraries(pixlane-tests PRIVATE pixlane_test_images GTest::gmock GTest::gtest_main JPEG::JPEG
                                            nlohmann_json::nlohmann_json)
add_dependencies(pixlane-tests pixlane_cli pixlane-main-job pixlane-examples)
if(PIXLANE_WITH_CUDA)
  pixlane_sources(pixlane-tests backends/cuda/*.cpp)
  target_link_libraries(pixlane-tests PRIVATE CUDA::cudart_static)
endif()
gtest_discover_tests(pixlane-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     NO_PRETTY_VALUES PROPERTIES ENVIRONMENT PIXLANE_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)

add_executable(pixlane-record release/record.cpp release/cases.cpp)
pixlane_target(pixlane-record)
target_link_libraries(pixlane-record PRIVATE pixlane::pixlane fmt::fmt)

# The optional headers have a program of their own, since OpenCV is slow to load. What is not installed is skipped.
add_executable(pixlane-interop-tests interop/views_test.cpp)
pixlane_target(pixlane-interop-tests)
target_compile_options(pixlane-interop-tests PRIVATE -O0)
target_link_libraries(pixlane-interop-tests PRIVATE pixlane::pixlane GTest::gtest_main Eigen3::Eigen)
find_path(PIXLANE_OPENCV_INCLUDE opencv2/core.hpp PATH_SUFFIXES opencv4 opencv5)
find_library(PIXLANE_OPENCV_LIBRARY opencv_core)
if(PIXLANE_OPENCV_INCLUDE AND PIXLANE_OPENCV_LIBRARY)
  target_include_directories(pixlane-interop-tests SYSTEM PRIVATE ${PIXLANE_OPENCV_INCLUDE})
  target_link_libraries(pixlane-interop-tests PRIVATE ${PIXLANE_OPENCV_LIBRARY})
endif()
if(PIXLANE_WITH_CUDA)
  # For its mdspan, which CUDA 13 keeps in a folder of its own.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
  target_include_directories(pixlane-interop-tests SYSTEM PRIVATE ${cccl} ${CUDAToolkit_INCLUDE_DIRS})
endif()
gtest_discover_tests(pixlane-interop-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# Comparisons with other programs. They skip themselves where scripts/test has not installed those.
function(pixlane_python_tests suite script)
  foreach(case ${ARGN})
    add_test(NAME ${suite}.${case} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND sh -c "PATH=build/tools/bin:$PATH exec python3 -B \"$@\"" sh
                     tests/${script} $<TARGET_FILE:pixlane_cli> ${case})
    set_tests_properties(${suite}.${case} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()
pixlane_python_tests(OtherPrograms io/other_programs_test.py PublicImages Reading Writing)
pixlane_python_tests(Peers api/stages/peers_test.py OnNoise OnPhotographs SharedCases)

# libFuzzer's programs, each named after its file; scripts/fuzz builds and runs them. Other builds only compile them.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
add_custom_target(pixlane-fuzzers)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  if(PIXLANE_SANITIZE MATCHES fuzzer)
    add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${source})
  endif()
  pixlane_target(fuzz-${name})
  target_link_libraries(fuzz-${name} PRIVATE pixlane::io fmt::fmt)
  add_dependencies(pixlane-fuzzers fuzz-${name})
endforeach()

# The Python package and the manual's examples. A file whose tests all skip counts as skipped.
if(PIXLANE_PYTHON)
  include(manual.cmake)
  file(GLOB suites CONFIGURE_DEPENDS python/test_*.py)
  foreach(suite ${suites})
    get_filename_component(name ${suite} NAME_WE)
    add_test(NAME Python.${name} COMMAND ${PIXLANE_PYTHON_EXECUTABLE} -B -m pytest -q ${suite}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(Python.${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT_MODIFICATION
      "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:$<TARGET_FILE_DIR:pixlane_cli>")
  endforeach()
endif()
