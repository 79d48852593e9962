// The reference against each stage's formula in doubles. The backends share their arithmetic with the reference, and
// so would share its mistakes; nothing here uses any of it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using apps::sample_at;

// What a formula sees of one output sample.
struct Point {
  const Image& image;
  const Image& other_image;
  int x;
  int y;
  int channel;
  double full = full_scale(image.format().type);
  double v = at(0, 0);
  double other = sample_at(other_image, x % image.width(), y % image.height(), channel % image.format().channels());

  // With the `symmetric` border, by folding the coordinate back until it is inside.
  [[nodiscard]] double at(int dx, int dy) const {
    const auto fold = [](int i, int size) {
      while (i < 0 || i >= size) i = i < 0 ? -1 - i : 2 * size - 1 - i;
      return i;
    };
    return sample_at(image, fold(x + dx, image.width()), fold(y + dy, image.height()),
                     channel % image.format().channels());
  }
  [[nodiscard]] double color(int index) const { return sample_at(image, x, y, index); }
  [[nodiscard]] double luma() const { return 0.299 * color(0) + 0.587 * color(1) + 0.114 * color(2); }

  template <class Weight>
  [[nodiscard]] double mean(int rx, int ry, const Weight& weight) const {
    double sum = 0;
    double total = 0;
    for (int dy = -ry; dy <= ry; ++dy) {
      for (int dx = -rx; dx <= rx; ++dx) {
        sum += weight(dx, dy) * at(dx, dy);
        total += weight(dx, dy);
      }
    }
    return sum / total;
  }
  [[nodiscard]] double blur(double sigma) const {
    const auto radius = static_cast<int>(std::ceil(3 * sigma));
    return mean(radius, radius,
                [sigma](int dx, int dy) { return std::exp(-(dx * dx + dy * dy) / (2 * sigma * sigma)); });
  }
  [[nodiscard]] double gradient(int ux, int uy) const {
    const auto side = [&](int sign) {
      return at(sign * ux - uy, sign * uy - ux) + 2 * at(sign * ux, sign * uy) + at(sign * ux + uy, sign * uy + ux);
    };
    return side(1) - side(-1);
  }
  // The greatest of `sign` times the samples in a disk about (cx, cy), times `sign`.
  [[nodiscard]] double extreme(int radius, int sign, int cx = 0, int cy = 0) const {
    double best = sign * at(cx, cy);
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx)
        best = dx * dx + dy * dy <= radius * radius ? std::max(best, sign * at(cx + dx, cy + dy)) : best;
    }
    return sign * best;
  }
  [[nodiscard]] double opening(int sign) const {
    return sign * std::max({sign * extreme(1, -sign), sign * extreme(1, -sign, 1, 0), sign * extreme(1, -sign, -1, 0),
                            sign * extreme(1, -sign, 0, 1), sign * extreme(1, -sign, 0, -1)});
  }
  [[nodiscard]] double pixel(int column, int row) const { return at(column - x, row - y); }
  [[nodiscard]] double median(int rx, int ry) const {
    std::vector<double> samples;
    for (int i = 0; i < (2 * rx + 1) * (2 * ry + 1); ++i)
      samples.push_back(at(i % (2 * rx + 1) - rx, i / (2 * rx + 1) - ry));
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  }
  // At a position where pixel centres are at 0.5.
  [[nodiscard]] double interpolated(double across, double down, double (*kernel)(double)) const {
    double sum = 0;
    for (int i = 0; i < 25; ++i) {
      const int column = static_cast<int>(std::floor(across)) + i % 5 - 2;
      const int row = static_cast<int>(std::floor(down)) + i / 5 - 2;
      sum += kernel(column + 0.5 - across) * kernel(row + 0.5 - down) * pixel(column, row);
    }
    return sum;
  }
  // `weight(offset, scale)` is that of a pixel whose centre is `offset` pixels from the result's.
  template <class Weight>
  [[nodiscard]] double resized(int width, int height, const Weight& weight, bool by_alpha = false) const {
    const double sx = 1.0 * image.width() / width;
    const double sy = 1.0 * image.height() / height;
    double sum = 0;
    double total = 0;
    for (int row = 0; row < image.height(); ++row) {
      for (int column = 0; column < image.width(); ++column) {
        const double share = weight(column + 0.5 - (x + 0.5) * sx, sx) * weight(row + 0.5 - (y + 0.5) * sy, sy) *
                             (by_alpha && channel < 3 ? sample_at(image, column, row, 3) : 1);
        sum += share == 0 ? 0 : share * pixel(column, row);
        total += share;
      }
    }
    return sum / total;
  }
  [[nodiscard]] std::vector<double> sorted_tile(int size) const {
    std::vector<double> samples;
    for (int row = y * size; row < std::min((y + 1) * size, image.height()); ++row) {
      for (int column = x * size; column < std::min((x + 1) * size, image.width()); ++column)
        samples.push_back(sample_at(image, column, row, channel));
    }
    std::ranges::sort(samples);
    return samples;
  }
};

