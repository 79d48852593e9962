# Parts of the test suite as programs of their own, which need no codec: for builds that are slow to make or to run.

find_package(GTest REQUIRED)
function(pixlane_small_suite name)
  add_executable(${name} EXCLUDE_FROM_ALL)
  pixlane_target(${name})
  pixlane_sources(${name} ${ARGN} tests/helpers/samples.cpp apps/cli/measure/images.cpp)
  target_link_libraries(${name} PRIVATE pixlane::pixlane fmt::fmt GTest::gmock GTest::gtest_main)
endfunction()

pixlane_small_suite(pixlane-thread-tests tests/engine/frame_queue_test.cpp tests/engine/cost/choice_test.cpp tests/helpers/backends.cpp
                    tests/helpers/files.cpp)
set(validation tests/helpers/backends.cpp tests/helpers/graphs.cpp tests/helpers/validation.cpp)
pixlane_small_suite(pixlane-cross-tests tests/backends/cross_validation_test.cpp
                    tests/backends/cpu_methods_test.cpp tests/backends/cpu_shortcuts_test.cpp
                    tests/backends/cpu_shrinks_test.cpp tests/backends/formula_validation_test.cpp
                    tests/helpers/batches.cpp ${validation})
pixlane_small_suite(pixlane-digests tests/digests/main.cpp tests/release/cases.cpp ${validation})
