pixlane_library(pixlane_io io)
pixlane_sources(pixlane_io *.cpp codecs/*.cpp convert/*.cpp)
target_include_directories(pixlane_io SYSTEM PRIVATE ${PIXLANE_WEBP_INCLUDE})
target_link_libraries(pixlane_io PUBLIC pixlane PRIVATE pixlane::support fmt::fmt PNG::PNG JPEG::JPEG TIFF::TIFF
                                                        ${PIXLANE_WEBP_LIBRARIES}
                                                        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
