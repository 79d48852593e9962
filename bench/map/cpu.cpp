// The CPU's copy, peak and clock.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "bench/map/machine.hpp"
#include "support/stopwatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/map/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::bench::map::HWY_NAMESPACE {

// Returns how many it did. Ten sums that do not wait for one another keep two units of four cycles busy.
double multiply_and_add(std::atomic<float>& result) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int rounds = 200'000;
  constexpr int count = 10;
  const hn::ScalableTag<float> floats;
  const auto factor = hn::Set(floats, result.load());
  hn::Vec<decltype(floats)> sums[count];
  for (int i = 0; i < count; ++i) sums[i] = hn::Set(floats, static_cast<float>(i));
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 10
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const auto& sum : sums) result = std::min(0.5F, hn::GetLane(sum));
  return 1.0 * rounds * count * static_cast<double>(hn::Lanes(floats));
}

}  // namespace pixlane::bench::map::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::bench::map {
namespace {

HWY_EXPORT(multiply_and_add);

class Cpu final : public Machine {
 public:
  explicit Cpu(int threads) : threads_(threads > 0 ? threads : devices().threads), arena_(threads_) {}

  [[nodiscard]] Location location() const override { return {}; }
  [[nodiscard]] RunOptions run_options() const override { return {}; }

  double peak() override {
    std::atomic<float> result = 0.5F;
    std::atomic<double> each = 0;
    const int tasks = 4 * threads_;
    const auto task = [&](int /*index*/) { each = HWY_DYNAMIC_DISPATCH(multiply_and_add)(result); };
    const double microseconds = time([&] { arena_.execute([&] { tbb::parallel_for(0, tasks, task); }); }, 5);
    return each * tasks / microseconds;
  }

  void copy(const std::byte* from, std::byte* to, std::size_t bytes) override {
    constexpr std::size_t piece = 256 << 10;
    const auto task = [&](std::size_t at) { std::memcpy(to + at, from + at, std::min(piece, bytes - at)); };
    arena_.execute([&] { tbb::parallel_for(std::size_t{0}, bytes, piece, task); });
  }

  double time(const std::function<void()>& call, int runs) override {
    std::vector<double> times;
    for (int run = 0; run < runs; ++run) {
      const core::Stopwatch watch;
      call();
      times.push_back(1e3 * watch.milliseconds());
    }
    std::ranges::sort(times);
    return times[(runs - 1) / 2];
  }

 private:
  int threads_;
  tbb::task_arena arena_;
};

}  // namespace

std::unique_ptr<Machine> make_cpu(int threads) { return std::make_unique<Cpu>(threads); }

#ifndef PIXLANE_BENCH_CUDA
std::unique_ptr<Machine> make_gpu() { throw BackendError("this build has no CUDA backend"); }
#endif

}  // namespace pixlane::bench::map
#endif
