find_package(benchmark REQUIRED)

add_executable(pixlane-bench)
pixlane_target(pixlane-bench)
pixlane_sources(pixlane-bench *.cpp)
target_link_libraries(pixlane-bench PRIVATE pixlane_test_images benchmark::benchmark)

add_executable(pixlane-bench-auto auto/main.cpp)
pixlane_target(pixlane-bench-auto)
target_link_libraries(pixlane-bench-auto PRIVATE pixlane::pixlane fmt::fmt)

if(PIXLANE_WITH_CUDA)
  pixlane_sources(pixlane-bench cuda/*.cu cuda/bus.cpp cuda/timing.cpp cuda/stages.cpp cuda/geometry.cpp)
  target_include_directories(pixlane-bench PRIVATE ${PIXLANE_CCCL_INCLUDE})
  target_link_libraries(pixlane-bench PRIVATE CUDA::cudart_static)

  # NPP is an optional peer. Outside the toolkit, name its folder with -DCMAKE_PREFIX_PATH.
  find_path(PIXLANE_NPP_INCLUDE npp.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES targets/x86_64-linux/include)
  if(PIXLANE_NPP_INCLUDE)
    target_sources(pixlane-bench PRIVATE cuda/npp.cpp)
    target_include_directories(pixlane-bench SYSTEM PRIVATE ${PIXLANE_NPP_INCLUDE})
    foreach(library nppif nppig nppist nppicc nppim nppitc nppc)
      find_library(PIXLANE_${library} ${library} HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
      target_link_libraries(pixlane-bench PRIVATE ${PIXLANE_${library}})
    endforeach()
  else()
    message(STATUS "pixlane: NPP was not found, so the benchmarks leave it out")
  endif()
endif()
