// The bilateral filter, in floats for every sample type.
#include <algorithm>
#include <array>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/bilateral.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// Two pixels give one another the same weight. So for a small disk, each weight is computed for the earlier pixel and
// kept in a ring until the later one wants it.
class BilateralKernel final : public PatchKernel {
 public:
  explicit BilateralKernel(const KernelSetup& setup)
      : PatchKernel(setup),
        rule_(*node_.gather_as<ops::Bilateral>()),
        to_floats_(point_kernel(setup.target, ops::Cast{}, source_.type(), SampleType::f32)),
        to_samples_(point_kernel(setup.target, ops::Cast{}, SampleType::f32, source_.type())) {
    set_patch({192, 128});
    fewest_rows_ = 32;
    const int channel = source_.planes() - 1;
    weigh_ = rule_.precise ? std::array{weigh<1, true>, weigh<2, true>, weigh<3, true>, weigh<4, true>}.at(channel)
                           : std::array{weigh<1, false>, weigh<2, false>, weigh<3, false>, weigh<4, false>}.at(channel);
    add_ = std::array{add<1>, add<2>, add<3>, add<4>}.at(channel);
    for (int dy = 0; dy <= rule_.radius_y; ++dy) reaches_.push_back(rule_.reach(dy));
    // More would leave the second-level cache.
    constexpr int most_kept_rows = 600;
    for (int dy = 0; dy <= rule_.radius_y && first_rows_.back() <= most_kept_rows; ++dy)
      first_rows_.push_back(first_rows_.back() + (2 * reaches_[dy] + 1) * (dy + 1));
    keeps_ = first_rows_.back() <= most_kept_rows;
  }

 private:
  // Pixels whose sums stay in registers.
  static constexpr int group = 2 * HWY_LANES(float);

  struct Memory {
    PlaneRows samples, floats, weights, sums, out;
    const float** taps;
  };

  // Left of the patch, so that its own pixels are aligned.
  [[nodiscard]] int margin() const { return core::round_up(rule_.radius_x, 16); }

