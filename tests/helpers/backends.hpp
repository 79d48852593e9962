// The backends that tests run on, and what to do without a GPU.
#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "apps/cli/measure/images.hpp"
#include "pixlane/pixlane.hpp"

namespace pixlane {

// NOLINTNEXTLINE(readability-identifier-naming)
inline void PrintTo(Backend backend, std::ostream* out) { *out << to_string(backend); }

namespace test {

const Devices& machine();

/// Skips the test with the reason or, under `PIXLANE_REQUIRE_CUDA=1`, fails it.
void without_cuda(const std::string& reason);

#define PIXLANE_NEED(problem) \
  if (const std::string& why = (problem); !why.empty()) return ::pixlane::test::without_cuda(why)
#define PIXLANE_NEED_GPU() PIXLANE_NEED(::pixlane::test::machine().cuda_problem)
#define PIXLANE_NEED_NVRTC() PIXLANE_NEED(::pixlane::test::machine().nvrtc_problem)

/// One way of running a backend.
struct Setting {
  std::string name;
  Engine engine;
};

/// For the CPU: each SIMD target, several thread counts, and unfused. For CUDA: fused, unfused and prebuilt.
const std::vector<Setting>& settings_of(Backend backend);

const Engine& reference_engine();

/// A test that runs once for each backend.
class OnEachBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::cuda) {
      PIXLANE_NEED_GPU();
    }
  }
  [[nodiscard]] static const Engine& engine() { return settings_of(GetParam())[0].engine; }
};

#define PIXLANE_ON_EACH_BACKEND(suite)                                                                  \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values(Backend::reference, Backend::cpu, Backend::cuda), \
                           testing::PrintToStringParamName())

testing::AssertionResult same(const ImageView& expected, const ImageView& actual);

/// The message of the `Expected` that `action` throws, or words that say it threw none.
template <class Expected, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace test
}  // namespace pixlane
