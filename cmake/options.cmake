# The compiler options of every target in this project. None of them reaches a program that links pixlane.

function(pixlane_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)

  # Results must not depend on what the compiler fuses. The other two let it vectorise, and change no value.
  set(host -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition -Wall -Wextra -Wshadow)
  # CMake before 3.25.2 does not pass the standard to nvcc.
  set(device -std=c++20 --fmad=false --expt-relaxed-constexpr -lineinfo -Xcompiler=-ffp-contract=off)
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

# Adds the files that match the patterns. A new file is picked up by the next build.
function(pixlane_sources target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
endfunction()