double tent(double offset) { return std::max(1 - std::abs(offset), 0.0); }

double keys(double offset) {
  const double d = std::abs(offset);
  return d < 1 ? 1.5 * d * d * d - 2.5 * d * d + 1 : (d < 2 ? -0.5 * d * d * d + 2.5 * d * d - 4 * d + 2 : 0);
}

double wide_tent(double offset, double scale) { return tent(offset / std::max(scale, 1.0)); }

double covered(double offset, double scale) {
  return std::max(std::min(offset + 0.5, scale / 2) - std::max(offset - 0.5, -scale / 2), 0.0);
}

double rotated(const Point& p, double degrees, double (*kernel)(double)) {
  const std::complex centre(p.image.width() / 2.0, p.image.height() / 2.0);
  const std::complex from = centre + (std::complex<double>(p.x + 0.5, p.y + 0.5) - centre) *
                                         std::polar(1.0, degrees * std::numbers::pi / 180);
  return p.interpolated(from.real(), from.imag(), kernel);
}

double bilateral(const Point& p) {
  return p.mean(3, 3, [&](int dx, int dy) {
    double distance = 0;
    for (int c = 0; c < 3; ++c)
      distance += std::abs(Point{p.image, p.other_image, p.x, p.y, c}.at(dx, dy) - p.color(c));
    return dx * dx + dy * dy > 9 ? 0
                                 : std::exp(-(dx * dx + dy * dy) / 2.0 - std::pow(distance / (0.6 * p.full), 2) / 2);
  });
}

// The mean of the nearest samples of the wanted colour in a `grbg` mosaic, which is mirrored without its edge.
double demosaiced(const Point& p) {
  const auto has_color = [&](int dx, int dy) {
    return std::array{1, 0, 2, 1}[(p.y + dy + 2) % 2 * 2 + (p.x + dx + 2) % 2] == p.channel;
  };
  if (has_color(0, 0)) return p.v;
  const auto mirrored = [](int i, int size) { return size - 1 - std::abs(size - 1 - std::abs(i)); };
  double sum = 0;
  int count = 0;
  for (int i = 0; i < 9; ++i) {
    if (!has_color(i % 3 - 1, i / 3 - 1)) continue;
    sum += p.pixel(mirrored(p.x + i % 3 - 1, p.image.width()), mirrored(p.y + i / 3 - 1, p.image.height()));
    ++count;
  }
  return sum / count;
}

double ycbcr(const Point& p) {
  const double zero = p.full == 1 ? 0.5 : (p.full + 1) / 2;
  return std::array{p.luma(), zero + (p.color(2) - p.luma()) / 1.772,
                    zero + (p.color(0) - p.luma()) / 1.402}[p.channel];
}

double hsv(const Point& p) {
  const auto [low, high] = std::minmax({p.color(0), p.color(1), p.color(2)});
  if (p.channel > 0) return p.channel == 2 ? high : (high > 0 ? p.full * (high - low) / high : 0);
  const int top = p.color(0) == high ? 0 : (p.color(1) == high ? 1 : 2);
  return high == low
             ? 0
             : p.full * std::fmod(6 + 2 * top + (p.color((top + 1) % 3) - p.color((top + 2) % 3)) / (high - low), 6) /
                   6;
}

double rgb_from_hsv(const Point& p) {
  const double sixths = 6 * (p.color(0) / p.full - std::floor(p.color(0) / p.full));
  const double part = sixths - std::floor(sixths);
  const double s = p.color(1) / p.full;
  const std::array ramp{1.0, 1 - s * part, 1 - s, 1 - s, 1 - s * (1 - part), 1.0};
  return p.color(2) * ramp[(static_cast<int>(sixths) + 6 - 2 * p.channel) % 6];
}

