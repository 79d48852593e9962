# Programs as a user would write them: they see only the public headers. The tests run them. The main job, which also
# times itself, is built with the command line.

add_custom_target(pixlane-examples)
function(pixlane_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE pixlane::pixlane)
  if(PIXLANE_SANITIZE)
    target_link_options(${name} PRIVATE -fsanitize=${PIXLANE_SANITIZE})
  endif()
  add_dependencies(pixlane-examples ${name})
endfunction()

pixlane_example(pixlane-fall-back fall_back.cpp)
pixlane_example(pixlane-video-background video_background.cpp)
pixlane_example(pixlane-video-loop video_loop.cpp)
if(PIXLANE_WITH_CUDA)
  pixlane_example(pixlane-between-kernels between_kernels.cu)
  # CMake before 3.25.2 does not pass the standard to nvcc.
  target_compile_options(pixlane-between-kernels PRIVATE -std=c++20 $<$<BOOL:${PIXLANE_WERROR}>:-Werror=all-warnings>)
endif()
