find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)

add_library(pixlane_io)
add_library(pixlane::io ALIAS pixlane_io)
pixlane_target(pixlane_io)
pixlane_sources(pixlane_io *.cpp)
target_link_libraries(pixlane_io PUBLIC pixlane PRIVATE fmt::fmt PNG::PNG JPEG::JPEG TIFF::TIFF)

# Not every distribution ships libwebp's CMake files, so this finds it by name.
find_path(PIXLANE_WEBP_INCLUDE webp/demux.h REQUIRED)
target_include_directories(pixlane_io SYSTEM PRIVATE ${PIXLANE_WEBP_INCLUDE})
foreach(library webpdemux webpmux webp)
  find_library(PIXLANE_${library}_LIBRARY ${library} REQUIRED)
  target_link_libraries(pixlane_io PRIVATE ${PIXLANE_${library}_LIBRARY})
endforeach()