double rgb_from_ycbcr(const Point& p) {
  const double zero = p.full == 1 ? 0.5 : (p.full + 1) / 2;
  const double red = p.color(0) + 1.402 * (p.color(2) - zero);
  const double blue = p.color(0) + 1.772 * (p.color(1) - zero);
  return std::array{red, (p.color(0) - 0.299 * red - 0.114 * blue) / 0.587, blue}[p.channel];
}

struct Formula {
  std::string pipeline;
  double (*value)(const Point& p);
  bool exact = false;  // For integers: the rounded value itself, not one within 1 of it.
  ColorModel color = ColorModel::rgb;
};

const std::vector<Formula>& formulas() {
  using P = const Point&;
  constexpr bool exact = true;
  static const std::vector<Formula> list{
      {"gray",
       [](P p) {
         return p.full == 1 ? p.luma() : (9798 * p.color(0) + 19235 * p.color(1) + 3735 * p.color(2)) / 32768;
       },
       exact},
      {"color(ycbcr)", ycbcr},
      {"color(hsv)", hsv},
      {"color(rgb)", rgb_from_hsv, false, ColorModel::hsv},
      {"color(rgb)", rgb_from_ycbcr, false, ColorModel::ycbcr},
      {"flatten(30%)", [](P p) { return std::lerp(0.3 * p.full, p.v, p.color(3) / p.full); }, false, ColorModel::rgba},
      {"channel(1)", [](P p) { return p.color(1); }, exact},
      {"convert(u16)", [](P p) { return p.v * 65535 / p.full; }},
      {"convert(f32, scale=0.37, offset=-2)", [](P p) { return 0.37 * p.v - 2; }},
      {"layout(planar)", [](P p) { return p.v; }, exact},
      {"linear([1.37, 0.61, -0.43], 10%)",
       [](P p) { return std::array{1.37, 0.61, -0.43}[p.channel] * p.v + 0.1 * p.full; }},
      {"invert", [](P p) { return p.full - p.v; }, exact},
      {"abs", [](P p) { return std::abs(p.v); }, exact},
      {"clamp(20%, 60%)", [](P p) { return std::clamp(p.v, 0.2 * p.full, 0.6 * p.full); }, exact},
      {"gamma(0.45)", [](P p) { return p.v < 0 ? 0 : p.full * std::pow(p.v / p.full, 0.45); }},
      {"gamma(7.5)", [](P p) { return p.v < 0 ? 0 : p.full * std::pow(p.v / p.full, 7.5); }},
      {find_stage("lut").examples[0], [](P p) { return std::floor(std::floor(p.v / 32) * 255 / 7); }, exact},
      {"threshold(50%)", [](P p) { return p.v > p.full / 2 ? p.full : 0; }, exact},
      {"normalize(0.45, [0.2, 0.3, 0.4])", [](P p) { return (p.v / p.full - 0.45) / (0.2 + 0.1 * p.channel); }},
      {"color_matrix([[0.21, 0.3, 0.1, 1], [0.42, 0.3, 0.1, 2], [0.63, 0.3, 0.1, 3]])",
       [](P p) { return (0.21 * p.color(0) + 1) * (p.channel + 1) + 0.3 * p.color(1) + 0.1 * p.color(2); }},
      {"add(other)", [](P p) { return p.v + p.other; }, exact},
      {"subtract(other)", [](P p) { return p.v - p.other; }, exact},
      {"subtract(other, type=i16)", [](P p) { return p.v - p.other; }},
      {"absdiff(other)", [](P p) { return std::abs(p.v - p.other); }, exact},
      {"minimum(other)", [](P p) { return std::min(p.v, p.other); }, exact},
      {"maximum(other)", [](P p) { return std::max(p.v, p.other); }, exact},
      {"multiply(other)", [](P p) { return p.v * p.other / p.full; }},
      {"multiply(0.37, scale=3)", [](P p) { return p.v * 0.37 * 3; }},
      {"divide(other)", [](P p) { return p.other == 0 ? 0 : p.full * p.v / p.other; }},
      {"divide(7)", [](P p) { return p.v / 7; }, exact},
      {"blend(other, 0.317)", [](P p) { return std::lerp(p.v, p.other, 0.317); }},
      {"gaussian(0.8, border=symmetric)", [](P p) { return p.blur(0.8); }},
      {"gaussian(4, border=symmetric)", [](P p) { return p.blur(4); }},
      {"box([9, 5], border=symmetric)", [](P p) { return p.mean(4, 2, [](int, int) { return 1; }); }, exact},
      {"correlate([[0.11, 0, -0.2], [0, 0.7, 0], [0, 0.33, 0]], border=symmetric)",
       [](P p) { return 0.11 * p.at(-1, -1) - 0.2 * p.at(1, -1) + 0.7 * p.v + 0.33 * p.at(0, 1); }},
      {"convolve([[0.11, 0.33, 0], [0, 0, 0], [0.07, 0.21, 0]], border=symmetric)",
       [](P p) { return 0.11 * p.at(1, 1) + 0.33 * p.at(0, 1) + 0.07 * p.at(1, -1) + 0.21 * p.at(0, -1); }},
      {"sobel(x, border=symmetric)", [](P p) { return p.gradient(1, 0); }, exact},
      {"sobel(y, border=symmetric)", [](P p) { return p.gradient(0, 1); }, exact},
      {"sobel(border=symmetric)", [](P p) { return std::hypot(p.gradient(1, 0), p.gradient(0, 1)); }},
      {"laplacian(border=symmetric)", [](P p) { return p.at(-1, 0) + p.at(1, 0) + p.at(0, -1) + p.at(0, 1) - 4 * p.v; },
       exact},
      {"unsharp(1.2, 2.5, border=symmetric)", [](P p) { return p.v + 2.5 * (p.v - p.blur(1.2)); }},
      {"jacobi(border=symmetric)", [](P p) { return (p.at(-1, 0) + p.at(1, 0) + p.at(0, -1) + p.at(0, 1) + p.v) / 5; },
       exact},
      {"erode(11, disk, border=symmetric)", [](P p) { return p.extreme(5, -1); }, exact},
      {"dilate(7, disk, border=symmetric)", [](P p) { return p.extreme(3, 1); }, exact},
      {"open(3, cross, border=symmetric)", [](P p) { return p.opening(1); }, exact},
      {"close(3, cross, border=symmetric)", [](P p) { return p.opening(-1); }, exact},
      {"median([5, 3], border=symmetric)", [](P p) { return p.median(2, 1); }, exact},
      {"bilateral(1, 60%, border=symmetric)", bilateral},
      {"demosaic(grbg)", demosaiced, exact, ColorModel::gray},
      {"resize(29, 53)", [](P p) { return p.resized(29, 53, wide_tent); }},
      {"resize(31, 13)", [](P p) { return p.resized(31, 13, wide_tent, true); }, false, ColorModel::rgba},
      {"resize(29, 23, antialias=false)",
       [](P p) { return p.resized(29, 23, [](double offset, double) { return tent(offset); }); }},
      {"resize(20, 45, filter=area)", [](P p) { return p.resized(20, 45, covered); }, exact},
      {"letterbox(47, 31)", [](P p) { return p.v; }, exact},
      {"crop(5, 2, 30, 20)", [](P p) { return p.at(5, 2); }, exact},
      {"center_crop(40, 26)", [](P p) { return p.at(4, 2); }, exact},
      {"pad(3, 1, 60, 0, border=symmetric)", [](P p) { return p.at(-3, -1); }, exact},
      {"flip(x)", [](P p) { return p.pixel(46 - p.x, p.y); }, exact},
      {"transpose", [](P p) { return p.pixel(p.y, p.x); }, exact},
      {"rotate(25, border=symmetric)", [](P p) { return rotated(p, 25, tent); }},
      {"rotate(-100, filter=cubic, border=symmetric)", [](P p) { return rotated(p, -100, keys); }},
      {"warp_affine([[1.3, 0.7, 3], [0, 0.9, -1]], border=symmetric)",
       [](P p) { return p.interpolated((p.x - 2.5 - 0.7 * (p.y + 1.5) / 0.9) / 1.3, (p.y + 1.5) / 0.9, tent); }},
      {"warp_perspective([[1, 0, 0], [0, 1, 0], [0.011, 0, 1]], border=symmetric)",
       [](P p) {
         return p.interpolated((p.x + 0.5) / (1 - 0.011 * (p.x + 0.5)), (p.y + 0.5) / (1 - 0.011 * (p.x + 0.5)), tent);
       }},
      {"tile_median(6)", [](P p) { return p.sorted_tile(6)[p.sorted_tile(6).size() / 2]; }, exact},
      {"tile_percentile(6, 30)", [](P p) { return p.sorted_tile(6)[p.sorted_tile(6).size() * 30 / 100]; }, exact},
      {"tile_min(5)", [](P p) { return p.sorted_tile(5).front(); }, exact},
      {"tile_max(5)", [](P p) { return p.sorted_tile(5).back(); }, exact},
      {"tile_mean(4)",
       [](P p) {
         const std::vector<double> samples = p.sorted_tile(4);
         return std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
       },
       exact}};
  return list;
}

