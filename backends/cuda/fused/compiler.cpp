// Compiles each generated kernel once, in the caller's thread or in the background.
#include "backends/cuda/fused/compiler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <thread>
#include <tuple>

#include "backends/cuda/fused/disk_cache.hpp"
#include "backends/cuda/runtime.hpp"

namespace pixlane::gpu {
namespace {

// The process's kernels, and the thread that compiles some of them. It is never destroyed, so that no order of static
// destructors can take it from under that thread.
class Registry {
 public:
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::shared_ptr<Compilation> find(const std::string& source, int compute_capability) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Compilation>& entry = known_[{source, compute_capability}];
    if (!entry) entry = std::make_shared<Compilation>(source, compute_capability);
    return entry;
  }

  void queue(std::shared_ptr<Compilation> compilation, int compute_capability) {
    // NVRTC registers its own clean-up during its first compile. Handlers run in reverse, so ours has to come later.
    std::call_once(exit_handler_, [&] {
      std::ignore =
          Nvrtc::instance().compile("__global__ void first(float* x) { x[threadIdx.x] *= 2; }", compute_capability);
      owner_ = getpid();
      std::atexit([] { instance().stop(); });
    });
    const std::scoped_lock lock(mutex_);
    if (stopping_) return;
    waiting_.push_back(std::move(compilation));
    if (running_) return;
    if (thread_.joinable()) thread_.join();
    thread_ = std::thread([this] { work(); });
    running_ = true;
  }

  // Waits for the kernel in hand, and drops the rest. A forked child has no such thread to wait for.
  void stop() {
    if (getpid() != owner_) return;
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    if (thread_.joinable()) thread_.join();
  }

 private:
  void work() {
    while (const std::shared_ptr<Compilation> compilation = next()) {
      try {
        compilation->finish();
      } catch (const std::exception& error) {
        compilation->fail(error.what());
      }
    }
  }

  std::shared_ptr<Compilation> next() {
    const std::scoped_lock lock(mutex_);
    running_ = !waiting_.empty() && !stopping_;
    if (!running_) return nullptr;
    std::shared_ptr<Compilation> first = std::move(waiting_.front());
    waiting_.pop_front();
    return first;
  }

  std::mutex mutex_;
  std::map<std::pair<std::string, int>, std::shared_ptr<Compilation>> known_;
  std::deque<std::shared_ptr<Compilation>> waiting_;
  std::once_flag exit_handler_;
  std::thread thread_;
  std::atomic<pid_t> owner_ = 0;
  bool running_ = false;
  bool stopping_ = false;
};

// NVRTC may register more clean-up during any later compile, and that would run before the registry's handler. But a
// thread's own objects are destroyed before all handlers, and it is nearly always the main thread that ends a program.
struct MainThreadWatch {
  ~MainThreadWatch() {
    if (gettid() == getpid()) Registry::instance().stop();
  }
};

[[gnu::constructor]] void watch_loading_thread() { [[maybe_unused]] thread_local const MainThreadWatch watch; }

std::uint64_t checksum_of_headers() {
  static const std::uint64_t sum = [] {
    std::string all;
    for (const Header& header : embedded_headers()) all += header.text;
    return checksum(all);
  }();
  return sum;
}

std::shared_ptr<Compilation> failed(std::string problem) {
  auto compilation = std::make_shared<Compilation>("", 0);
  compilation->fail(std::move(problem));
  return compilation;
}

}  // namespace

std::string Compilation::key() const {
  return fmt::format("{}\nheaders {:016x}\n{}", Nvrtc::instance().identity(compute_capability_), checksum_of_headers(),
                     source_);
}

void Compilation::complete(Nvrtc::Result result) {
  result_ = std::move(result);
  done_.store(true, std::memory_order_release);
}

bool Compilation::try_cache() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || done()) return done();
  if (std::optional<std::string> cubin = DiskCache::of_user().find(key()))
    complete({.cubin = std::move(*cubin), .log = {}});
  return done();
}

void Compilation::finish() {
  if (try_cache()) return;
  const std::scoped_lock lock(mutex_);
  if (done()) return;
  const Range range("compile");
  Nvrtc::Result result = Nvrtc::instance().compile(source_, compute_capability_);
  if (result.cubin.empty()) {
    result.log = fmt::format("NVRTC could not compile a kernel: {}{}", result.log, result.rejected ? source_ : "");
  } else {
    DiskCache::of_user().keep(key(), result.cubin);
  }
  complete(std::move(result));
}

void Compilation::fail(std::string problem) {
  const std::scoped_lock lock(mutex_);
  if (!done()) complete({.cubin = {}, .log = std::move(problem)});
}

cudaKernel_t Compilation::load() {
  const std::scoped_lock lock(mutex_);
  if (kernel_ == nullptr) {
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, result_.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "loading a compiled kernel");
    check(cudaLibraryGetKernel(&kernel_, library, "pixlane_fused"), "finding a compiled kernel");
  }
  return kernel_;
}

std::shared_ptr<Compilation> compile(const std::string& source, int compute_capability, Urgency urgency) {
  if (!compiler_problem().empty()) return failed(compiler_problem());
  std::shared_ptr<Compilation> compilation = Registry::instance().find(source, compute_capability);
  if (compilation->try_cache()) return compilation;
  if (urgency == Urgency::only_if_cached) return failed("the kernel is not in the cache");
  if (urgency == Urgency::now) {
    compilation->finish();
  } else {
    Registry::instance().queue(compilation, compute_capability);
  }
  return compilation;
}

std::string compiler_problem() { return Nvrtc::instance().problem(); }

}  // namespace pixlane::gpu
