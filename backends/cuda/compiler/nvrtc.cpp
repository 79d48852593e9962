// NVRTC, loaded at run time so that pixlane works without it.
#include "backends/cuda/compiler/nvrtc.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <vector>

#include "support/printable.hpp"

#define PIXLANE_NVRTC(function) reinterpret_cast<decltype(&(function))>(dlsym(library_, #function))

namespace pixlane::gpu {
namespace {

std::vector<std::string> options_for(int compute_capability) {
  // With a driver present NVRTC has a cache of its own. A hit in it would skip the set-up that the first compile of a
  // process is there to do, and the kernels are kept on disk anyway.
  return {fmt::format("--gpu-architecture=sm_{}", compute_capability), "--std=c++20", "--fmad=false",
          "--device-as-default-execution-space", "--no-cache"};
}

}  // namespace

const Nvrtc& Nvrtc::instance() {
  static const Nvrtc* const nvrtc = new Nvrtc;  // Never destroyed: a background compile may outlive static objects.
  return *nvrtc;
}

Nvrtc::Nvrtc() {
  const std::string name = fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000);
  std::vector<std::string> places{name, PIXLANE_TOOLKIT_LIBRARIES "/" + name, "/usr/local/cuda/lib64/" + name};
#ifdef PIXLANE_IN_WHEEL
  // Where NVIDIA's wheel lies, seen from pixlane's. Beside any other program, that folder could be anyone's.
  places.insert(places.begin(), "$ORIGIN/../../nvidia/cu13/lib/" + name);
#endif

  if (const char* chosen = std::getenv("PIXLANE_NVRTC"); chosen != nullptr && *chosen != '\0') {
    if (std::string_view(chosen) == "off") {
      problem_ = "PIXLANE_NVRTC is off";
      off_ = true;
      return;
    }
    places = {chosen};
  }
  for (const std::string& place : places) {
    library_ = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ != nullptr && PIXLANE_NVRTC(nvrtcGetCUBIN) != nullptr) {
      load_builtins();
      return;
    }
  }
  problem_ = fmt::format("NVRTC ({}) could not be loaded; set PIXLANE_NVRTC to its path",
                         places.size() == 1 ? core::printable(places[0]) : name);
}

std::string Nvrtc::version() const {
  int major = 0;
  int minor = 0;
  PIXLANE_NVRTC(nvrtcVersion)(&major, &minor);
  return fmt::format("{}.{}", major, minor);
}

// NVRTC asks for this library by its bare name, which fails outside the library path, as in a Python environment.
// One that is already loaded answers to that name.
void Nvrtc::load_builtins() const {
  Dl_info own{};
  if (dladdr(dlsym(library_, "nvrtcVersion"), &own) == 0) return;
  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::canonical(own.dli_fname, unknown).parent_path();
  dlopen((folder / ("libnvrtc-builtins.so." + version())).c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string Nvrtc::identity(int compute_capability) const {
  std::string text = "NVRTC " + version();
  for (const std::string& option : options_for(compute_capability)) text += " " + option;
  return text;
}

Nvrtc::Result Nvrtc::compile(const std::string& source, int compute_capability) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const std::vector<std::string> options = options_for(compute_capability);
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  nvrtcResult status = PIXLANE_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "fused.cu",
                                                         static_cast<int>(names.size()), texts.data(), names.data());
  if (status != NVRTC_SUCCESS) return {.cubin = {}, .log = PIXLANE_NVRTC(nvrtcGetErrorString)(status)};
  status = PIXLANE_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(arguments.size()), arguments.data());
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  Result result;
  if (status == NVRTC_SUCCESS) {
    result.cubin = fetch(PIXLANE_NVRTC(nvrtcGetCUBINSize), PIXLANE_NVRTC(nvrtcGetCUBIN));
  } else {
    result.log = fmt::format("{}: {}", PIXLANE_NVRTC(nvrtcGetErrorString)(status),
                             fetch(PIXLANE_NVRTC(nvrtcGetProgramLogSize), PIXLANE_NVRTC(nvrtcGetProgramLog)).c_str());
    result.rejected = status == NVRTC_ERROR_COMPILATION;
  }
  PIXLANE_NVRTC(nvrtcDestroyProgram)(&program);
  return result;
}

}  // namespace pixlane::gpu
