// Copying past the caches needs no GPU.
#include "backends/cuda/batch/streaming.hpp"

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

TEST(CopyingPastCaches, KeepsEveryByteAndWritesNoOther) {
  Random random(3);
  for (const char* format : {"gray8", "rgb8", "rgb16p", "rgba32f", "nv12", "i420", "yuyv"}) {
    for (const auto& [width, height] : {std::pair{2, 2}, {302, 118}, {2, 9000}, {11000, 4}}) {
      const ImageSpec spec{width, height, Format::parse(format)};
      const Image image = apps::noise(spec, 1);
      const Arranged from(image,
                          Arrangement::draw(random, spec.format.type, false, spec.format.color == ColorModel::yuyv));
      constexpr std::ptrdiff_t margin = 68;
      constexpr std::byte untouched{0x5A};
      std::vector<std::byte> memory(spec.bytes() + 2 * margin, untouched);
      const ImageView to(&memory[margin], spec);
      gpu::copy_past_caches(from.view(), to);
      EXPECT_TRUE(same(image, to)) << spec.name();
      EXPECT_EQ(std::count(memory.begin(), memory.begin() + margin, untouched), margin) << spec.name();
      EXPECT_EQ(std::count(memory.end() - margin, memory.end(), untouched), margin) << spec.name();
    }
  }
}

}  // namespace
}  // namespace pixlane::test
