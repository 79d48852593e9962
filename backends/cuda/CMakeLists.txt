# The CUDA backend. It links the static CUDA runtime and never the driver, so programs start without one.

# NVRTC compiles the fused kernels from these headers, which the library carries as text.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/api/ops/*.hpp kernels/*)
list(APPEND embedded api/include/pixlane/export.hpp api/include/pixlane/window.hpp)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=embedded_headers.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

add_library(pixlane_cuda OBJECT ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
pixlane_target(pixlane_cuda)
set_target_properties(pixlane_cuda PROPERTIES CUDA_ARCHITECTURES "${PIXLANE_CUDA_ARCHITECTURES}")
pixlane_sources(pixlane_cuda *.cpp batch/*.cpp compiler/*.cpp device/*.cpp device/*.cu fused/*.cpp jpeg/*.cpp
                jpeg/*.cu launch/*.cpp prebuilt/*.cpp prebuilt/*.cu prebuilt/objects/*.cu
                prebuilt/windows/*.cpp prebuilt/windows/*.cu streams/*.cpp)
target_include_directories(pixlane_cuda PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
target_link_libraries(pixlane_cuda PRIVATE fmt::fmt CUDA::cudart_static)
set(PIXLANE_NVRTC_FOLDER "" CACHE PATH "Where to seek NVRTC at run time, in place of this toolkit's folder")
if(NOT PIXLANE_NVRTC_FOLDER)
  set(PIXLANE_NVRTC_FOLDER ${CUDAToolkit_LIBRARY_DIR})
endif()
set_property(SOURCE compiler/nvrtc.cpp APPEND PROPERTY COMPILE_DEFINITIONS
             PIXLANE_TOOLKIT_LIBRARIES="${PIXLANE_NVRTC_FOLDER}" $<$<BOOL:${SKBUILD}>:PIXLANE_IN_WHEEL>)
string(REPLACE ";" " " architectures "${PIXLANE_CUDA_ARCHITECTURES}")
set_property(SOURCE device/architectures.cu APPEND PROPERTY COMPILE_DEFINITIONS
             PIXLANE_ARCHITECTURES="${architectures}")

target_sources(pixlane PRIVATE $<TARGET_OBJECTS:pixlane_cuda>)
target_link_libraries(pixlane PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static> ${CMAKE_DL_LIBS})
