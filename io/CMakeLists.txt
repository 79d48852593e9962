find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)

add_library(pixlane_io)
add_library(pixlane::io ALIAS pixlane_io)
pixlane_target(pixlane_io)
pixlane_sources(pixlane_io *.cpp)
target_link_libraries(pixlane_io PUBLIC pixlane PRIVATE fmt::fmt PNG::PNG JPEG::JPEG)
