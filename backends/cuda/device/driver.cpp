// Finding the driver's functions.
#include "backends/cuda/device/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace pixlane::gpu {
namespace {

template <class Function>
Function* exported(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace

int driver_version() {
  int version = 0;
  if (auto* ask = exported<decltype(cuDriverGetVersion)>("cuDriverGetVersion")) ask(&version);
  return version;
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

void* driver_function(const char* name) {
  constexpr int declared_by = 12000;
  if (auto* start = exported<decltype(cuInit)>("cuInit")) start(0);
  void* function = nullptr;
  if (auto* find = exported<decltype(cuGetProcAddress)>("cuGetProcAddress_v2"))
    find(name, &function, declared_by, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  return function;
}

}  // namespace pixlane::gpu
