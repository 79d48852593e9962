// Each thread's flag for stopping long calls.
#include "pixlane/stop.hpp"

#include <utility>

namespace pixlane {
namespace {

thread_local const std::atomic<bool>* current_flag = nullptr;

}  // namespace

StopScope::StopScope(const std::atomic<bool>* flag) noexcept : outer_(std::exchange(current_flag, flag)) {}

StopScope::~StopScope() { current_flag = outer_; }

const std::atomic<bool>* StopScope::flag() noexcept { return current_flag; }

}  // namespace pixlane
