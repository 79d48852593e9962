# Highway, as the target pixlane_highway. Not every distribution ships its CMake files, so this finds it by name.

find_path(PIXLANE_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_library(PIXLANE_HIGHWAY_LIBRARY hwy REQUIRED)
add_library(pixlane_highway UNKNOWN IMPORTED)
set_target_properties(pixlane_highway PROPERTIES
  IMPORTED_LOCATION ${PIXLANE_HIGHWAY_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${PIXLANE_HIGHWAY_INCLUDE})

# Sanitizers make each target's kernels slow to compile. Races and parsers do not depend on the target, and code that
# this machine cannot run shows them nothing.
if(PIXLANE_SANITIZE MATCHES "thread|fuzzer")
  target_compile_definitions(pixlane_highway INTERFACE HWY_COMPILE_ONLY_SCALAR)
elseif(PIXLANE_SANITIZE AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512f LIMIT_COUNT 1)
  if(NOT has_avx512)
    target_compile_definitions(pixlane_highway INTERFACE HWY_BROKEN_TARGETS=HWY_AVX3)
  endif()
endif()
