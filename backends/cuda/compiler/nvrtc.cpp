// NVRTC, loaded at run time so that pixlane works without it.
#include "backends/cuda/compiler/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <vector>

#include "backends/cuda/device/device.hpp"
#include "backends/cuda/device/driver.hpp"
#include "support/printable.hpp"

#define PIXLANE_NVRTC(function) reinterpret_cast<decltype(&(function))>(dlsym(library_, #function))

namespace pixlane::gpu {
namespace {

// A driver runs what NVRTC of its own major version or an earlier one makes. The newest comes first.
std::vector<int> major_versions() {
  constexpr int newest_known = 13;
  const int newest = driver_version() >= oldest_cuda ? driver_version() / 1000 : newest_known;
  std::vector<int> majors;
  for (int major = newest; major >= oldest_cuda / 1000; --major) majors.push_back(major);
  return majors;
}

std::vector<std::string> places_of(int major) {
  const std::string name = fmt::format("libnvrtc.so.{}", major);
  return {
#ifdef PIXLANE_IN_WHEEL
      // Where NVIDIA's wheels lie, seen from pixlane's. Beside any other program, that folder could be anyone's.
      fmt::format("$ORIGIN/../../nvidia/{}/lib/{}", major == 12 ? "cuda_nvrtc" : fmt::format("cu{}", major), name),
#endif
      name, PIXLANE_TOOLKIT_LIBRARIES "/" + name, "/usr/local/cuda/lib64/" + name};
}

}  // namespace

const Nvrtc& Nvrtc::instance() {
  static const Nvrtc* const nvrtc = new Nvrtc;  // Never destroyed: a background compile may outlive static objects.
  return *nvrtc;
}

bool Nvrtc::is_off() {
  const char* chosen = std::getenv("PIXLANE_NVRTC");
  return chosen != nullptr && std::string_view(chosen) == "off";
}

Nvrtc::Nvrtc() {
  if (is_off()) {
    problem_ = "PIXLANE_NVRTC is off";
    return;
  }
  const char* chosen = std::getenv("PIXLANE_NVRTC");
  std::vector<std::string> names;
  if (chosen != nullptr && *chosen != '\0') {
    if (load(chosen)) return;
    names = {core::printable(chosen)};
  } else {
    for (const int major : major_versions()) {
      if (std::ranges::any_of(places_of(major), [&](const std::string& place) { return load(place); })) return;
      names.push_back(fmt::format("libnvrtc.so.{}", major));
    }
  }
  if (problem_.empty())
    problem_ = fmt::format("NVRTC ({}) could not be loaded; set PIXLANE_NVRTC to its path", fmt::join(names, " or "));
}

bool Nvrtc::load(const std::string& place) {
  library_ = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library_ == nullptr || PIXLANE_NVRTC(nvrtcGetSupportedArchs) == nullptr) return false;
  int major = 0;
  int minor = 0;
  PIXLANE_NVRTC(nvrtcVersion)(&major, &minor);
  version_ = 1000 * major + 10 * minor;
  if (version_ < oldest_cuda || (driver_version() != 0 && major > driver_version() / 1000)) {
    problem_ =
        fmt::format("NVRTC ({}) is of CUDA {}, and must be of {} or later, in a major version that the driver runs",
                    core::printable(place), version_text(version_), version_text(oldest_cuda));
    // Or else it would answer to its name in every later place.
    dlclose(library_);
    return false;
  }
  problem_.clear();
  int count = 0;
  PIXLANE_NVRTC(nvrtcGetNumSupportedArchs)(&count);
  capabilities_.resize(count);
  PIXLANE_NVRTC(nvrtcGetSupportedArchs)(capabilities_.data());
  load_builtins();
  return true;
}

// For a GPU that is newer than itself it makes PTX, which that GPU's driver compiles.
bool Nvrtc::makes_ptx(int compute_capability) const {
  return (imitates_turing() && compute_capability == turing.compute_capability) ||
         std::ranges::count(capabilities_, compute_capability) == 0;
}

std::vector<std::string> Nvrtc::options_for(int compute_capability) const {
  int target = turing.compute_capability;
  for (const int known : capabilities_) {
    if (known <= compute_capability) target = std::max(target, known);
  }
  std::vector<std::string> options{
      fmt::format("--gpu-architecture={}_{}", makes_ptx(compute_capability) ? "compute" : "sm", target), "--std=c++20",
      "--fmad=false", "--device-as-default-execution-space"};
  // From 12.9 on NVRTC has a cache of its own. A hit in it would skip the set-up that the first compile of a process is
  // there to do, and the kernels are kept on disk anyway.
  if (version_ >= 12090) options.emplace_back("--no-cache");
  return options;
}

// NVRTC asks for this library by its bare name, which fails outside the library path, as in a Python environment.
// One that is already loaded answers to that name.
void Nvrtc::load_builtins() const {
  Dl_info own{};
  if (dladdr(dlsym(library_, "nvrtcVersion"), &own) == 0) return;
  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::canonical(own.dli_fname, unknown).parent_path();
  dlopen((folder / ("libnvrtc-builtins.so." + version_text(version_))).c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string Nvrtc::identity(int compute_capability) const {
  std::string text = "NVRTC " + version_text(version_);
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
  if (status != NVRTC_SUCCESS) return {.code = {}, .log = PIXLANE_NVRTC(nvrtcGetErrorString)(status)};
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
    result.code = makes_ptx(compute_capability) ? fetch(PIXLANE_NVRTC(nvrtcGetPTXSize), PIXLANE_NVRTC(nvrtcGetPTX))
                                                : fetch(PIXLANE_NVRTC(nvrtcGetCUBINSize), PIXLANE_NVRTC(nvrtcGetCUBIN));
  } else {
    result.log = fmt::format("{}: {}", PIXLANE_NVRTC(nvrtcGetErrorString)(status),
                             fetch(PIXLANE_NVRTC(nvrtcGetProgramLogSize), PIXLANE_NVRTC(nvrtcGetProgramLog)).c_str());
    result.rejected = status == NVRTC_ERROR_COMPILATION;
  }
  PIXLANE_NVRTC(nvrtcDestroyProgram)(&program);
  return result;
}

}  // namespace pixlane::gpu
