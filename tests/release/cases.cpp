// The cases whose results a release has pinned. Recorded digests depend on every number here, so none may change.
#include "tests/release/cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <random>
#include <sstream>

namespace pixlane::test {
namespace {

// The standard fixes this engine's output, though not that of its distributions.
using Bits = std::mt19937_64;

// A share of the type's range, in 16 bits. Ramps give edges and ties a meaning, and extremes reach saturation.
std::uint32_t draw_level(Bits& bits, std::size_t index, std::uint64_t style) {
  const std::uint64_t drawn = bits();
  const auto noise = static_cast<std::uint32_t>(drawn >> 48);
  if (drawn % 29 == 0) return noise % 2 == 0 ? 0 : 0xFFFF;
  if (style == 0) return noise;
  return (static_cast<std::uint32_t>(index * 131 % 50'000) + noise / 8) & 0xFFFF;
}

std::uint32_t float_bits(Bits& bits, std::uint32_t level, bool with_specials) {
  // A NaN, both infinities, -0, a denormal, and 3e38.
  constexpr std::array<std::uint32_t, 6> specials{0x7FC0'0000, 0x7F80'0000, 0xFF80'0000,
                                                  0x8000'0000, 0x0001'16C2, 0x7F61'B1E6};
  if (with_specials && bits() % 400 == 0) return specials[bits() % specials.size()];
  return std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(level) - 8192) / 49'152.0F);
}

Image draw_image(const ImageSpec& spec, std::uint64_t seed) {
  Image image(spec);
  Bits bits(seed);
  const SampleType type = spec.format.type;
  const std::size_t size = size_of(type);
  for (std::size_t index = 0; index < spec.bytes() / size; ++index) {
    std::uint32_t sample = draw_level(bits, index, seed % 2);
    if (type == SampleType::u8) sample >>= 8;
    if (type == SampleType::i16) sample ^= 0x8000;
    if (type == SampleType::f32) sample = float_bits(bits, sample, seed % 3 == 0);
    std::memcpy(&image.bytes()[index * size], &sample, size);
  }
  return image;
}

bool is_nan(std::uint64_t sample, SampleType type) {
  if (type == SampleType::f16) return (sample & 0x7FFF) > 0x7C00;
  if (type == SampleType::f32) return (sample & 0x7FFF'FFFF) > 0x7F80'0000;
  return type == SampleType::f64 && (sample & 0x7FFF'FFFF'FFFF'FFFF) > 0x7FF0'0000'0000'0000;
}

}  // namespace

PinnedCase PinnedCase::parse(const std::string& line) {
  PinnedCase found;
  std::istringstream fields(line);
  char cross = 0;
  std::string format;
  std::string other_format;
  fields >> std::hex >> found.digest >> std::dec >> found.input.width >> cross >> found.input.height >> format >>
      other_format >> found.seed >> std::ws;
  if (!std::getline(fields, found.pipeline)) throw Error("this line is no case: " + line);
  found.input.format = Format::parse(format);
  found.other = Format::parse(other_format);
  return found;
}

std::string PinnedCase::line() const {
  return fmt::format("{:016x} {} {} {} {}", digest, input.name(), other.name(), seed, pipeline);
}

std::uint64_t PinnedCase::run(const Engine& engine) const {
  const Image main = draw_image(input, seed);
  const Image further = draw_image({input.width, input.height, other}, seed + 1);
  Plan plan = engine.prepare(pipeline, main.spec(), {{"other", further.spec()}});
  const Image result(plan.output_spec());
  plan.run(main, result, {.with = {{"other", further}}});
  return digest_of(result);
}

std::uint64_t digest_of(const Image& image) {
  std::uint64_t digest = 0xCBF2'9CE4'8422'2325;
  const auto mix = [&](std::uint64_t byte) { digest = (digest ^ (byte & 0xFF)) * 0x100'0000'01B3; };
  std::ranges::for_each(image.spec().name(), mix);
  const SampleType type = image.format().type;
  const std::size_t size = size_of(type);
  for (std::size_t offset = 0; offset < image.bytes().size(); offset += size) {
    std::uint64_t sample = 0;
    std::memcpy(&sample, &image.bytes()[offset], size);
    if (is_nan(sample, type)) sample = UINT64_MAX;
    for (std::size_t byte = 0; byte < size; ++byte) mix(sample >> 8 * byte);
  }
  return digest;
}

}  // namespace pixlane::test
