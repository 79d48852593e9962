// The commonest median, as a selection network: the median of the greatest of its rows' least samples, the median of
// their medians, and the least of their greatest.
#include "backends/cuda/prebuilt/windows/lines.cuh"

namespace pixlane::gpu {
namespace {

constexpr int warps = 4;
constexpr int results = run_length - 2;

template <class Order>
struct Sorted {
  PIXLANE_INLINE Sorted(u32 a, u32 b, u32 c)
      : low(Order::least(a, b, c)), high(Order::join(a, b, c)), middle(a ^ b ^ c ^ low ^ high) {}

  u32 low, high, middle;
};

template <class Order, class Words = typename Order::Words>
PIXLANE_KERNEL select_from_nine(const Runs& runs, const Strips& strips, const Words& coding) {
  const auto [c, x, row] = strips.own();
  const int y = static_cast<int>(row * warps + threadIdx.x / warp_size) * results;
  if (x >= coding.width || y >= runs.rect.height) return;
  const Run<u32> left = coding.load(runs, c, x, y);
  const Run<u32> centre = coding.load(runs, c, x + 1, y);
  const Run<u32> right = coding.load(runs, c, x + 2, y);
  Run<u32> medians{};
  PIXLANE_UNROLL
  for (int k = 0; k < results; ++k) {
    using Three = Sorted<Order>;
    const auto line = [&](int dy) { return Three(left.at[k + dy], centre.at[k + dy], right.at[k + dy]); };
    const Three rows[] = {line(0), line(1), line(2)};
    medians.at[k] = Three(Order::join(rows[0].low, rows[1].low, rows[2].low),
                          Three(rows[0].middle, rows[1].middle, rows[2].middle).middle,
                          Order::least(rows[0].high, rows[1].high, rows[2].high))
                        .middle;
  }
  coding.store(runs, c, x, y, medians, results);
}

template <class Order>
void start(const Windows& windows, Launcher& launcher) {
  const auto coding = Order::Words::of(windows);
  const Strips strips(windows, coding.width, core::divide_up(windows.rect.height, warps * results));
  launch_on<warps * warp_size, select_from_nine<Order>>(launcher, strips.grid(), Runs(windows), strips, coding);
}

void run(const Windows& windows, const WindowLaunch& launch) {
  windows.type() == SampleType::f32 ? start<Greatest<false>>(windows, launch.launcher)
                                    : start<Greatest<true>>(windows, launch.launcher);
}

}  // namespace

WindowMethod median_3x3() { return {run}; }

}  // namespace pixlane::gpu