  Memory carve(Scratch& scratch) const {
    const core::Size loaded{patch_.width + 2 * rule_.radius_x, patch_.height + 2 * rule_.radius_y};
    const int taps = 2 * rule_.radius_x + 1;
    return {source_.room(scratch, {loaded.width, 1}),
            scratch.planes(source_.planes(), sizeof(float), {loaded.width + 2 * margin(), loaded.height}),
            scratch.planes(1, sizeof(float),
                           keeps_ ? core::Size{loaded.width, first_rows_.back()} : core::Size{patch_.width, taps}),
            scratch.planes(source_.planes() + 1, sizeof(float), {patch_.width, 1}),
            results(scratch, 1),
            scratch.take<const float*>(taps)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  // `plane` is the distance between channels.
  template <int Channels, bool Precise>
  static void weigh(const ops::Bilateral rule, float near, const float* __restrict centre, const float* __restrict tap,
                    std::ptrdiff_t plane, float* __restrict weights, int count) {
    for (int i = 0; i < (count + 15) / 16 * 16; ++i) {
      float differences[Channels];
      for (int c = 0; c < Channels; ++c) differences[c] = tap[c * plane + i] - centre[c * plane + i];
      // It is about to be squared.
      weights[i] = rule.weight<Precise>(near, Channels == 1 ? differences[0] : ops::Bilateral::distance(differences));
    }
  }

  // Adds a row of taps, from `first` on. The sum of the weights follows those of the channels.
  template <int Channels>
  static void add(std::span<const float* const> weights, const float* centre, const float* first, std::ptrdiff_t plane,
                  const PlaneRows& sums, int count) {
    const hn::ScalableTag<float> d;
    constexpr int lanes = hn::MaxLanes(d);
    for (int x = 0; x < count; x += group) {
      std::array<hn::Vec<decltype(d)>, 2 * (Channels + 1)> held;
      const auto place = [&](int i) { return sums.at<float>(i / 2, x + i % 2 * lanes, 0); };
      for (int i = 0; i < std::ssize(held); ++i) held[i] = hn::LoadU(d, place(i));
      for (std::size_t tap = 0; tap < weights.size(); ++tap) {
        for (int k = 0; k < 2; ++k) {
          const int at = x + k * lanes;
          const auto share = hn::LoadU(d, weights[tap] + at);
          held[2 * Channels + k] = held[2 * Channels + k] + share;
          for (int c = 0; c < Channels; ++c)
            held[2 * c + k] =
                multiply_add(share, hn::LoadU(d, first + tap + c * plane + at) - hn::LoadU(d, centre + c * plane + at),
                             held[2 * c + k]);
        }
      }
      for (int i = 0; i < std::ssize(held); ++i) hn::StoreU(held[i], d, place(i));
    }
  }

  // Where the weight between the patch's first pixel in row `y` and its tap is kept. `dy` is not negative.
  // Each row starts with the first weight that is wanted, so that they are stored to aligned addresses.
  [[nodiscard]] float* kept(const Memory& memory, int dx, int dy, int y) const {
    return memory.weights.at<float>(0, std::max(dx, 0),
                                    first_rows_[dy] + (dx + reaches_[dy]) * (dy + 1) + (y + rule_.radius_y) % (dy + 1));
  }

  void keep_weights(const PlaneRows& in, const Rect& rect, int y, const Memory& memory) const {
    for (int dy = std::max(rect.y - y, 0); dy <= rule_.radius_y; ++dy) {
      for (int dx = dy == 0 ? 0 : -reaches_[dy]; dx <= reaches_[dy]; ++dx) {
        const int before = std::max(dx, 0);
        weigh_(rule_, rule_.nearness(dx, dy), in.at<float>(0, rect.x - before, y),
               in.at<float>(0, rect.x - before + dx, y + dy), in.plane_stride / sizeof(float),
               kept(memory, dx, dy, y) - before, rect.width + std::abs(dx));
      }
    }
  }

  void filter_row(const PlaneRows& in, const Rect& rect, int y, const Memory& memory) const {
    const std::ptrdiff_t plane = in.plane_stride / sizeof(float);
    const float* centre = in.at<float>(0, rect.x, y);
    std::fill_n(memory.sums.first, (source_.planes() + 1) * memory.sums.plane_stride, std::byte{0});
    for (int dy = -rule_.radius_y; dy <= rule_.radius_y; ++dy) {
      throw_if_stopped();
      const int reach = reaches_[std::abs(dy)];
      for (int dx = -reach; dx <= reach; ++dx) {
        const bool earlier = dy < 0 || (dy == 0 && dx < 0);
        float* weights = !keeps_   ? memory.weights.at<float>(0, 0, dx + reach)
                         : earlier ? kept(memory, -dx, -dy, y + dy) + dx
                                   : kept(memory, dx, dy, y);
        if (!keeps_)
          weigh_(rule_, rule_.nearness(dx, dy), centre, in.at<float>(0, rect.x + dx, y + dy), plane, weights,
                 rect.width);
        memory.taps[dx + reach] = weights;
      }
      add_({memory.taps, memory.taps + 2 * reach + 1}, centre, in.at<float>(0, rect.x - reach, y + dy), plane,
           memory.sums, rect.width);
    }
    const float* totals = memory.sums.at<float>(source_.planes(), 0, 0);
    for (int c = 0; c < source_.planes(); ++c) {
      float* sums = memory.sums.at<float>(c, 0, 0);
      for (int i = 0; i < rect.width; ++i) sums[i] = ops::Bilateral::result(centre[c * plane + i], sums[i], totals[i]);
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const ops::Area area = rule_.footprint(core::area_of(rect));
    const PlaneRows floats = memory.floats.from(rect.x - margin(), area.top);
    PlaneRows loaded = floats;
    loaded.first += (area.left - floats.left) * sizeof(float);
    const auto convert = [&](RowKernel kernel, const PlaneRows& from, const PlaneRows& to, int y, int count) {
      for (int c = 0; c < source_.planes(); ++c)
        kernel({.in = {from.row(c, y)}, .out = {to.row(c, y)}, .count = count});
    };
    for (int y = area.top; y < area.bottom; ++y)
      convert(to_floats_, source_.load(patch, {area.left, y, area.right, y + 1}, memory.samples), loaded, y,
              core::round_up(area.right - area.left, 64));
    for (int y = area.top; y < rect.bottom(); ++y) {
      if (keeps_) keep_weights(floats, rect, y, memory);
      if (y < rect.y) continue;
      filter_row(floats, rect, y, memory);
      convert(to_samples_, memory.sums.from(rect.x, y), memory.out.from(rect.x, y), y, rect.width);
      store(patch, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  ops::Bilateral rule_;
  RowKernel to_floats_;
  RowKernel to_samples_;
  decltype(&weigh<1, false>) weigh_;
  decltype(&add<1>) add_;
  std::vector<int> reaches_;        // For each row from the centre down.
  std::vector<int> first_rows_{0};  // Of the rings of each such row's taps.
  bool keeps_;
};

std::unique_ptr<GroupKernel> make_bilateral(const KernelSetup& setup) {
  return std::make_unique<BilateralKernel>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Bilateral& /*rule*/) {
  return PIXLANE_FOR_TARGET(setup.target, make_bilateral)(setup);
}

}  // namespace pixlane::cpu
#endif
