// The gathers that read a fixed neighbourhood: demosaicing, the bilateral filter and ridges.
#include <algorithm>
#include <array>

#include "api/src/sample_types.hpp"
#include "backends/cpu/patch_kernel.hpp"
#include "backends/cpu/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/neighbourhoods.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::i16;
using ops::u8;

template <class T>
class DemosaicKernel final : public PatchKernel {
 public:
  explicit DemosaicKernel(const Blueprint& blueprint) : PatchKernel(blueprint) { set_patch({4096, 32}); }

 private:
  std::pair<PlaneRows, PlaneRows> carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width + 2, patch_.height + 2}), results(scratch, 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  // With the parity of the row known, the compiler keeps only the sums that it needs.
  template <int Parity>
  static void row(int red_x, const T* __restrict in, std::ptrdiff_t pitch, T* __restrict red, T* __restrict green,
                  T* __restrict blue, int count) {
    for (int x = 0; x < count; ++x) {
      T pixel[3];
      ops::Demosaic{red_x, 0}(Around<T>{in, pitch, Parity}, x, Parity, in, pixel);
      red[x] = pixel[0];
      green[x] = pixel[1];
      blue[x] = pixel[2];
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const auto [room, made] = carve(scratch);
    const ops::Demosaic& rule = *node_.gather_as<ops::Demosaic>();
    const int x = patch.rect.x;
    const PlaneRows in = source_.load(patch, ops::Demosaic::footprint(core::area_of(patch.rect)), room);
    for (int y = patch.rect.y; y < patch.rect.bottom(); ++y) {
      const PlaneRows out = made.from(x, y);
      (((y ^ rule.red_y) & 1) == 0 ? row<0> : row<1>)(rule.red_x ^ x, in.at<T>(0, x, y), in.stride / sizeof(T),
                                                      out.at<T>(0, x, y), out.at<T>(1, x, y), out.at<T>(2, x, y),
                                                      patch.rect.width);
      store(patch, out, y, y + 1);
    }
  }
};

class BilateralKernel final : public PatchKernel {
 public:
  explicit BilateralKernel(const Blueprint& blueprint)
      : PatchKernel(blueprint),
        rule_(*node_.gather_as<ops::Bilateral>()),
        to_floats_(point_kernel(blueprint.target, ops::Cast{}, source_.type(), SampleType::f32)),
        to_samples_(point_kernel(blueprint.target, ops::Cast{}, SampleType::f32, source_.type())) {
    set_patch({256, 64});
    constexpr std::array rows{row<1, false>, row<1, true>, row<2, false>, row<2, true>,
                              row<3, false>, row<3, true>, row<4, false>, row<4, true>};
    row_ = rows.at(2 * (source_.planes() - 1) + (rule_.precise ? 1 : 0));
    for (int dy = -rule_.radius_y; dy <= rule_.radius_y; ++dy) reaches_.push_back(rule_.reach(dy));
  }

 private:
  // Pixels whose sums stay in registers, or nearly.
  static constexpr int group = 4 * HWY_LANES(float) < 16 ? 16 : 4 * HWY_LANES(float);

  struct Memory {
    PlaneRows samples, floats, means, out;
  };

  Memory carve(Scratch& scratch) const {
    const core::Size loaded{patch_.width + 2 * rule_.radius_x, patch_.height + 2 * rule_.radius_y};
    return {source_.room(scratch, {loaded.width, 1}), scratch.planes(source_.planes(), sizeof(float), loaded),
            scratch.planes(source_.planes(), sizeof(float), {patch_.width, 1}), results(scratch, 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  template <int Channels, bool Precise>
  static void row(const ops::Bilateral rule, const int* reaches, const PlaneRows& in, const PlaneRows& out, int count) {
    const std::ptrdiff_t pitch = in.stride / sizeof(float);
    const std::ptrdiff_t plane = in.plane_stride / sizeof(float);
    for (int x = out.left; x < out.left + count; x += group) {
      const float* centre = in.at<float>(0, x, out.top);
      float sums[Channels][group] = {};
      float totals[group] = {};
      for (int dy = -rule.radius_y; dy <= rule.radius_y; ++dy) {
        for (int dx = -reaches[dy + rule.radius_y]; dx <= reaches[dy + rule.radius_y]; ++dx) {
          const float* tap = centre + dy * pitch + dx;
          const float near = rule.nearness(dx, dy);
          for (int i = 0; i < group; ++i) {
            float differences[Channels];
            for (int c = 0; c < Channels; ++c) differences[c] = tap[c * plane + i] - centre[c * plane + i];
            const float share = rule.weight<Precise>(near, ops::Bilateral::distance(differences));
            totals[i] += share;
            for (int c = 0; c < Channels; ++c) sums[c][i] = ops::multiply_add(share, differences[c], sums[c][i]);
          }
        }
      }
      for (int c = 0; c < Channels; ++c) {
        float* means = out.at<float>(c, x, out.top);
        for (int i = 0; i < group; ++i) means[i] = ops::Bilateral::result(centre[c * plane + i], sums[c][i], totals[i]);
      }
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const ops::Area area = rule_.footprint(core::area_of(rect));
    const PlaneRows floats = memory.floats.from(area.left, area.top);
    const auto convert = [&](RowKernel kernel, const PlaneRows& from, const PlaneRows& to, int y, int count) {
      for (int c = 0; c < source_.planes(); ++c)
        kernel({.in = {from.row(c, y)}, .out = {to.row(c, y)}, .count = count});
    };
    for (int y = area.top; y < area.bottom; ++y)
      convert(to_floats_, source_.load(patch, {area.left, y, area.right, y + 1}, memory.samples), floats, y,
              core::round_up(area.right - area.left, 64));
    for (int y = rect.y; y < rect.bottom(); ++y) {
      row_(rule_, reaches_.data(), floats, memory.means.from(rect.x, y), rect.width);
      convert(to_samples_, memory.means.from(rect.x, y), memory.out.from(rect.x, y), y, rect.width);
      store(patch, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  ops::Bilateral rule_;
  RowKernel to_floats_;
  RowKernel to_samples_;
  decltype(&row<1, false>) row_;
  std::vector<int> reaches_;
};

class RidgesKernel final : public PatchKernel {
 public:
  explicit RidgesKernel(const Blueprint& blueprint) : PatchKernel(blueprint), rule_(*node_.gather_as<ops::Ridges>()) {
    set_patch({1024, 64});
  }

 private:
  // The last three rows of gradients, each from one column left of the patch.
  struct Memory {
    PlaneRows source, slopes, squares, out;
  };

  Memory carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width + 4, patch_.height + 4}),
            scratch.planes(2, sizeof(i16), {patch_.width + 2, 3}),
            scratch.planes(1, sizeof(int), {patch_.width + 2, 3}), results(scratch, 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  static void gradients(const u8* __restrict row, std::ptrdiff_t pitch, i16* __restrict dx, i16* __restrict dy,
                        int* __restrict squares, int count) {
    for (int x = 0; x < count; ++x) {
      const ops::Ridges::Gradient found = ops::Ridges::gradient(Around<u8>{row, pitch, 0}, x, 0);
      dx[x] = found.dx;
      dy[x] = found.dy;
      squares[x] = found.squared();
    }
  }

  // Most of a photograph is below the low threshold, and skips the rest.
  static void marks(const ops::Ridges rule, const i16* __restrict dx, const i16* __restrict dy,
                    const int* __restrict above, const int* __restrict own, const int* __restrict below,
                    u8* __restrict out, int count) {
    constexpr int run = 32;
    for (int start = 0; start < count; start += run) {
      int greatest = 0;
      for (int i = 0; i < run; ++i) greatest = ops::larger(greatest, own[start + i]);
      std::fill_n(out + start, run, 0);
      if (greatest <= rule.low) continue;
      for (int i = 0; i < run; ++i) {
        const int x = start + i;
        const bool level = ops::Ridges::is_level(dx[x], dy[x]);
        const bool upright = ops::Ridges::is_upright(dx[x], dy[x]);
        const bool rising = (dx[x] ^ dy[x]) < 0;
        const auto choose = [&](int beside, int straight, int on_rise, int on_fall) HWY_ATTR {
          const int diagonal = rising ? on_rise : on_fall;
          const int steep = upright ? straight : diagonal;
          return level ? beside : steep;
        };
        out[x] = static_cast<u8>(rule.mark(own[x], choose(own[x - 1], above[x], above[x + 1], above[x - 1]),
                                           choose(own[x + 1], below[x], below[x - 1], below[x + 1]),
                                           choose(0, 0, 1, 1) != 0));
      }
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const PlaneRows in = source_.load(patch, ops::Ridges::footprint(core::area_of(rect)), memory.source);
    const auto slopes = [&](int axis, int y) { return memory.slopes.at<i16>(axis, 0, (y + 3) % 3); };
    const auto squares = [&](int y) { return memory.squares.at<int>(0, 0, (y + 3) % 3); };
    for (int y = rect.y - 1; y <= rect.bottom(); ++y) {
      gradients(in.at<u8>(0, rect.x - 1, y), in.stride, slopes(0, y), slopes(1, y), squares(y),
                core::round_up(rect.width + 2, 64));
      if (y < 0 || y == rule_.height) std::fill_n(squares(y), rect.width + 2, 0);
      if (rect.x == 0) squares(y)[0] = 0;
      if (rect.right() == rule_.width) squares(y)[rect.width + 1] = 0;
      if (y <= rect.y) continue;
      marks(rule_, slopes(0, y - 1) + 1, slopes(1, y - 1) + 1, squares(y - 2) + 1, squares(y - 1) + 1, squares(y) + 1,
            memory.out.at<u8>(0, 0, 0), rect.width);
      store(patch, memory.out.from(rect.x, y - 1), y - 1, y);
    }
  }

  ops::Ridges rule_;
};

std::unique_ptr<GroupKernel> make_neighbourhood(const Blueprint& blueprint) {
  const core::Node& node = blueprint.group.nodes[0];
  if (node.gather_as<ops::Bilateral>() != nullptr) return std::make_unique<BilateralKernel>(blueprint);
  if (node.gather_as<ops::Ridges>() != nullptr) return std::make_unique<RidgesKernel>(blueprint);
  if (blueprint.group.stores[0].type == SampleType::u8) return std::make_unique<DemosaicKernel<u8>>(blueprint);
  return std::make_unique<DemosaicKernel<ops::u16>>(blueprint);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_neighbourhood_kernel(const Blueprint& blueprint) {
  return PIXLANE_FOR_TARGET(blueprint.target, make_neighbourhood)(blueprint);
}

}  // namespace pixlane::cpu
#endif
