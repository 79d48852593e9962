# Parts of the test suite as programs of their own, which need no codec: for builds that are slow to make or to run.

find_package(GTest REQUIRED)
function(pixlane_small_suite name)
  add_executable(${name} EXCLUDE_FROM_ALL)
  pixlane_target(${name})
  pixlane_sources(${name} ${ARGN} tests/support/samples.cpp apps/cli/measure/images.cpp)
  target_link_libraries(${name} PRIVATE pixlane::pixlane fmt::fmt GTest::gmock GTest::gtest_main)
endfunction()

pixlane_small_suite(pixlane-thread-tests tests/frame_queue_test.cpp tests/choice_test.cpp tests/support/backends.cpp
                    tests/support/files.cpp)
set(validation tests/support/backends.cpp tests/support/graphs.cpp tests/support/validation.cpp)
pixlane_small_suite(pixlane-cross-tests tests/cross_validation_test.cpp ${validation})
pixlane_small_suite(pixlane-digests tests/digests/main.cpp tests/release/cases.cpp ${validation})
