# Highway, as the target pixlane_highway. Not every distribution ships its CMake files, so this finds it by name.

find_path(PIXLANE_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_library(PIXLANE_HIGHWAY_LIBRARY hwy REQUIRED)
add_library(pixlane_highway UNKNOWN IMPORTED)
set_target_properties(pixlane_highway PROPERTIES
  IMPORTED_LOCATION ${PIXLANE_HIGHWAY_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${PIXLANE_HIGHWAY_INCLUDE})
