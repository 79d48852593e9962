# The compiler and linker options of every target in this project. None of them reaches a program that links pixlane.

# A parent project that names no kind of build still gets optimised kernels. These hold for pixlane's folders alone.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ${CMAKE_CXX_FLAGS}")
  set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS_RELEASE} ${CMAKE_CUDA_FLAGS}")
endif()

function(pixlane_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON
                                             CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)

  target_link_options(${target} PRIVATE -pthread) # Before 2.34, glibc keeps threads in a library of their own.

  # The sources take `fmt::format` from fmt/core.h, which compiles faster where fmt is older than 11.
  if(fmt_VERSION VERSION_GREATER_EQUAL 12)
    target_compile_definitions(${target} PRIVATE FMT_DEPRECATED_HEAVY_CORE)
  endif()

  # Results must not depend on what the compiler fuses. The other two let it vectorise, and change no value.
  set(host -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition -Wall -Wextra -Wshadow)
  # GCC's notes on how releases before 10 passed arguments on Arm concern nobody here.
  list(APPEND host -Wno-psabi)
  # CMake before 3.25.2 does not pass the standard to nvcc.
  set(device -std=c++20 --fmad=false --expt-relaxed-constexpr -lineinfo -Xcompiler=-ffp-contract=off)
  if(NOT PIXLANE_LINE_NUMBERS)
    list(REMOVE_ITEM device -lineinfo)
  endif()
  if(PIXLANE_WERROR)
    list(APPEND host -Werror)
    list(APPEND device -Werror=all-warnings)
  endif()
  if(PIXLANE_SANITIZE)
    list(APPEND host -fsanitize=${PIXLANE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${PIXLANE_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${host}>" "$<$<COMPILE_LANGUAGE:CUDA>:${device}>")
endfunction()

# A library that users link as pixlane::<name>. When it is shared, it exports the public API and nothing else.
function(pixlane_library target name)
  add_library(${target})
  add_library(pixlane::${name} ALIAS ${target})
  pixlane_target(${target})
  # Without a symbol to define, shared and static builds compile alike, and share a compiler cache.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} DEFINE_SYMBOL "" LINKER_LANGUAGE CXX)
  if(BUILD_SHARED_LIBS)
    set(exports ${PROJECT_BINARY_DIR}/exports.map)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/exports.map.in ${exports} @ONLY)
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
    # A wheel cannot hold the links that versions need. The name never changes, since programs in C depend on it.
    if(NOT SKBUILD)
      set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    endif()
  endif()
endfunction()

# Adds the files that match the patterns. A new file is picked up by the next build.
function(pixlane_sources target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  if(PIXLANE_SANITIZE AND NOT PIXLANE_SANITIZE MATCHES fuzzer)
    pixlane_sanitized_sources(${target} ${sources})
  else()
    target_sources(${target} PRIVATE ${sources})
  endif()
endfunction()
include(cmake/sanitized.cmake)
