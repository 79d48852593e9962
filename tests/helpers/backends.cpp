// The backends that tests run on, and what to do without a GPU.
#include "tests/helpers/backends.hpp"

#include <cstdlib>
#include <map>
#include <string_view>

namespace pixlane::test {
namespace {

std::vector<Setting> make_settings(Backend backend) {
  std::vector<Setting> settings;
  const auto add = [&](const std::string& name, EngineOptions options) {
    options.backend = backend;
    settings.push_back({std::string(to_string(backend)) + " " + name, Engine(options)});
  };
  add("by default", {});
  if (backend == Backend::reference) return settings;
  add("unfused", {.fusion = false});
  if (backend == Backend::cuda) {
    add("prebuilt", {.compile = Compile::never});
    return settings;
  }
  for (const std::string& target : machine().simd_targets) {
    for (const int threads : {1, 7})
      add(target + " on " + std::to_string(threads), {.threads = threads, .simd = target});
  }
  return settings;
}

}  // namespace

const Devices& machine() {
  static const Devices found = devices();
  return found;
}

void without_cuda(const std::string& reason) {
  const char* required = std::getenv("PIXLANE_REQUIRE_CUDA");
  if (required != nullptr && std::string_view(required) == "1") FAIL() << "PIXLANE_REQUIRE_CUDA is 1, but " << reason;
  GTEST_SKIP() << reason;
}

const std::vector<Setting>& settings_of(Backend backend) {
  static auto& all = *new std::map<Backend, std::vector<Setting>>;  // CUDA may be gone before static destructors run.
  if (!all.contains(backend)) all[backend] = make_settings(backend);
  return all[backend];
}

const Engine& reference_engine() { return settings_of(Backend::reference)[0].engine; }

testing::AssertionResult same(const ImageView& expected, const ImageView& actual) {
  const std::optional<std::string> difference = apps::difference(expected, actual);
  return difference ? testing::AssertionFailure() << *difference : testing::AssertionSuccess();
}

}  // namespace pixlane::test
