// The bilateral filter, in floats for every sample type.
#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/bilateral.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// `ops::Bilateral::weight` on vectors.
template <bool Precise>
HWY_INLINE FloatVector weight_of(FloatVector near, FloatVector scaled) {
  const Floats d;
  const FloatVector least = hn::Set(d, ops::Bilateral::least_exponent);
#ifdef PIXLANE_X86
  // A maximum with NaN is its second operand.
  const FloatVector exponent = hn::Max(hn::NegMulAdd(scaled, scaled, near), least);
#else
  const FloatVector wanted = multiply_add(hn::Neg(scaled), scaled, near);
  const FloatVector exponent = hn::IfThenElse(wanted > least, wanted, least);
#endif
#if HWY_TARGET == HWY_AVX3
  const FloatVector r{_mm512_reduce_ps(exponent.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
#else
  const FloatVector whole = exponent + hn::Set(d, 0x1.8p23F);
  const FloatVector r = exponent - (whole - hn::Set(d, 0x1.8p23F));
#endif
  FloatVector power = hn::Set(d, 5.550410866e-2F);
  if constexpr (Precise)
    power = multiply_add(multiply_add(hn::Set(d, 1.333355815e-3F), r, hn::Set(d, 9.618129108e-3F)), r, power);
  for (const float term : {2.402265070e-1F, 6.931471806e-1F, 1.0F}) power = multiply_add(power, r, hn::Set(d, term));
#if HWY_TARGET == HWY_AVX3
  return FloatVector{_mm512_scalef_ps(power.raw, (exponent - r).raw)};
#else
  return hn::BitCast(d, hn::BitCast(Words(), power) + hn::ShiftLeft<23>(hn::BitCast(Words(), whole)));
#endif
}

// One row of the disk, for a row of results. The sum of the weights follows those of the channels.
struct Chord {
  const float* centre;
  const float* first;
  std::ptrdiff_t plane;  // The distance between channels.
  std::span<const float> nearness;
  float color;
  PlaneRows sums;
  int count;
};

template <int Channels, bool Precise>
void add_chord(const Chord chord) {
  const Floats d;
  // A weight takes a long chain of steps, so a few are computed side by side.
  constexpr int vectors =
      HWY_TARGET == HWY_AVX3 && Channels == 1 ? 4 : (HWY_TARGET == HWY_AVX3 || Channels == 1 ? 2 : 1);
  for (int x = 0; x < chord.count; x += vectors * word_lanes) {
    std::array<std::array<FloatVector, Channels + 1>, vectors> sums;
    const auto for_sums = [&](const auto& visit) PIXLANE_INLINE {
      for (int k = 0; k < vectors; ++k) {
        for (int c = 0; c <= Channels; ++c) visit(sums[k][c], chord.sums.at<float>(c, x + k * word_lanes, 0));
      }
    };
    for_sums([&](FloatVector& sum, const float* kept) PIXLANE_INLINE { sum = hn::LoadU(d, kept); });
    for (std::size_t tap = 0; tap < chord.nearness.size(); ++tap) {
#pragma GCC unroll 4
      for (int k = 0; k < vectors; ++k) {
        std::array<FloatVector, Channels> differences;
        for (int c = 0; c < Channels; ++c) {
          const std::ptrdiff_t at = c * chord.plane + x + k * word_lanes;
          differences[c] = hn::LoadU(d, chord.first + at + tap) - hn::LoadU(d, chord.centre + at);
        }
        // It is about to be squared.
        FloatVector apart = Channels == 1 ? differences[0] : hn::Abs(differences[0]);
        for (int c = 1; c < Channels; ++c) apart = apart + hn::Abs(differences[c]);
        const FloatVector share = weight_of<Precise>(hn::Set(d, chord.nearness[tap]), apart * hn::Set(d, chord.color));
        sums[k][Channels] = sums[k][Channels] + share;
        for (int c = 0; c < Channels; ++c) sums[k][c] = multiply_add(share, differences[c], sums[k][c]);
      }
    }
    for_sums([&](const FloatVector& sum, float* kept) PIXLANE_INLINE { hn::StoreU(sum, d, kept); });
  }
}

class BilateralKernel final : public PatchKernel {
 public:
  explicit BilateralKernel(const KernelSetup& setup)
      : PatchKernel(setup),
        rule_(*node_.gather_as<ops::Bilateral>()),
        to_floats_(point_kernel(setup.target, ops::Cast{}, source_.type(), SampleType::f32)),
        to_samples_(point_kernel(setup.target, ops::Cast{}, SampleType::f32, source_.type())) {
    set_patch({source_.planes() == 1 ? 768 : 384, 64});
    fewest_rows_ = 32;
    const int channel = source_.planes() - 1;
    add_ = rule_.precise
               ? std::array{add_chord<1, true>, add_chord<2, true>, add_chord<3, true>, add_chord<4, true>}.at(channel)
               : std::array{add_chord<1, false>, add_chord<2, false>, add_chord<3, false>, add_chord<4, false>}.at(
                     channel);
    for (int dy = 0; dy <= rule_.radius_y; ++dy) reaches_.push_back(rule_.reach(dy));
  }

 private:
  struct Memory {
    PlaneRows samples, floats, sums, out;
    float* nearness;
  };

  // Left of the patch, so that its own pixels are aligned.
  [[nodiscard]] int margin() const { return core::round_up(rule_.radius_x, 16); }

  Memory carve(Scratch& scratch) const {
    const core::Size loaded{patch_.width + 2 * rule_.radius_x, patch_.height + 2 * rule_.radius_y};
    return {source_.room(scratch, loaded),
            scratch.planes(source_.planes(), sizeof(float), {loaded.width + 2 * margin(), loaded.height}),
            scratch.planes(source_.planes() + 1, sizeof(float), {patch_.width, 1}), results(scratch, 1),
            scratch.take<float>(2 * rule_.radius_x + 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  void filter_row(const PlaneRows& in, const Rect& rect, int y, const Memory& memory) const {
    const std::ptrdiff_t plane = in.plane_stride / sizeof(float);
    const float* centre = in.at<float>(0, rect.x, y);
    std::fill_n(memory.sums.first, (source_.planes() + 1) * memory.sums.plane_stride, std::byte{0});
    for (int dy = -rule_.radius_y; dy <= rule_.radius_y; ++dy) {
      throw_if_stopped();
      const int reach = reaches_[std::abs(dy)];
      for (int dx = -reach; dx <= reach; ++dx) memory.nearness[dx + reach] = rule_.nearness(dx, dy);
      add_({centre,
            in.at<float>(0, rect.x - reach, y + dy),
            plane,
            {memory.nearness, memory.nearness + 2 * reach + 1},
            rule_.color,
            memory.sums,
            rect.width});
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
    const PlaneRows samples = source_.load(patch, area, memory.samples);
    const PlaneRows floats = memory.floats.from(rect.x - margin(), area.top);
    PlaneRows loaded = floats;
    loaded.first += (area.left - floats.left) * sizeof(float);
    const auto convert = [&](RowKernel kernel, const PlaneRows& from, const PlaneRows& to, int y, int count) {
      for (int c = 0; c < source_.planes(); ++c)
        kernel({.in = {from.row(c, y)}, .out = {to.row(c, y)}, .count = count});
    };
    for (int y = rect.y, next = area.top; y < rect.bottom(); ++y) {
      for (; next <= y + rule_.radius_y; ++next)
        convert(to_floats_, samples, loaded, next, core::round_up(area.right - area.left, 64));
      filter_row(floats, rect, y, memory);
      convert(to_samples_, memory.sums.from(rect.x, y), memory.out.from(rect.x, y), y, rect.width);
      store(patch, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  ops::Bilateral rule_;
  RowKernel to_floats_;
  RowKernel to_samples_;
  decltype(&add_chord<1, false>) add_;
  std::vector<int> reaches_;  // For each row from the centre down.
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
