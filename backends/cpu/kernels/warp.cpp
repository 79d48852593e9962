// Warps. A patch loads its footprint with the border, so that fetching a row of taps takes no test.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/warp.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::Place;
using ops::u32;
using ops::Warp;

constexpr int patch_width = Taps::width;
// A slanted footprint wastes least when the patch is not flat.
constexpr int patch_height = 64;
constexpr std::size_t footprint_bytes = 256 << 10;
// Loading a pixel this many times over still beats fetching its taps one by one.
constexpr double most_loaded_a_pixel = 100;

template <Warp::Positions Positions>
void find_taps(Warp warp, int x, int y, const float* __restrict map_x, const float* __restrict map_y,
               const PlaneRows& in, int sample_bytes, int count, Taps& __restrict taps) {
  warp.positions = Positions;
  const int nearest = warp.filter == Warp::Filter::nearest ? 1 : 0;
  const int before = warp.filter == Warp::Filter::cubic ? 1 : 0;
  const int left = in.left + before;
  const int top = in.top + before;
  const auto stride = static_cast<int>(in.stride);
  for (int i = 0; i < count; ++i) {
    const float map[] = {Positions == Warp::Positions::map ? map_x[i] : 0,
                         Positions == Warp::Positions::map ? map_y[i] : 0};
    const Warp::Position found = warp.position(x + i, y, map);
    const Place column = Place::of(found.x);
    const Place row = Place::of(found.y);
    const auto index = [&](const Place& place) HWY_ATTR {
      return place.index + (nearest & static_cast<int>(place.fraction >> (Place::bits - 1)));
    };
    taps.offsets[i] = (index(row) - top) * stride + (index(column) - left) * sample_bytes;
    taps.across[i] = column.fraction;
    taps.down[i] = row.fraction;
  }
  std::fill(taps.offsets + count, taps.offsets + patch_width, 0);
}

HWY_INLINE void fetch(const std::byte* base, const int* offsets, u32* words, int count) {
  const hn::ScalableTag<u32> d;
  for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(d)))
    hn::Store(hn::GatherOffset(d, reinterpret_cast<const u32*>(base),
                               hn::Load(hn::RebindToSigned<decltype(d)>(), offsets + i)),
              d, words + i);
}

template <class T, Warp::Filter Filter>
void interpolate(Warp warp, const std::byte* plane, std::ptrdiff_t stride, Taps& __restrict taps, std::byte* results,
                 int count) {
  constexpr int side = Filter == Warp::Filter::nearest ? 1 : (Filter == Warp::Filter::cubic ? 4 : 2);
  for (int row = 0; row < side; ++row) {
    for (std::size_t word = 0; word < core::divide_up<std::size_t>(side * sizeof(T), 4); ++word)
      fetch(plane + row * stride + 4 * word, taps.offsets, taps.words[row][word], count);
  }
  warp.filter = Filter;
  T* __restrict out = reinterpret_cast<T*>(results);
  for (int i = 0; i < count; ++i) {
    const bool whole = Filter == Warp::Filter::nearest;
    T sample{};
    warp.interpolate(Fetched<T, side / 4>{taps, i}, {0, whole ? 0 : taps.across[i]}, {0, whole ? 0 : taps.down[i]},
                     &sample);
    out[i] = sample;
  }
}

class WarpKernel final : public PatchKernel {
 public:
  explicit WarpKernel(const KernelSetup& setup)
      : PatchKernel(setup), warp_(*node_.gather_as<Warp>()), map_(setup, node_.aligned(), false) {
    using enum Warp::Filter;
    using enum Warp::Positions;
    set_patch({patch_width, patch_height});
    fewest_rows_ = 32;
    find_taps_ = warp_.positions == affine ? find_taps<affine>
                 : warp_.positions == map  ? find_taps<map>
                                           : find_taps<perspective>;
    with_sample_type(source_.type(), [&]<class T>() {
      constexpr Warp::Filter straight = std::is_same_v<T, ops::u8> ? bytes : linear;
      interpolate_ = warp_.filter == nearest ? interpolate<T, nearest>
                     : warp_.filter == cubic ? interpolate<T, cubic>
                                             : interpolate<T, straight>;
    });
  }

