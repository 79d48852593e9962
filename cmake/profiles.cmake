# Builds the shipped profiles into the library, as `Profile::h100` and `Profile::h200`.

set(shipped "#include \"pixlane/profile.hpp\"\n")
foreach(name h100 h200)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/${name}.json)
  file(READ ${PROJECT_SOURCE_DIR}/profiles/${name}.json profile)
  string(APPEND shipped "\npixlane::Profile pixlane::Profile::${name}() { return parse(R\"json(${profile})json\"); }\n")
endforeach()
file(CONFIGURE OUTPUT shipped_profiles.cpp @ONLY CONTENT "@shipped@")
target_sources(pixlane PRIVATE ${PROJECT_BINARY_DIR}/shipped_profiles.cpp)