void check(const Formula& formula, SampleType type) {
  const ImageSpec spec{47, 31, {formula.color, type}};
  if (!accepts(formula.pipeline, spec, {{"other", spec}})) {
    EXPECT_TRUE(formula.pipeline.starts_with("lut")
                    ? type != SampleType::u8
                    : formula.pipeline.starts_with("demosaic") && type != SampleType::u8 && type != SampleType::u16)
        << "refused";
    return;
  }
  const Image input = apps::noise(spec, 1);
  const Image other = apps::noise(spec, 2);
  const Image output = reference_engine().run(formula.pipeline, input, {.with = {{"other", other}}});
  const SampleType result = output.format().type;
  double largest = full_scale(type);
  double worst = 0;
  double bias = 0;
  for (int y = 0; y < output.height(); ++y) {
    for (int x = 0; x < output.width(); ++x) {
      for (int c = 0; c < output.format().channels(); ++c) {
        double wanted = formula.value({input, other, x, y, c});
        if (result != SampleType::f32)
          wanted = std::clamp(std::floor(wanted + 0.5), result == SampleType::i16 ? -32768.0 : 0.0, full_scale(result));
        largest = std::max(largest, std::abs(wanted));
        const double error = sample_at(output, x, y, c) - wanted;
        ASSERT_FALSE(std::isnan(error));
        worst = std::max(worst, std::abs(error));
        bias += error / (output.width() * output.height() * output.format().channels());
      }
    }
  }
  EXPECT_LE(worst, result == SampleType::f32 ? 1e-5 * largest : (formula.exact ? 0 : 1));
  EXPECT_LE(std::abs(bias), result == SampleType::f32 ? 1e-6 * largest : 0.01);
}

