// Keeps threads out of CUDA and NVRTC while those shut down.
#include "backends/cuda/device/process_end.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>

#include "backends/cuda/compiler/compiler.hpp"
#include "backends/cuda/device/device.hpp"

namespace pixlane::gpu {
namespace {

core::Visitors users;
std::atomic<bool> has_handler{false};
std::atomic<bool> compiles_ptx{false};
std::atomic<bool> main_has_ended{false};
std::atomic<bool> cuda_is_ending{false};

// glibc has `gettid` only from 2.30 on.
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

// Whether our handler runs before all of CUDA's. The driver's compiler registers its clean-up whenever it is first
// used.
bool handler_comes_first() { return has_handler && !compiles_ptx; }

// The wait has a bound, since this thread may be one of the users.
template <class Test>
void wait_for_users_while(const Test& matters) {
  users.wait_while([&] { return matters() && !is_inherited(); }, std::chrono::seconds(10));
}

// CUDA registers its clean-up while it starts, and NVRTC during any compile, so no handler of ours is sure to run
// first. But a thread's own objects are destroyed before all handlers, and it is nearly always the main thread that
// ends a program.
struct MainThreadWatch {
  ~MainThreadWatch() {
    if (!is_main_thread()) return;
    main_has_ended = true;
    wait_for_users_while([] { return !handler_comes_first(); });
    stop_compiling();
  }
};

[[gnu::constructor]] void watch_loading_thread() { [[maybe_unused]] thread_local const MainThreadWatch watch; }

}  // namespace

// Until its handler has run, a CUDA that has started still serves the program's own handlers and destructors.
bool is_exiting() { return cuda_is_ending || (main_has_ended && !handler_comes_first() && !is_main_thread()); }

CudaUse::CudaUse() noexcept : Visit(users) {}

void expect_ptx() { compiles_ptx = true; }

void guard_exit() {
  std::atexit([] {
    cuda_is_ending = true;
    wait_for_users_while([] { return true; });
  });
  has_handler = true;
}

}  // namespace pixlane::gpu
