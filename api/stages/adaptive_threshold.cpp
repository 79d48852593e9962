// The stage `adaptive_threshold`.
#include <cmath>

#include "api/stages/calculator.hpp"
#include "api/stages/channels.hpp"
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& method_names() {
  static const auto& names = lasting_words({"mean", "gaussian", "sauvola"});
  return names;
}

// scikit-image's: the window holds three sigma on each side, and the weights go on to four.
std::vector<float> weights_for(int side) {
  const double sigma = (side - 1) / 6.0;
  return side == 1 ? std::vector{1.0F}
                   : bell(sigma, std::min(2 * static_cast<int>(std::lround(4 * sigma)) + 1, max_window));
}

// A share of a level by which a sum of floats may have missed it. Without this, a flat area could fall on either side
// of its own mean.
double rounding_of(Size window, ThresholdMethod method, SampleType type) {
  const auto [width, height] = window;
  const bool sums_are_exact = method != ThresholdMethod::gaussian && type != SampleType::f32 &&
                              (full_scale(type) + 1) * width * height <= 0x1p24;
  return 0x1p-22 + (sums_are_exact ? 0 : (width + height) * 0x1p-26);
}

// Up to this width and height together, adding up every tap is faster than a `Box` of floats.
constexpr int longest_plain_sums = 70;

class Lowering {
 public:
  Lowering(const Arguments& arguments, const Planes& input, StageBuilder& builder)
      : arguments_(arguments),
        input_(input),
        builder_(builder),
        calculate_(builder, input.ids[0]),
        method_(arguments.choice<ThresholdMethod>("method")),
        stencil_(with_border({Box{}, arguments.window("size")}, arguments, input)) {
    const auto [width, height] = stencil_.window;
    if (method_ == ThresholdMethod::gaussian) {
      const Separable filter{weights_for(width), weights_for(height)};
      stencil_.filter = filter;
      stencil_.window = {static_cast<int>(filter.across.size()), static_cast<int>(filter.down.size())};
    } else if (width + height <= longest_plain_sums) {
      stencil_.filter = Separable{std::vector(width, 1.0F), std::vector(height, 1.0F)};
      weights_ = width * height;
    }
  }

  Planes run() {
    const SampleType type = input_.spec.format.type;
    const std::vector<double> offsets = arguments_.per_channel("offset", colors_of(input_), full_scale(type));
    const bool is_sauvola = method_ == ThresholdMethod::sauvola;
    const std::vector<PlaneId> sums = window_sums(false);
    const std::vector<PlaneId> squares = is_sauvola ? window_sums(true) : sums;
    return map_colors(input_, type, builder_, [&](PlaneId plane, int c) {
      PlaneId level = is_sauvola ? sauvola(mean_from(sums[c]), mean_from(squares[c])) : mean_from(sums[c]);
      const PlaneId size = calculate_(ops::AbsoluteDifference{}, {level, calculate_.number(0)});
      const PlaneId margin =
          calculate_(ops::Product{}, {size, calculate_.varying(rounding_of(stencil_.window, method_, type))});
      level = calculate_(ops::Subtract{}, {calculate_(ops::Add{}, {level, margin}), calculate_.varying(offsets[c])});
      const PlaneId is_above = calculate_(ops::Greater{}, {builder_.cast(plane, SampleType::f32), level});
      const PlaneId full = calculate_.number(static_cast<float>(full_scale(type)));
      return calculate_.result(calculate_(ops::Product{}, {is_above, full}), type);
    });
  }

 private:
  // Unrounded, of the samples or of their squares. Each use casts them anew, so that no floats are kept for the next.
  std::vector<PlaneId> window_sums(bool of_squares) {
    Planes samples = input_;
    Stencil stencil = stencil_;
    const bool needs_floats = of_squares || std::holds_alternative<Box>(stencil.filter) || stencil.window == Size{1, 1};
    for (std::size_t c = 0; c < samples.ids.size() && needs_floats; ++c) {
      PlaneId& plane = samples.ids[c] = builder_.cast(samples.ids[c], SampleType::f32);
      if (!of_squares) continue;
      plane = builder_.map(ops::Product{}, {plane, plane}, SampleType::f32);
      stencil.fills[c] *= stencil.fills[c];
    }
    if (stencil.window == Size{1, 1}) return samples.ids;
    // As a pass of its own, the window is fused with the rest only where that is faster.
    builder_.next_pass();
    const std::vector<PlaneId> sums = builder_.stencil(stencil, samples, SampleType::f32).ids;
    builder_.next_pass();
    return sums;
  }

  PlaneId mean_from(PlaneId sum) {
    return weights_ == 1 ? sum : calculate_(ops::Product{}, {sum, calculate_.varying(1.0 / weights_)});
  }

  // mean * (1 + k * (deviation / range - 1)), where the range is half of the type's, and a float's is from -1 to 1.
  PlaneId sauvola(PlaneId mean, PlaneId mean_square) {
    const SampleType type = input_.spec.format.type;
    const double range = type == SampleType::f32 ? 1 : (type == SampleType::u8 ? 127.5 : 32767.5);
    const double k = arguments_.number("k");
    const PlaneId variance = calculate_(ops::Subtract{}, {mean_square, calculate_(ops::Product{}, {mean, mean})});
    const PlaneId deviation =
        calculate_(ops::SquareRoot{}, {calculate_(ops::Maximum{}, {variance, calculate_.number(0)})});
    const ops::Affine factor{static_cast<float>(k / range), static_cast<float>(1 - k)};
    return calculate_(ops::Product{}, {mean, builder_.map(factor, {deviation}, SampleType::f32)});
  }

  const Arguments& arguments_;
  const Planes& input_;
  StageBuilder& builder_;
  Calculator calculate_;
  ThresholdMethod method_;
  Stencil stencil_;
  int weights_ = 1;  // Their sum.
};

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  return Lowering(arguments, input, builder).run();
}

}  // namespace

Stage adaptive_threshold_stage() {
  return {
      describe_stencil(
          {.name = "adaptive_threshold",
           .help =
               "Full scale where v > t - offset, else 0. As in scikit-image, the level t is that of the window round "
               "the pixel.",
           .parameters = {{.name = "size", .kind = ParameterKind::window, .help = "the window", .required = true},
                          {.name = "offset",
                           .kind = ParameterKind::levels,
                           .help = "how far below t a sample may be",
                           .default_value = 0},
                          {.name = "method",
                           .kind = ParameterKind::word,
                           .help = "how t is found; the gaussian's sigma is (size - 1) / 6",
                           .default_value = "mean",
                           .named_only = true,
                           .words = method_names()},
                          {.name = "k",
                           .help = "for sauvola: the share by which t lies below the mean of a flat window",
                           .default_value = 0.2,
                           .named_only = true}},
           .examples = {"adaptive_threshold(15, 2%)", "adaptive_threshold([7, 3], method=gaussian, border=symmetric)",
                        "gray | adaptive_threshold(25, method=sauvola, k=0.3, fill=50%)"}}),
      lower, GridEffect::none, check_border};
}

}  // namespace core

Pipeline adaptive_threshold(const AdaptiveThresholdOptions& options) {
  return core::bordered("adaptive_threshold",
                        {{"size", options.size},
                         {"offset", options.offset},
                         {"method", core::word_for(options.method, core::method_names())},
                         {"k", options.k}},
                        options);
}

}  // namespace pixlane
