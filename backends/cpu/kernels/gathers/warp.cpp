// Warps. A patch has all of its footprint, in place or loaded with the border, so that fetching taps takes no test.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/gathers/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/warp.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/gathers/warp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// A slanted footprint wastes least when the patch is not flat.
constexpr int patch_height = 64;
constexpr std::size_t footprint_bytes = 384 << 10;
// Loading a pixel this many times over still beats fetching its taps one by one.
constexpr double most_loaded_a_pixel = 100;
// Fetching reads up to this many bytes from a pixel.
constexpr int fetched_bytes = 16;

bool takes_nearest(const KernelSetup& setup) {
  return setup.group.nodes[0].gather_as<Warp>()->filter == Warp::Filter::nearest;
}

// Taps come in no order that the hardware's prefetcher could follow, so all of a footprint is asked for.
struct Lines {
  const std::byte* first = nullptr;
  std::ptrdiff_t stride = 0;
  std::ptrdiff_t bytes = 0;
  int rows = 0;

  void ask_for(int top, int bottom) const {
    for (int y = top; y < bottom; ++y)
      prefetch_lines<Prefetch::to_second_level>(first + y * stride, bytes + cache_line - 1);
  }
};

class WarpKernel final : public PatchKernel {
 public:
  explicit WarpKernel(const KernelSetup& setup)
      : PatchKernel(setup, takes_nearest(setup) ? Pixels::whole : Pixels::apart),
        warp_(*node_.gather_as<Warp>()),
        weighted_(setup.group.weighted_sampler != nullptr),
        map_(setup, node_.aligned(), false),
        layout_(size_of(source_.type()), source_.channels(), warp_.filter == Warp::Filter::cubic ? 4 : 2),
        pixels_(pixel_kernels(setup.target, source_.type(), source_.channels())) {
    using enum Warp::Positions;
    set_patch({Places::width, patch_height});
    fewest_rows_ = 32;
    find_places_ = warp_.positions == affine ? find_places<affine>
                   : warp_.positions == map  ? find_places<map>
                                             : find_places<perspective>;
    const int words = layout_.words_in_run * layout_.channels;
    fetch_ = words == 1 ? fetch_run<1> : (words == 2 ? fetch_run<2> : fetch_run<4>);
    copy_ = std::array{copy_nearest<1>, copy_nearest<2>, copy_nearest<4>, copy_nearest<8>, copy_nearest<16>}.at(
        std::bit_width(source_.value_bytes() - 1U));
    with_sample_type(source_.type(), [&]<class T>() {
      if constexpr (std::is_same_v<T, ops::u8>) {
        interpolate_ = layout_.side == 4 ? interpolate<T, 4> : mix_bytes;
      } else {
        interpolate_ = layout_.side == 4 ? interpolate<T, 4> : interpolate<T, 2>;
      }
      if constexpr (std::is_unsigned_v<T>) {
        if (weighted_) interpolate_ = layout_.side == 4 ? interpolate<T, 4, true> : interpolate<T, 2, true>;
      }
    });
  }

 private:
  struct Memory {
    PlaneRows map, out;
    PlaneRows planes, pixels;  // A row of results, before it is put together or split.
    Places* places;
    Fetched* fetched;
    std::byte* footprint;
  };

