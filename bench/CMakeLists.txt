find_package(benchmark REQUIRED)

add_executable(pixlane-bench)
pixlane_target(pixlane-bench)
pixlane_sources(pixlane-bench *.cpp)
target_link_libraries(pixlane-bench PRIVATE pixlane_test_images benchmark::benchmark)

add_executable(pixlane-bench-auto auto/main.cpp)
pixlane_target(pixlane-bench-auto)
target_link_libraries(pixlane-bench-auto PRIVATE pixlane::pixlane fmt::fmt)

add_executable(pixlane-bench-workloads workloads/main.cpp)
pixlane_target(pixlane-bench-workloads)
target_link_libraries(pixlane-bench-workloads PRIVATE pixlane_test_images)

add_executable(pixlane-bench-map map/case.cpp map/cpu.cpp map/draw.cpp map/laws.cpp map/main.cpp map/report.cpp
               map/timer.cpp)
pixlane_target(pixlane-bench-map)
# Only what is timed has to be fast, and the rest compiles much sooner this way.
target_compile_options(pixlane-bench-map PRIVATE -O0)
set_property(SOURCE map/cpu.cpp map/timer.cpp PROPERTY COMPILE_OPTIONS -O2)
target_include_directories(pixlane-bench-map SYSTEM PRIVATE ${PIXLANE_HIGHWAY_INCLUDE})
target_link_libraries(pixlane-bench-map PRIVATE pixlane::pixlane fmt::fmt TBB::tbb CLI11::CLI11
                                                ${PIXLANE_HIGHWAY_LIBRARIES})

add_executable(pixlane-bench-decode decode/main.cpp)
pixlane_target(pixlane-bench-decode)
target_link_libraries(pixlane-bench-decode PRIVATE pixlane::io fmt::fmt)

if(PIXLANE_WITH_CUDA)
  target_sources(pixlane-bench-map PRIVATE map/gpu.cpp)
  target_compile_definitions(pixlane-bench-map PRIVATE PIXLANE_BENCH_CUDA)
  target_link_libraries(pixlane-bench-map PRIVATE CUDA::cudart_static)
  target_compile_definitions(pixlane-bench-workloads PRIVATE PIXLANE_BENCH_CUDA)
  target_link_libraries(pixlane-bench-workloads PRIVATE CUDA::cudart_static)
  pixlane_sources(pixlane-bench cuda/*.cu cuda/bus.cpp cuda/timing.cpp cuda/stages.cpp cuda/geometry.cpp)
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

  # So is nvJPEG.
  find_path(PIXLANE_NVJPEG_INCLUDE nvjpeg.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(PIXLANE_NVJPEG_LIBRARY NAMES nvjpeg libnvjpeg.so.13 HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(PIXLANE_NVJPEG_INCLUDE AND PIXLANE_NVJPEG_LIBRARY)
    target_sources(pixlane-bench-decode PRIVATE decode/nvjpeg.cpp)
    target_compile_definitions(pixlane-bench-decode PRIVATE PIXLANE_BENCH_NVJPEG)
    target_include_directories(pixlane-bench-decode SYSTEM PRIVATE ${PIXLANE_NVJPEG_INCLUDE})
    target_link_libraries(pixlane-bench-decode PRIVATE ${PIXLANE_NVJPEG_LIBRARY} CUDA::cudart_static)
  endif()
endif()