 private:
  struct Memory {
    PlaneRows map, out;
    Taps* taps;
    std::byte* footprint;
  };

  Memory carve(Scratch& scratch) const {
    return {map_.room(scratch, patch_), results(scratch, 1), scratch.take<Taps>(1),
            scratch.take<std::byte>(footprint_bytes)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  void compute(const Part& patch, Scratch& scratch) const override {
    Memory memory = carve(scratch);
    if (map_.planes() > 0) memory.map = map_.load(patch, core::area_of(patch.rect), memory.map);
    compute_part(patch, memory);
  }

  [[nodiscard]] ops::Area footprint(const Rect& rect, const PlaneRows& map) const {
    if (map_.planes() == 0) return warp_.footprint(core::area_of(rect));
    std::array<int, 2> least{};
    std::array<int, 2> greatest{};
    for (int axis = 0; axis < 2; ++axis) {
      int low = INT32_MAX;
      int high = INT32_MIN;
      for (int y = rect.y; y < rect.bottom(); ++y) {
        for (const float position : std::span(map.at<float>(axis, rect.x, y), rect.width)) {
          low = ops::smaller(low, ops::rank_key(position));
          high = ops::larger(high, ops::rank_key(position));
        }
      }
      constexpr float limit = ops::farthest / 2;  // NOLINT(bugprone-integer-division)
      if (low < ops::rank_key(-limit) || high > ops::rank_key(limit)) return ops::everywhere;
      least.at(axis) = Place::of(ops::from_rank_key<float>(low) - 0.5).index;
      greatest.at(axis) = Place::of(ops::from_rank_key<float>(high) - 0.5).index;
    }
    return warp_.taps({least[0], least[1], greatest[0] + 1, greatest[1] + 1});
  }

  // Halves the part until its footprint fits.
  void compute_part(const Part& part, const Memory& memory) const {
    const Rect& rect = part.rect;
    const ops::Area area = footprint(rect, memory.map);
    const double width = 1.0 * area.right - area.left;
    const double height = 1.0 * area.bottom - area.top;
    if ((width + 64) * height > most_loaded_a_pixel * rect.width * rect.height) return compute_singly(part, memory);
    const core::Size size{static_cast<int>(width), static_cast<int>(height)};
    Scratch needed;
    static_cast<void>(source_.room(needed, size));
    if (needed.used() <= footprint_bytes) {
      Scratch scratch(memory.footprint);
      return compute_from(source_.load(part, area, source_.room(scratch, size)), part, memory);
    }
    for (const Part& half : part.halves(rect.width > rect.height)) compute_part(half, memory);
  }

  void compute_from(const PlaneRows& in, const Part& part, const Memory& memory) const {
    const Rect& rect = part.rect;
    for (int y = rect.y; y < rect.bottom(); ++y) {
      const auto map = [&](int axis) { return map_.planes() > 0 ? memory.map.at<float>(axis, rect.x, y) : nullptr; };
      find_taps_(warp_, rect.x, y, map(0), map(1), in, size_of(source_.type()), rect.width, *memory.taps);
      for (int c = 0; c < source_.planes(); ++c)
        interpolate_(warp_, in.row(c, in.top), in.stride, *memory.taps, memory.out.row(c, 0), rect.width);
      store(part, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  void compute_singly(const Part& part, const Memory& memory) const {
    for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
      const PlaneRows out = memory.out.from(part.rect.x, y);
      gather_singly(warp_, {source_, part}, y, map_, source_.planes(), source_.type(), out);
      store(part, out, y, y + 1);
    }
  }

  Warp warp_;
  Loader map_;
  decltype(&find_taps<Warp::Positions::map>) find_taps_;
  decltype(&interpolate<float, Warp::Filter::linear>) interpolate_ = nullptr;
};

std::unique_ptr<GroupKernel> make_warp(const KernelSetup& setup) { return std::make_unique<WarpKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Warp& /*rule*/) {
  return PIXLANE_FOR_TARGET(setup.target, make_warp)(setup);
}

}  // namespace pixlane::cpu
#endif