  Memory carve(Scratch& scratch) const {
    return {map_.room(scratch, patch_),
            results(scratch, 1),
            scratch.planes(node_.outputs.size(), size_of(source_.type()), {patch_.width, 1}),
            scratch.planes(1, source_.value_bytes(), {patch_.width, 1}),
            scratch.take<Places>(1),
            scratch.take<Fetched>(1),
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
    if (std::max(size.width, size.height) < Places::farthest) {
      if (const std::optional<PlaneRows> there = in_place(part, area)) return compute_from(*there, part, memory);
      Scratch needed;
      static_cast<void>(source_.room(needed, size));
      Scratch scratch(memory.footprint);
      if (needed.used() <= footprint_bytes)
        return compute_from(source_.load(part, area, source_.room(scratch, size)), part, memory);
    }
    for (const Part& half : part.halves(rect.width > rect.height)) compute_part(half, memory);
  }

  [[nodiscard]] std::optional<PlaneRows> in_place(const Part& part, const ops::Area& area) const {
    const int right = area.right + core::divide_up(fetched_bytes, source_.value_bytes());
    const std::optional<PlaneRows> there = source_.in_place(part, {area.left, area.top, right, area.bottom});
    if (!there || std::abs(there->stride) > INT32_MAX / Places::farthest / 2) return std::nullopt;
    const Lines lines = lines_of(part, area);
    lines.ask_for(0, lines.rows);
    return there;
  }

  // None, unless they can be read in place and fit the cache.
  [[nodiscard]] Lines lines_of(const Part& part, const ops::Area& area) const {
    const std::optional<PlaneRows> there = source_.in_place(part, area);
    if (!there) return {};
    const Lines lines{there->first, there->stride, std::ptrdiff_t{area.right - area.left} * source_.value_bytes(),
                      area.bottom - area.top};
    return lines.bytes * lines.rows <= std::ptrdiff_t{footprint_bytes} ? lines : Lines{};
  }

  // What the same part of the next patch reads. Where a map says that, it is not known yet.
  [[nodiscard]] Lines lines_after(const Part& part) const {
    const Rect next{part.rect.x + patch_.width, part.rect.y, part.rect.width, part.rect.height};
    return map_.planes() == 0 ? lines_of(part, warp_.footprint(core::area_of(next))) : Lines{};
  }

  void copy_row(const PlaneRows& in, int count, const Memory& memory) const {
    const bool splits = source_.channels() > 1 && !has_whole_results();
    copy_(in.first, *memory.places, (splits ? memory.pixels : memory.out).first, count, source_.value_bytes());
    if (!splits) return;
    std::array<std::byte*, max_channels> rows{};
    for (int c = 0; c < source_.channels(); ++c) rows[c] = memory.out.row(c, 0);
    pixels_.split(memory.pixels.first, source_.value_bytes(), rows.data(), count);
  }

  void interpolate_row(const PlaneRows& in, int count, const Memory& memory) const {
    const Places& places = *memory.places;
    for (int x = 0; x < count; x += Fetched::width) {
      Piece piece{
          layout_,     *memory.fetched, places.across + x, places.down + x, {}, std::min(count - x, Fetched::width),
          alpha_scale_};
      for (int row = 0; row < layout_.side; ++row) {
        for (int run = 0; run < layout_.runs; ++run)
          fetch_(in.row(0, in.top + row) + run * layout_.run_bytes, places.offsets + x, layout_,
                 memory.fetched->runs[row][run], piece.count);
      }
      for (int c = 0; c < layout_.channels; ++c) piece.out[c] = memory.out.value(c, x, 0, size_of(source_.type()));
      interpolate_(piece);
    }
  }

  void compute_from(const PlaneRows& in, const Part& part, const Memory& memory) const {
    const Rect& rect = part.rect;
    const int bytes = source_.value_bytes();
    const Lines next = lines_after(part);
    for (int y = rect.y; y < rect.bottom(); ++y) {
      next.ask_for(next.rows * (y - rect.y) / rect.height, next.rows * (y + 1 - rect.y) / rect.height);
      const auto map = [&](int axis) { return map_.planes() > 0 ? memory.map.at<float>(axis, rect.x, y) : nullptr; };
      find_places_(warp_, {rect.x, y, rect.width, map(0), map(1), in.left, in.top, static_cast<int>(in.stride), bytes},
                   *memory.places);
      warp_.filter == Warp::Filter::nearest ? copy_row(in, rect.width, memory)
                                            : interpolate_row(in, rect.width, memory);
      store(part, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  void compute_singly(const Part& part, const Memory& memory) const {
    const bool whole = has_whole_results();
    const auto rule = [&](const Anywhere& source, int x, int y, const float* map, float* pixel) {
      if (!weighted_) return warp_(source, x, y, map, pixel);
      warp_(WeightedAnywhere{source, alpha_scale_}, x, y, map, pixel);
      unweigh_pixel(pixel, alpha_scale_);
    };
    for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
      const PlaneRows out = (whole ? memory.planes : memory.out).from(part.rect.x, y);
      gather_singly(rule, {source_, part}, y, map_, static_cast<int>(node_.outputs.size()), source_.type(), out);
      if (whole) {
        std::array<const std::byte*, max_channels> rows{};
        for (int c = 0; c < source_.channels(); ++c) rows[c] = out.row(c, y);
        pixels_.merge(rows.data(), memory.out.first, source_.value_bytes(), part.rect.width);
      }
      store(part, memory.out.from(part.rect.x, y), y, y + 1);
    }
  }

  Warp warp_;
  bool weighted_;
  float alpha_scale_ = alpha_scale(source_.type());
  Loader map_;
  TapLayout layout_;
  PixelKernels pixels_;
  decltype(&find_places<Warp::Positions::map>) find_places_;
  decltype(&fetch_run<1>) fetch_;
  decltype(&copy_nearest<1>) copy_;
  decltype(&mix_bytes) interpolate_ = nullptr;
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
