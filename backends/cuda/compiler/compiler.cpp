// Compiles each generated kernel once, in the caller's thread or in the background.
#include "backends/cuda/compiler/compiler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <map>
#include <thread>
#include <tuple>
#include <vector>

#include "backends/cuda/compiler/disk_cache.hpp"
#include "backends/cuda/device/runtime.hpp"

namespace pixlane::gpu {
namespace {

// About a thousand kernels. One that is dropped comes back from the disk cache.
std::atomic<std::size_t> most_unused_bytes{std::size_t{64} << 20};

// The process's kernels, and the thread that compiles some of them. It is never destroyed, so that no order of static
// destructors can take it from under that thread.
class Registry {
 public:
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::shared_ptr<Compilation> find(const std::string& source, int compute_capability) {
    std::vector<Known::node_type> dropped;  // Unloaded after the lock is released, since that waits for the GPU.
    const std::scoped_lock lock(mutex_);
    Known::key_type key{source, compute_capability};
    if (!known_.contains(key)) dropped = drop_unused();
    Entry& entry = known_[std::move(key)];
    if (!entry.compilation) entry.compilation = std::make_shared<Compilation>(source, compute_capability);
    entry.last_use = ++uses_;
    return entry.compilation;
  }

  // Asking loads NVRTC, which `stop` waits for too.
  std::string problem() {
    if (!is_loaded_) {
      loader_ = getpid();
      const std::scoped_lock lock(loading_);
      if (stopping_ && !is_loaded_) return ending;
      Nvrtc::instance();
      is_loaded_ = true;
    }
    return Nvrtc::instance().problem();
  }

  // NVRTC must not be at work while the process's exit destroys its state, so `stop` waits for these calls.
  Nvrtc::Result compile(const std::string& source, int compute_capability) {
    struct UnderWay {
      explicit UnderWay(std::atomic<int>& its_count) : count(its_count) { ++count; }
      ~UnderWay() { --count; }
      std::atomic<int>& count;
    };
    pid_t nobody = 0;
    owner_.compare_exchange_strong(nobody, getpid());
    if (const UnderWay call(compiles_); !stopping_) return Nvrtc::instance().compile(source, compute_capability);
    return {.code = {}, .log = ending};
  }

  void queue(std::shared_ptr<Compilation> compilation, int compute_capability) {
    // NVRTC registers its own clean-up during its first compile. Handlers run in reverse, so ours has to come later.
    std::call_once(exit_handler_, [&] {
      std::ignore = compile("__global__ void first(float* x) { x[threadIdx.x] *= 2; }", compute_capability);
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

  // Waits for the kernels in hand, and drops the rest. A forked child has no such threads to wait for.
  void stop() {
    stopping_ = true;
    if (getpid() == loader_) const std::scoped_lock wait(loading_);
    if (getpid() != owner_) return;
    std::unique_lock lock(mutex_);
    std::thread background = std::move(thread_);
    lock.unlock();
    if (background.joinable()) background.join();
    while (compiles_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

 private:
  static constexpr const char* ending = "the process is ending";

  struct Entry {
    std::shared_ptr<Compilation> compilation;
    std::uint64_t last_use = 0;
  };
  using Known = std::map<std::pair<std::string, int>, Entry>;

  std::vector<Known::node_type> drop_unused() {
    std::vector<Known::iterator> unused;
    for (auto each = known_.begin(); each != known_.end(); ++each) {
      if (each->second.compilation.use_count() == 1) unused.push_back(each);
    }
    std::ranges::sort(unused, std::greater(), [](Known::iterator each) { return each->second.last_use; });
    std::vector<Known::node_type> dropped;
    std::size_t bytes = 0;
    for (const Known::iterator each : unused) {
      bytes += each->second.compilation->bytes();
      if (bytes > most_unused_bytes) dropped.push_back(known_.extract(each));
    }
    return dropped;
  }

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
  Known known_;
  std::uint64_t uses_ = 0;
  std::deque<std::shared_ptr<Compilation>> waiting_;
  std::once_flag exit_handler_;
  std::thread thread_;
  std::atomic<pid_t> owner_ = 0;
  std::atomic<int> compiles_ = 0;
  std::mutex loading_;
  std::atomic<pid_t> loader_ = 0;
  std::atomic<bool> is_loaded_ = false;
  std::atomic<bool> stopping_ = false;
  bool running_ = false;
};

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

Compilation::~Compilation() {
  if (keep_loaded_) std::ignore = loaded_.release();
}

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
  if (std::optional<std::string> code = DiskCache::of_user().find(key()))
    complete({.code = std::move(*code), .log = {}});
  return done();
}

void Compilation::finish() {
  if (try_cache()) return;
  const std::scoped_lock lock(mutex_);
  if (done()) return;
  const Range range("compile");
  Nvrtc::Result result = Registry::instance().compile(source_, compute_capability_);
  if (result.code.empty()) {
    result.log = fmt::format("NVRTC could not compile a kernel: {}{}", result.log, result.rejected ? source_ : "");
  } else {
    DiskCache::of_user().keep(key(), result.code);
  }
  complete(std::move(result));
}

void Compilation::fail(std::string problem) {
  const std::scoped_lock lock(mutex_);
  if (!done()) complete({.code = {}, .log = std::move(problem)});
}

const LoadedKernel& Compilation::load() {
  const std::scoped_lock lock(mutex_);
  if (!loaded_) loaded_ = std::make_unique<LoadedKernel>(result_.code, "pixlane_fused");
  return *loaded_;
}

std::shared_ptr<Compilation> compile(const std::string& source, int compute_capability, Urgency urgency) {
  if (!compiler_problem().empty()) return failed(compiler_problem());
  std::shared_ptr<Compilation> compilation = Registry::instance().find(source, compute_capability);
  if (compilation->try_cache()) return compilation;
  if (urgency == Urgency::only_if_cached) return failed("the kernel is not in the cache");
  if (urgency == Urgency::now) {
    compilation->finish();
  } else if (urgency == Urgency::background) {
    Registry::instance().queue(compilation, compute_capability);
  }
  return compilation;
}

std::size_t limit_unused_kernels(std::size_t bytes) { return most_unused_bytes.exchange(bytes); }

std::string compiler_problem() { return Registry::instance().problem(); }

void stop_compiling() { Registry::instance().stop(); }

}  // namespace pixlane::gpu