TEST(Formulas, HoldForEverySampleType) {
  for (const Formula& formula : formulas()) {
    for (const SampleType type : {SampleType::u8, SampleType::u16, SampleType::i16, SampleType::f32}) {
      SCOPED_TRACE(fmt::format("{} on {}", formula.pipeline.substr(0, 80), to_string(type)));
      check(formula, type);
    }
  }
}

TEST(Formulas, OrPeersCoverEveryStage) {
  const std::string peers = content_of("tests/api/stages/peers_test.py") + content_of("tests/python/test_formula.py") +
                            content_of("tests/python/test_tone.py") + content_of("tests/python/test_objects.py") +
                            content_of("tests/python/test_stacks.py");
  for (const StageInfo& info : stages()) {
    if (peers.find(fmt::format("def test_{}_", info.name)) != std::string::npos) continue;
    EXPECT_TRUE(std::ranges::any_of(formulas(), [&](const Formula& formula) {
      return formula.pipeline.substr(0, formula.pipeline.find('(')) == info.name;
    })) << info.name;
  }
}

TEST(Formulas, FloatGammaIsAccurateFromDenormalsToHugeValues) {
  const Image input = generate({2000, 1, gray32f}, [](int x, int, int) { return std::pow(10.0, -44 + 0.041 * x); });
  for (const double exponent : {0.05, 0.45, 1.0, 2.25, 30.0}) {
    const Image output = reference_engine().run(gamma(exponent), input);
    for (int x = 0; x < input.width(); ++x) {
      const double wanted = std::pow(sample_at(input, x, 0, 0), static_cast<double>(static_cast<float>(exponent)));
      if (wanted < 3e38) {
        ASSERT_NEAR(sample_at(output, x, 0, 0), wanted, 5e-6 * wanted + 3e-45) << x << " to the " << exponent;
      }
    }
  }
}

TEST(Formulas, EveryFlatImageStaysFlatUnderAnyBlur) {
  const Image levels = generate({1, 65536, gray16}, [](int, int y, int) { return y; });
  for (const char* blur : {"gaussian(0.3, [3, 1])", "gaussian(3, [19, 1])", "gaussian(30, [181, 1])"}) {
    EXPECT_TRUE(same(levels, reference_engine().run(blur, levels))) << blur;
  }
}

}  // namespace
}  // namespace pixlane::test
