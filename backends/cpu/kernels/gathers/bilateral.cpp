// The bilateral filter, in floats for every sample type. Two pixels give each other the same weight, so in a small
// window the earlier of them computes it, and keeps it for the later.
#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/bilateral.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// A weight takes a long chain of steps, so each is taken for several vectors before the next.
template <int Count, class Step>
HWY_INLINE void for_vectors(const Step& step) {
#pragma GCC unroll 4
  for (int k = 0; k < Count; ++k) step(k);
}

// `ops::Bilateral::weight` on vectors.
template <bool Precise, std::size_t Count>
HWY_INLINE std::array<FloatVector, Count> weights_of(FloatVector near, const std::array<FloatVector, Count>& scaled) {
  const Floats d;
  const FloatVector least = hn::Set(d, ops::Bilateral::least_exponent);
  std::array<FloatVector, Count> whole;
  std::array<FloatVector, Count> r;
  for_vectors<Count>([&](int k) PIXLANE_INLINE {
#ifdef PIXLANE_X86
    // A maximum with NaN is its second operand.
    r[k] = hn::Max(hn::NegMulAdd(scaled[k], scaled[k], near), least);
#else
    const FloatVector wanted = multiply_add(hn::Neg(scaled[k]), scaled[k], near);
    r[k] = hn::IfThenElse(wanted > least, wanted, least);
#endif
  });
  for_vectors<Count>([&](int k) PIXLANE_INLINE {
    const FloatVector exponent = r[k];
#if HWY_TARGET == HWY_AVX3
    r[k] = FloatVector{_mm512_reduce_ps(exponent.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
    whole[k] = exponent - r[k];
#else
    whole[k] = exponent + hn::Set(d, 0x1.8p23F);
    r[k] = exponent - (whole[k] - hn::Set(d, 0x1.8p23F));
#endif
  });
  constexpr std::array terms{1.333355815e-3F, 9.618129108e-3F, 5.550410866e-2F, 2.402265070e-1F, 6.931471806e-1F, 1.0F};
  constexpr std::size_t first = Precise ? 0 : 2;
  std::array<FloatVector, Count> powers;
  for_vectors<Count>([&](int k) PIXLANE_INLINE { powers[k] = hn::Set(d, terms[first]); });
  constexpr std::size_t end = terms.size();  // GCC 11 does not unroll a loop with a call in its condition.
#pragma GCC unroll 5
  for (std::size_t i = first + 1; i < end; ++i)
    for_vectors<Count>([&](int k) PIXLANE_INLINE { powers[k] = multiply_add(powers[k], r[k], hn::Set(d, terms[i])); });
  for_vectors<Count>([&](int k) PIXLANE_INLINE {
#if HWY_TARGET == HWY_AVX3
    powers[k] = FloatVector{_mm512_scalef_ps(powers[k].raw, whole[k].raw)};
#else
    powers[k] = hn::BitCast(d, hn::BitCast(Words(), powers[k]) + hn::ShiftLeft<23>(hn::BitCast(Words(), whole[k])));
#endif
  });
  return powers;
}

// But for its sign, since it is about to be squared.
template <std::size_t Channels>
HWY_INLINE FloatVector distance(const std::array<FloatVector, Channels>& differences) {
  FloatVector apart = Channels == 1 ? differences[0] : hn::Abs(differences[0]);
  for (std::size_t c = 1; c < Channels; ++c) apart = apart + hn::Abs(differences[c]);
  return apart;
}

// A row of pixels. Kernels go on to a multiple of four vectors.
struct Centres {
  const float* first;
  std::ptrdiff_t plane;  // The distance between channels.
  int count;
};

// One place in the window, for each of a row of centres.
struct Tap {
  const float* samples;
  float* weights;
};

template <int Channels, bool Precise>
void weigh_tap(const Centres centres, const Tap tap, float near, float color) {
  const Floats d;
  for (int x = 0; x < centres.count; x += four_samples) {
    Four scaled;
    for_vectors<4>([&](int k) PIXLANE_INLINE {
      std::array<FloatVector, Channels> differences;
      for (int c = 0; c < Channels; ++c) {
        const std::ptrdiff_t at = c * centres.plane + x + k * word_lanes;
        differences[c] = hn::LoadU(d, centres.first + at) - hn::LoadU(d, tap.samples + at);
      }
      scaled[k] = distance(differences) * hn::Set(d, color);
    });
    store_four<1, true>(weights_of<Precise>(hn::Set(d, near), scaled), tap.weights + x);
  }
}

template <int Channels>
void add_taps(const Centres centres, std::span<const Tap> taps, const PlaneRows results) {
  const Floats d;
  // As many as the registers hold.
  constexpr int vectors = Channels == 1 ? 4 : (HWY_TARGET == HWY_AVX2 && Channels == 4 ? 1 : 2);
  for (int x = 0; x < centres.count; x += vectors * word_lanes) {
    std::array<std::array<FloatVector, vectors>, Channels + 1> sums;
    std::array<std::array<FloatVector, vectors>, Channels> own;
    const auto for_planes = [&](int planes, const auto& visit) PIXLANE_INLINE {
#pragma GCC unroll 5
      for (int c = 0; c < planes; ++c) {
#pragma GCC unroll 4
        for (int k = 0; k < vectors; ++k) visit(c, k, x + k * word_lanes);
      }
    };
    for_planes(Channels, [&](int c, int k, int at)
                             PIXLANE_INLINE { own[c][k] = hn::LoadU(d, centres.first + c * centres.plane + at); });
    for_planes(Channels + 1, [&](int c, int k, int /*at*/) PIXLANE_INLINE { sums[c][k] = hn::Zero(d); });
    for (const Tap& tap : taps) {
      for_planes(1, [&](int /*plane*/, int k, int at) PIXLANE_INLINE {
        const FloatVector share = hn::LoadU(d, tap.weights + at);
        sums[Channels][k] = sums[Channels][k] + share;
#pragma GCC unroll 4
        for (int c = 0; c < Channels; ++c)
          sums[c][k] = multiply_add(share, hn::LoadU(d, tap.samples + c * centres.plane + at) - own[c][k], sums[c][k]);
      });
    }
    for_planes(Channels, [&](int c, int k, int at) PIXLANE_INLINE {
      hn::StoreU(own[c][k] + sums[c][k] / sums[Channels][k], d, results.at<float>(c, at, 0));
    });
  }
}

// One row of a larger disk, for a row of results. The sum of the weights follows those of the channels.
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
      std::array<std::array<FloatVector, Channels>, vectors> differences;
      std::array<FloatVector, vectors> scaled;
      for_vectors<vectors>([&](int k) PIXLANE_INLINE {
        for (int c = 0; c < Channels; ++c) {
          const std::ptrdiff_t at = c * chord.plane + x + k * word_lanes;
          differences[k][c] = hn::LoadU(d, chord.first + at + tap) - hn::LoadU(d, chord.centre + at);
        }
        scaled[k] = distance(differences[k]) * hn::Set(d, chord.color);
      });
      const auto shares = weights_of<Precise>(hn::Set(d, chord.nearness[tap]), scaled);
      for_vectors<vectors>([&](int k) PIXLANE_INLINE {
        sums[k][Channels] = sums[k][Channels] + shares[k];
        for (int c = 0; c < Channels; ++c) sums[k][c] = multiply_add(shares[k], differences[k][c], sums[k][c]);
      });
    }
    for_sums([&](const FloatVector& sum, float* kept) PIXLANE_INLINE { hn::StoreU(sum, d, kept); });
  }
}

