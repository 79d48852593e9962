# The tests that run under ThreadSanitizer, as a small program of their own: see scripts/test-threads.

find_package(GTest REQUIRED)
add_executable(pixlane-thread-tests EXCLUDE_FROM_ALL
               tests/frame_queue_test.cpp tests/choice_test.cpp tests/support/backends.cpp tests/support/files.cpp
               tests/support/samples.cpp apps/support/images.cpp)
pixlane_target(pixlane-thread-tests)
target_link_libraries(pixlane-thread-tests PRIVATE pixlane::pixlane fmt::fmt GTest::gmock GTest::gtest_main)
