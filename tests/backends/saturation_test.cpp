// Every value of every integer type, scaled past each point at which a narrower number would wrap.
#include <fmt/core.h>

#include <algorithm>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class Saturation : public OnEachBackend {
 protected:
  // `stage` multiplies by its `{0}`. Whole factors keep every product that is within range exact in a float.
  static void sweep(const char* stage, SampleType from, SampleType to) {
    const auto lowest = [](SampleType type) { return type == SampleType::i16 ? -32768.0 : 0.0; };
    const ImageSpec spec{256, from == SampleType::u8 ? 1 : 256, {ColorModel::rgb, from}};
    const auto value = [&](int x, int y, int /*channel*/) { return lowest(from) + y * 256 + x; };
    const Image input = generate(spec, value);
    for (const double factor : {2.0, -1.0, 200.0, -200.0, 257.0, 4e4, 65537.0, 1e7, -1e7, 0x1p25, 0x1p32, 1e30}) {
      if (small_cases_only() && factor != 200) continue;
      const Pipeline pipeline = fmt::format(fmt::runtime(stage), factor, to_string(to));
      const Image expected = generate({spec.width, spec.height, {ColorModel::rgb, to}}, [&](int x, int y, int c) {
        return std::clamp(factor * value(x, y, c), lowest(to), full_scale(to));
      });
      for (const Setting& setting : settings_of(GetParam())) {
        const Image result(expected.spec());
        setting.engine.prepare(pipeline, spec).run(input, result);
        ASSERT_TRUE(same(expected, result)) << pipeline.text() << " on " << spec.name() << ", " << setting.name;
      }
    }
  }

  static constexpr std::array integers{SampleType::u8, SampleType::u16, SampleType::i16};
};

TEST_P(Saturation, HoldsInWeightedSums) {
  // The second kernel separates. The third does not, and its corner is too light to change a result.
  for (const char* stage : {"correlate([[{0}]])", "convolve([[0, 0, 0], [0, {0}, 0], [0, 0, 0]])",
                            "correlate([[1e-30, 0, 0], [0, {0}, 0], [0, 0, 0]])",
                            "color_matrix([[{0}, 0, 0], [0, {0}, 0], [0, 0, {0}]])"}) {
    for (const SampleType type : integers) sweep(stage, type, type);
  }
}

TEST_P(Saturation, HoldsInProductsAndConversions) {
  for (const SampleType from : integers) {
    sweep("linear({0})", from, from);
    for (const SampleType to : integers) {
      for (const char* stage :
           {"convert({1}, scale={0})", "multiply({0}, type={1})", "convert(f32, scale={0}) | convert({1}, scale=1)"})
        sweep(stage, from, to);
    }
  }
}

PIXLANE_ON_EACH_BACKEND(Saturation);

}  // namespace
}  // namespace pixlane::test