struct Steps {
  decltype(&weigh_tap<1, false>) weigh;
  decltype(&add_taps<1>) add;
  decltype(&add_chord<1, false>) chord;
};

template <bool Precise>
Steps steps_for(int channels) {
  const auto of = []<int Channels>() {
    return Steps{weigh_tap<Channels, Precise>, add_taps<Channels>, add_chord<Channels, Precise>};
  };
  return std::array{of.template operator()<1>(), of.template operator()<2>(), of.template operator()<3>(),
                    of.template operator()<4>()}
      .at(channels - 1);
}

class BilateralKernel final : public PatchKernel {
 public:
  explicit BilateralKernel(const KernelSetup& setup)
      : PatchKernel(setup),
        rule_(*node_.gather_as<ops::Bilateral>()),
        to_floats_(point_kernel(setup.target, ops::Cast{}, source_.type(), SampleType::f32)),
        to_samples_(point_kernel(setup.target, ops::Cast{}, SampleType::f32, source_.type())),
        steps_(rule_.precise ? steps_for<true>(source_.planes()) : steps_for<false>(source_.planes())) {
    for (int dy = 0; dy <= rule_.radius_y; ++dy) reaches_.push_back(rule_.reach(dy));
    for (int dy = 0; dy <= rule_.radius_y && std::max(rule_.radius_x, rule_.radius_y) <= largest_paired_radius; ++dy) {
      for (int dx = dy == 0 ? 1 : -reaches_[dy]; dx <= reaches_[dy]; ++dx, kept_rows_ += dy + 1)
        pairs_.push_back({dx, dy, kept_rows_});
    }
    // With its margins, a row of weights still fills whole vectors.
    const int width = source_.planes() == 1 ? 768 : 384;
    set_patch(pairs_.empty() ? core::Size{width, 64} : core::Size{width - 16, 128});
    fewest_rows_ = 32;
  }

 private:
  // Beyond this, fetching a weight from the cache takes as long as computing it with AVX-512.
  static constexpr int largest_paired_radius = 4;

