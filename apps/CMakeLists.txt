# Generating and comparing images, for the programs here, the tests and the benchmarks.
add_library(pixlane_test_images STATIC)
pixlane_target(pixlane_test_images)
pixlane_sources(pixlane_test_images cli/measure/images.cpp)
target_link_libraries(pixlane_test_images PUBLIC pixlane::io pixlane::support fmt::fmt)

add_executable(pixlane_cli)
pixlane_target(pixlane_cli)
file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp cli/*/*.cpp)
list(FILTER commands EXCLUDE REGEX "/images\\.cpp$")
pixlane_sources(pixlane_cli ${commands})
set_target_properties(pixlane_cli PROPERTIES OUTPUT_NAME pixlane)
target_link_libraries(pixlane_cli PRIVATE pixlane_test_images CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(pixlane-main-job examples/main_job.cpp)
pixlane_target(pixlane-main-job)
target_link_libraries(pixlane-main-job PRIVATE pixlane_test_images)
