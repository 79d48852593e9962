// Medians of small windows, by selection networks. A vector's lanes are neighbouring columns.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/windows/median_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/windows/network_median.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

constexpr int windows = network_windows;

// The top left of the first window, and the first result.
template <class Key>
struct Strip {
  const Key* in;
  std::ptrdiff_t in_pitch;
  Key* out;
  std::ptrdiff_t out_pitch;
  int count;
};

template <int Side, class Key>
void run_square(const Strip<Key> strip) {
  constexpr const FixedNetwork& network = square_network<Side>;
  const hn::ScalableTag<Key> d;
  for (int x = 0; x < strip.count; x += hn::MaxLanes(d)) {
    hn::Vec<decltype(d)> values[network.inputs + network.count];
    // Once these are unrolled, every index is a constant and the values live in registers.
#pragma GCC unroll 1024
    for (int i = 0; i < network.inputs; ++i)
      values[i] = hn::LoadU(d, strip.in + i / Side * strip.in_pitch + i % Side + x);
#pragma GCC unroll 1024
    for (int i = 0; i < network.count; ++i) {
      const core::Network::Step step = network.steps[i];
      values[network.inputs + i] =
          step.greater ? hn::Max(values[step.a], values[step.b]) : hn::Min(values[step.a], values[step.b]);
    }
    for (int k = 0; k < windows; ++k) hn::StoreU(values[network.outputs[k]], d, strip.out + k * strip.out_pitch + x);
  }
}

// Long enough that reading an exchange is a small part of doing it.
constexpr int slot_bytes = 128;

template <class Key>
void run_exchanges(const Strip<Key> strip, const Exchanges& exchanges, core::Size window, Key* slots) {
  const hn::ScalableTag<Key> d;
  constexpr int length = slot_bytes / sizeof(Key);
  for (int x = 0; x < strip.count; x += length) {
    Key* slot = slots;
    for (int row = 0; row < window.height + windows - 1; ++row) {
      for (int column = 0; column < window.width; ++column, slot += length)
        std::memcpy(slot, strip.in + row * strip.in_pitch + x + column, slot_bytes);
    }
    for (const Exchanges::Exchange exchange : exchanges.list) {
      for (int i = 0; i < length; i += hn::MaxLanes(d)) {
        const auto a = hn::Load(d, slots + exchange.a * length + i);
        const auto b = hn::Load(d, slots + exchange.b * length + i);
        hn::Store(hn::Min(a, b), d, slots + exchange.lesser * length + i);
        hn::Store(hn::Max(a, b), d, slots + exchange.greater * length + i);
      }
    }
    for (int k = 0; k < windows; ++k)
      std::memcpy(strip.out + k * strip.out_pitch + x, slots + exchanges.outputs[k] * length, slot_bytes);
  }
}

template <class T>
class NetworkKernel final : public PatchKernel {
  using Key = ops::RankKey<T>;

 public:
  NetworkKernel(const KernelSetup& setup, Exchanges exchanges)
      : PatchKernel(setup), window_(node_.stencil()->window), exchanges_(std::move(exchanges)) {
    set_patch({4096 / static_cast<int>(sizeof(T)), 64});
  }

 private:
  struct Memory {
    PlaneRows source, out;
    Key* slots;
  };

  Memory carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width + window_.width - 1,
                                   core::round_up(patch_.height, windows) + window_.height - 1}),
            results(scratch, windows), scratch.take<Key>(exchanges_.slots * slot_bytes / sizeof(Key))};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  // Floats sort as their keys, which take their place meanwhile.
  template <bool Back>
  void recode(const PlaneRows& rows, int top, int bottom, int count) const {
    if constexpr (ops::is_float<T>) {
      for (int i = 0; i < source_.planes() * (bottom - top); ++i) {
        int* bits = rows.at<int>(i / (bottom - top), rows.left, top + i % (bottom - top));
        for (int x = 0; x < count; ++x)
          bits[x] = Back ? static_cast<int>(ops::bits_of(ops::from_rank_key<float>(bits[x])))
                         : ops::rank_key(ops::float_from(bits[x]));
      }
    }
  }

  void select(const Strip<Key>& strip, Key* slots) const {
    // Without vectors, spelled-out networks would only lengthen the build.
    if constexpr (HWY_TARGET != HWY_SCALAR) {
      if (window_ == core::Size{5, 5}) return run_square<5>(strip);
    }
    run_exchanges(strip, exchanges_, window_, slots);
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const ops::Area area = ops::grown(core::area_of(rect), window_.width / 2, window_.height / 2);
    const PlaneRows in = memory.source.from(area.left, area.top);
    int loaded = area.top;
    for (int y = rect.y; y < rect.bottom(); y += windows) {
      const int bottom = std::min(y + windows, rect.bottom());
      // Rows come in just before they are used, while the last ones are still in the first-level cache.
      const ops::Area fresh{area.left, loaded, area.right, bottom + window_.height / 2};
      source_.load(patch, fresh, in.below(loaded));
      recode<false>(in, std::exchange(loaded, fresh.bottom), fresh.bottom, area.right - area.left);
      const PlaneRows out = memory.out.from(rect.x, y);
      constexpr auto bytes = static_cast<std::ptrdiff_t>(sizeof(Key));
      for (int c = 0; c < source_.planes(); ++c)
        select({in.at<Key>(c, area.left, y - window_.height / 2), in.stride / bytes, out.at<Key>(c, rect.x, y),
                out.stride / bytes, rect.width},
               memory.slots);
      recode<true>(out, y, bottom, rect.width);
      store(patch, out, y, bottom);
    }
  }

  core::Size window_;
  Exchanges exchanges_;
};

std::unique_ptr<GroupKernel> make_network_median(const KernelSetup& setup) {
  const core::Size window = setup.group.nodes[0].stencil()->window;
  const SampleType type = setup.group.stores[0].type;
  constexpr int largest_area = 400;
  if (window.width * window.height > largest_area) return nullptr;
  Exchanges exchanges(core::NetworkBuilder::medians(window.width, window.height, windows, false));
  // For each pixel, the bytes exchanged in the time that the sliding histogram takes: with AVX2, from about 11x11
  // for u8, 17x17 for 16 bits and 13x13 for floats. It must sort all but u8 first.
  const std::size_t affordable = type == SampleType::u8 ? 280 : 1600;
  if (exchanges.list.size() * size_of(type) > affordable * windows) return nullptr;
  return with_sample_type(type, [&]<class T>() -> std::unique_ptr<GroupKernel> {
    return std::make_unique<NetworkKernel<T>>(setup, std::move(exchanges));
  });
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_network_median_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_network_median)(setup);
}

}  // namespace pixlane::cpu
#endif