  // A later tap, whose weights are kept until the row that it is in.
  struct Pair {
    int dx, dy;
    int first_row;
  };

  struct Memory {
    PlaneRows samples, floats, sums, out;
    PlaneRows kept;  // Of weights.
    float* centre;   // The weights that pixels give themselves.
    float* nearness;
    Tap* taps;
  };

  // Left of the patch, so that its own pixels are aligned.
  [[nodiscard]] int margin() const { return core::round_up(rule_.radius_x, 16); }

  Memory carve(Scratch& scratch) const {
    const core::Size loaded{patch_.width + 2 * rule_.radius_x, patch_.height + 2 * rule_.radius_y};
    return {source_.room(scratch, loaded),
            scratch.planes(source_.planes(), sizeof(float), {loaded.width + 2 * margin(), loaded.height}),
            scratch.planes(source_.planes() + 1, sizeof(float), {patch_.width, 1}),
            results(scratch, 1),
            scratch.planes(1, sizeof(float), {patch_.width + rule_.radius_x, kept_rows_}),
            scratch.take<float>(patch_.width),
            scratch.take<float>(2 * rule_.radius_x + 1),
            scratch.take<Tap>(2 * pairs_.size() + 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  static Centres centres_at(const PlaneRows& in, int x, int y, int count) {
    return {in.at<float>(0, x, y), in.plane_stride / std::ptrdiff_t{sizeof(float)}, count};
  }

  // It starts with the first pixel that the patch pairs with.
  static float* kept_row(const Pair& pair, const Rect& rect, int y, const Memory& memory) {
    return memory.kept.at<float>(0, 0, pair.first_row + (y - rect.y + pair.dy) % (pair.dy + 1));
  }

  void weigh_pairs(const PlaneRows& in, const Rect& rect, int y, const Memory& memory) const {
    for (const Pair& pair : pairs_) {
      if (y + pair.dy < rect.y) continue;
      const int left = rect.x - std::max(pair.dx, 0);
      steps_.weigh(centres_at(in, left, y, rect.width + std::abs(pair.dx)),
                   {in.at<float>(0, left + pair.dx, y + pair.dy), kept_row(pair, rect, y, memory)},
                   rule_.nearness(pair.dx, pair.dy), rule_.color);
    }
  }

  void filter_by_pairs(const PlaneRows& in, const Rect& rect, int y, const Memory& memory) const {
    for (int row = y == rect.y ? y - rule_.radius_y : y; row <= y; ++row) weigh_pairs(in, rect, row, memory);
    Tap* const centre = memory.taps + pairs_.size();
    *centre = {in.at<float>(0, rect.x, y), memory.centre};
    // A pixel with a NaN or an infinity differs even from itself. Any other gives itself the same weight.
    if (y == rect.y || source_.type() == SampleType::f32)
      steps_.weigh(centres_at(in, rect.x, y, rect.width), *centre, rule_.nearness(0, 0), rule_.color);
    for (std::ptrdiff_t i = 1; const Pair& pair : pairs_) {
      centre[i] = {in.at<float>(0, rect.x + pair.dx, y + pair.dy),
                   kept_row(pair, rect, y, memory) + std::max(pair.dx, 0)};
      centre[-i++] = {in.at<float>(0, rect.x - pair.dx, y - pair.dy),
                      kept_row(pair, rect, y - pair.dy, memory) + std::max(-pair.dx, 0)};
    }
    steps_.add(centres_at(in, rect.x, y, rect.width), {memory.taps, 2 * pairs_.size() + 1}, memory.sums);
  }

  void filter_by_chords(const PlaneRows& in, const Rect& rect, int y, const Memory& memory) const {
    const std::ptrdiff_t plane = in.plane_stride / sizeof(float);
    const float* centre = in.at<float>(0, rect.x, y);
    std::fill_n(memory.sums.first, (source_.planes() + 1) * memory.sums.plane_stride, std::byte{0});
    for (int dy = -rule_.radius_y; dy <= rule_.radius_y; ++dy) {
      throw_if_stopped();
      const int reach = reaches_[std::abs(dy)];
      for (int dx = -reach; dx <= reach; ++dx) memory.nearness[dx + reach] = rule_.nearness(dx, dy);
      steps_.chord({centre,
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
      pairs_.empty() ? filter_by_chords(floats, rect, y, memory) : filter_by_pairs(floats, rect, y, memory);
      convert(to_samples_, memory.sums.from(rect.x, y), memory.out.from(rect.x, y), y, rect.width);
      store(patch, memory.out.from(rect.x, y), y, y + 1);
    }
  }

  ops::Bilateral rule_;
  RowKernel to_floats_;
  RowKernel to_samples_;
  Steps steps_;
  std::vector<Pair> pairs_;
  int kept_rows_ = 0;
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
