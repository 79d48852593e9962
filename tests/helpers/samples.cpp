// Images for tests: written out, or seeded and random.
#include "tests/helpers/samples.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "api/ops/half.hpp"
#include "api/program/sample_types.hpp"

namespace pixlane::test {

Image generate(const ImageSpec& spec, const std::function<double(int x, int y, int channel)>& sample) {
  Image image(spec);
  const bool halves = spec.format.type == SampleType::f16;
  with_sample_type(core::storage_type(spec.format.type), [&]<class T>() {
    for (int y = 0; y < spec.height; ++y) {
      for (int x = 0; x < spec.width; ++x) {
        for (int c = 0; c < spec.format.channels(); ++c) {
          const double number = sample(x, y, c);
          auto value = static_cast<T>(halves ? ops::half_from_float(static_cast<float>(number)) : number);
          if (spec.format.type == SampleType::i32) value = static_cast<T>(ops::integer_bits(number));
          std::memcpy(image.view().address(x, y, c), &value, sizeof value);
        }
      }
    }
  });
  return image;
}

Image image_of(const char* format, const Rows& rows) {
  const Format parsed = Format::parse(format);
  const int channels = parsed.channels();
  return generate({static_cast<int>(rows[0].size()) / channels, static_cast<int>(rows.size()), parsed},
                  [&](int x, int y, int c) { return rows[y].at(x * channels + c); });
}

Image flat(const ImageSpec& spec, double value) {
  return generate(spec, [value](int, int, int) { return value; });
}

Image Random::image(const ImageSpec& spec) {
  using Limits = std::numeric_limits<float>;
  const SampleType type = spec.format.type;
  const bool floats = type == SampleType::f32 || type == SampleType::f16;
  // Any bits, of which some would be NaNs or denormals as floats.
  if (type == SampleType::i32)
    return generate(spec, [&](int, int, int) { return static_cast<std::int32_t>(bits_()) >> between(0, 3) * 8; });
  const double low = floats ? -0.25 : (type == SampleType::i16 ? -32768 : 0);
  const double high = floats ? 1.25 : full_scale(type);
  const auto any = [&] { return floats ? real(low, high) : between(static_cast<int>(low), static_cast<int>(high)); };
  const std::vector<double> levels{any(), any(), low, high};
  const std::vector<double> special{Limits::quiet_NaN(),
                                    -Limits::quiet_NaN(),
                                    Limits::infinity(),
                                    -Limits::infinity(),
                                    0.0,
                                    -0.0,
                                    1e-40,
                                    -3e-39,
                                    3e38,
                                    1e-25,
                                    70000};
  const int style = between(0, 3);
  return generate(spec, [&](int, int, int) {
    if (style == 0) return pick(levels);
    // Few enough that most windows are free of them.
    if (style == 1 && one_in(floats ? 150 : 3)) return pick(floats ? special : levels);
    return any();
  });
}

Format Random::format() {
  using enum ColorModel;
  Format format{pick<ColorModel>({gray, gray, gray, gray_alpha, rgb, rgb, rgb, rgba, bgr, bgra, ycbcr, hsv, bands}),
                pick<SampleType>({SampleType::u8, SampleType::u8, SampleType::u16, SampleType::i16, SampleType::f32}),
                one_in(3) ? Layout::planar : Layout::interleaved};
  if (format.is_bands()) format.bands = between(2, max_channels);
  return format;
}

}  // namespace pixlane::test
