find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

add_executable(pixlane-tests)
pixlane_target(pixlane-tests)
# The tests spend their time in the library, and compile faster this way.
target_compile_options(pixlane-tests PRIVATE $<$<CONFIG:Release>:-O1>)
pixlane_sources(pixlane-tests *.cpp support/*.cpp)
target_link_libraries(pixlane-tests PRIVATE pixlane_support GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json)
add_dependencies(pixlane-tests pixlane_cli pixlane-main-job)
if(PIXLANE_WITH_CUDA)
  pixlane_sources(pixlane-tests cuda/*.cpp)
  target_link_libraries(pixlane-tests PRIVATE CUDA::cudart_static)
endif()
gtest_discover_tests(pixlane-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     NO_PRETTY_VALUES PROPERTIES ENVIRONMENT PIXLANE_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)

# Comparisons with other programs. They skip themselves where scripts/test has not installed those.
function(pixlane_python_tests suite script)
  foreach(case ${ARGN})
    add_test(NAME ${suite}.${case} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND sh -c "PATH=build/tools/bin:$PATH exec python3 \"$@\"" sh
                     tests/${script} $<TARGET_FILE:pixlane_cli> ${case})
    set_tests_properties(${suite}.${case} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
  endforeach()
endfunction()
pixlane_python_tests(OtherPrograms other_programs_test.py PublicImages Reading Writing)
pixlane_python_tests(Peers peers_test.py OnNoise OnPhotographs SharedCases)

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

# The README's C++ example, compiled as a user's program would be.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
if(NOT readme MATCHES "```cpp\n([^`]*)```")
  message(FATAL_ERROR "README.md has no C++ example")
endif()
file(CONFIGURE OUTPUT readme_example.cpp CONTENT "${CMAKE_MATCH_1}" @ONLY)
add_executable(pixlane-readme-example ${CMAKE_CURRENT_BINARY_DIR}/readme_example.cpp)
target_link_libraries(pixlane-readme-example PRIVATE pixlane::io)
if(PIXLANE_SANITIZE)
  target_link_options(pixlane-readme-example PRIVATE -fsanitize=${PIXLANE_SANITIZE})
endif()
add_dependencies(pixlane-tests pixlane-readme-example)
