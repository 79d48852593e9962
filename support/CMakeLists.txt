# What knows nothing of images. A static pixlane holds it. A shared one exports only its API, so there it is a library of
# its own, without headers, which leaves one copy of its code and its state in a process.

if(BUILD_SHARED_LIBS)
  pixlane_library(pixlane_support support)
  set_target_properties(pixlane_support PROPERTIES CXX_VISIBILITY_PRESET default)
  target_link_libraries(pixlane_support PRIVATE fmt::fmt Threads::Threads)
  target_link_libraries(pixlane PRIVATE pixlane_support)
  set(holder pixlane_support)
else()
  add_library(pixlane_support_objects OBJECT)
  pixlane_target(pixlane_support_objects)
  target_link_libraries(pixlane_support_objects PRIVATE fmt::fmt)
  target_sources(pixlane PRIVATE $<TARGET_OBJECTS:pixlane_support_objects>)
  add_library(pixlane::support ALIAS pixlane)
  set(holder pixlane_support_objects)
endif()
pixlane_sources(${holder} *.cpp files/*.cpp)
target_include_directories(${holder} PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
