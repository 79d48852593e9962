# Decides whether the CUDA backend is built. Sets PIXLANE_WITH_CUDA and, if it is true, PIXLANE_CUDA_ARCHITECTURES.

set(PIXLANE_WITH_CUDA FALSE)

macro(pixlane_without_cuda level reason)
  if(NOT PIXLANE_CUDA STREQUAL "AUTO" AND PIXLANE_CUDA)
    message(FATAL_ERROR "PIXLANE_CUDA is ON, but ${reason}")
  endif()
  message(${level} "pixlane: building CPU-only, since ${reason}")
  return()
endmacro()

if(NOT PIXLANE_CUDA)
  pixlane_without_cuda(STATUS "PIXLANE_CUDA is OFF")
endif()

# A search that fails leaves no trace, which would stop a parent project's own.
set(nvcc ${CMAKE_CUDA_COMPILER})
if(NOT nvcc)
  set(nvcc nvcc-NOTFOUND)
  find_program(nvcc NAMES $ENV{CUDACXX} nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin PATHS /usr/local/cuda
               NO_CACHE)
endif()
if(NOT nvcc)
  pixlane_without_cuda(STATUS "nvcc was not found")
endif()
execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_banner ERROR_QUIET)
if(NOT nvcc_banner MATCHES "release ([0-9]+\\.[0-9]+)" OR CMAKE_MATCH_1 VERSION_LESS 12.4)
  pixlane_without_cuda(WARNING "${nvcc} is not from CUDA 12.4 or later")
endif()

# One architecture keeps the build short: this machine's GPU or, without one, the H100's, each with its PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE found ERROR_QUIET)
  set(architecture 90)
  if(found MATCHES "^([0-9]+)\\.([0-9])" AND "${CMAKE_MATCH_1}${CMAKE_MATCH_2}" GREATER_EQUAL 75)
    set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  # A parent project's own kernels keep CMake's default.
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "The GPU architectures to build for")
  else()
    set(PIXLANE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "The GPU architectures to build pixlane for")
  endif()
endif()

set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "The CUDA compiler")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
if(NOT PIXLANE_CUDA_ARCHITECTURES)
  set(PIXLANE_CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES})
endif()
set(PIXLANE_WITH_CUDA TRUE)
message(STATUS "pixlane: building the CUDA backend for architecture ${PIXLANE_CUDA_ARCHITECTURES}")
