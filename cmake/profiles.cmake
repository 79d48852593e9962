# Builds the shipped profile into the library, as `Profile::h100`.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/h100.json)
file(READ ${PROJECT_SOURCE_DIR}/profiles/h100.json profile)
file(CONFIGURE OUTPUT shipped_profiles.cpp @ONLY CONTENT [[
#include "pixlane/profile.hpp"

pixlane::Profile pixlane::Profile::h100() { return parse(R"json(@profile@)json"); }
]])
target_sources(pixlane PRIVATE ${PROJECT_BINARY_DIR}/shipped_profiles.cpp)
