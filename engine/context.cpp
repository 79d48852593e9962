// What all the plans of one engine share.
#include "engine/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "backends/cpu/executor/backend.hpp"
#include "backends/reference/backend.hpp"
#include "engine/backends.hpp"
#include "pixlane/error.hpp"
#include "support/forks.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane::engine {
namespace {

// Less would not hold the weights and one small band.
constexpr std::size_t least_gpu_memory = std::size_t{1} << 20;
// Another program may give its GPU memory back; until then, each try costs a failure.
constexpr std::chrono::seconds rest_after_failure{10};
constexpr std::size_t most_notices = 16;

EngineOptions checked(EngineOptions options) {
  if (options.threads < 0)
    throw Error(fmt::format("threads is {}; give 0 for all, or a number from 1", options.threads));
  if (!core::is_named(options.backend, backend_names()) || !core::is_named(options.variant, variant_names()))
    throw Error("the engine's options hold a value that is no backend or variant");
  if (options.gpu_memory != 0 && options.gpu_memory < least_gpu_memory) {
    throw Error(fmt::format("gpu_memory is {} bytes; give at least {}, or 0 for all that is free", options.gpu_memory,
                            least_gpu_memory));
  }
  return options;
}

std::string from_other_hardware(const std::string& path, const Machine& machine) {
  return fmt::format("the profile '{}' is from other hardware ({})", core::printable(path), machine.name());
}

}  // namespace

Machine this_processor() {
  Devices found;
  cpu::describe(found);
  return {found.cpu_name, found.threads, found.simd_targets[0]};
}

Context::Context(EngineOptions options, const core::GpuDriver& driver)
    : options_(checked(std::move(options))),
      driver_(driver),
      workers_(std::make_shared<core::Workers>(options_.threads)),
      cpu_(cpu::make_executor(options_, workers_)),
      reference_(reference::make_executor()) {
  if (options_.profile) {
    profiled_.emplace(*options_.profile);
    calibrated_ = true;
  } else if (options_.backend != Backend::reference) {
    load_profile();
  }
  if (options_.backend == Backend::cuda || options_.backend == Backend::hybrid) gpu();
}

void Context::load_profile() {
  const std::string path = Profile::user_path();
  if (std::error_code error; !std::filesystem::exists(path, error)) return;
  try {
    const Profile profile = Profile::load(path);
    Machine expected = this_processor();
    expected.gpu = profile.machine.gpu;  // That can be checked only once CUDA has started.
    expected.gpu_memory = profile.machine.gpu_memory;
    if (profile.machine != expected) throw Error(from_other_hardware(path, profile.machine));
    profiled_.emplace(profile);
    user_machine_ = profile.machine;
    calibrated_ = true;
  } catch (const Error& error) {
    ignore_profile(error.what());
  }
}

void Context::check_profile(const core::GpuInfo& gpu) {
  if (!user_machine_ || !gpu.problem.empty() || gpu.name == user_machine_->gpu || !calibrated_.exchange(false)) return;
  ignore_profile(from_other_hardware(Profile::user_path(), *user_machine_));
}

void Context::ignore_profile(const std::string& reason) {
  if (options_.backend == Backend::cpu || options_.backend == Backend::cuda) return;  // Their runs do not depend on it.
  notify(fmt::format("{}; it is ignored, and `pixlane calibrate` makes a new one", reason));
}

core::Accelerator& Context::gpu() {
  if (has_gpu_ && !driver_.inherited()) return *gpu_;
  const core::GpuInfo info = driver_.probe(options_.device);
  if (!info.problem.empty()) throw BackendError("CUDA is unavailable: " + info.problem);
  check_profile(info);
  const std::scoped_lock lock(starting_);
  EngineOptions options = options_;
  options.notify = [this](std::string_view notice) { notify_once(notice); };
  if (!gpu_) gpu_ = own(driver_.start(options, workers_));
  has_gpu_ = true;
  return *gpu_;
}

bool Context::try_gpu() {
  if (has_gpu_) return true;
  gpu_is_missing_ = !driver_.probe(options_.device).problem.empty();
  if (gpu_is_missing_) return false;
  try {
    gpu();
  } catch (const BackendError& error) {
    note_failure(error);
  }
  return has_gpu_;
}

bool Context::gpu_may_help() const {
  const Clock::time_point rested = gpu_rests_until_;
  return !gpu_is_missing_ && !driver_.inherited() && (rested == Clock::time_point() || Clock::now() > rested);
}

void Context::note_failure(const std::exception& error) {
  gpu_rests_until_ = Clock::now() + rest_after_failure;
  notify(fmt::format("{}; the CPU does the work instead", error.what()));
}

std::unique_lock<std::mutex> Context::take_turn() {
  for (std::mutex& turn : turns_) {
    if (std::unique_lock lock(turn, std::try_to_lock); lock) return lock;
  }
  return std::unique_lock(turns_[waiters_++ % turns_.size()]);
}

double Context::calls_ahead(std::size_t images) {
  const std::size_t before = images_.fetch_add(images, std::memory_order_relaxed);
  const std::size_t left = options_.expected_images - std::min(before, options_.expected_images);
  return std::max(1.0, static_cast<double>(left) / static_cast<double>(std::max<std::size_t>(images, 1)));
}

bool Context::regret(double share) {
  if (regret_.fetch_add(share) + share < 1) return false;
  regret_ = 0;
  return true;
}

void Context::notify_once(std::string_view notice) { notify(std::string(notice), false); }

void Context::notify(const std::string& notice, bool again) {
  {
    const auto lock = core::fork_safe_lock();
    if (!again && std::ranges::count(notices_, notice) != 0) return;
    if (notices_.size() == most_notices) notices_.pop_front();
    notices_.push_back(notice);
  }
  if (options_.notify) options_.notify(notice);
}

std::vector<std::string> Context::notices() const {
  const auto lock = core::fork_safe_lock();
  return {notices_.begin(), notices_.end()};
}

}  // namespace pixlane::engine
