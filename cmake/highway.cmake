# Highway, and the targets that it compiles the library's kernels for.

target_include_directories(pixlane SYSTEM PRIVATE ${PIXLANE_HIGHWAY_INCLUDE})
target_link_libraries(pixlane PRIVATE ${PIXLANE_HIGHWAY_LIBRARIES})

# Sanitizers make each target's kernels slow to compile. Races and parsers do not depend on the target, and of those that
# this machine can run, the widest reaches furthest past a row's end.
if(PIXLANE_SANITIZE MATCHES "thread|fuzzer")
  target_compile_definitions(pixlane PRIVATE HWY_COMPILE_ONLY_SCALAR)
elseif(PIXLANE_SANITIZE AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512f LIMIT_COUNT 1)
  if(has_avx512)
    target_compile_definitions(pixlane PRIVATE HWY_BROKEN_TARGETS=HWY_AVX2)
  else()
    target_compile_definitions(pixlane PRIVATE HWY_BROKEN_TARGETS=HWY_AVX3)
  endif()
endif()

# Highway compiles NEON kernels with this extension, and GCC will not inline their vectors into standard containers that
# lack it. No kernel uses its instructions.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND NOT CMAKE_CXX_FLAGS MATCHES "-m(arch|cpu)=")
  file(GLOB_RECURSE kernels ${PROJECT_SOURCE_DIR}/backends/cpu/*.cpp)
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -march=armv8-a+crypto)
endif()
