// From samples as files store them to the types and colours of an image.
#include "io/codecs/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "pixlane/samples.hpp"

namespace pixlane::codecs {
namespace {

using Kind = StoredType::Kind;

template <class T>
T load(const std::byte* samples, std::size_t index) {
  T value;
  std::memcpy(&value, samples + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
std::span<T> samples_of(std::span<std::byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
float exactly(T value) {
  const auto real = static_cast<float>(value);
  // The type's maximum rounds up to a power of two, which cannot be converted back.
  if (real >= static_cast<float>(std::numeric_limits<T>::max()) || static_cast<T>(real) != value) {
    fail_unsupported(fmt::format("{}-bit integers such as {}, which none of u8, u16, i16 and f32 holds exactly{}",
                                 8 * sizeof(T), value,
                                 std::in_range<std::int32_t>(value) ? "; --type i32 keeps them" : ""));
  }
  return real;
}

template <class T>
std::int32_t as_integer(T value) {
  if (!std::in_range<std::int32_t>(value))
    fail_unsupported(fmt::format("{}-bit integers such as {}, which i32 does not hold", 8 * sizeof(T), value));
  return static_cast<std::int32_t>(value);
}

}  // namespace

SampleType StoredType::read_as() const {
  if (keeps_integers && is_wide_integer() && (bits == 32 || bits == 64)) return SampleType::i32;
  if (bits == 32 || bits == 64 || (kind == Kind::real && bits == 16)) return SampleType::f32;
  if (kind == Kind::signed_integer && (bits == 8 || bits == 16)) return SampleType::i16;
  if (kind == Kind::unsigned_integer && bits >= 1 && bits <= 16) return bits > 8 ? SampleType::u16 : SampleType::u8;
  fail_unsupported(fmt::format("{} samples of {} bits",
                               kind == Kind::real             ? "floating-point"
                               : kind == Kind::signed_integer ? "signed"
                                                              : "unsigned",
                               bits));
}

void StoredType::notice_rounding(const Notify& notify) const {
  if (kind == Kind::real && bits == 64) notify("its float64 samples are rounded to f32");
}

void fill_samples(StoredType type, double value, std::span<std::byte> samples) {
  std::uint64_t bits = 0;
  const double least = type.kind == Kind::signed_integer ? -std::exp2(type.bits - 1) : 0;
  if (type.kind == Kind::real) {
    const auto single = static_cast<float>(value);
    bits = type.bits == 64   ? std::bit_cast<std::uint64_t>(value)
           : type.bits == 32 ? std::bit_cast<std::uint32_t>(single)
                             : to_half(single);
  } else if (type.bits % 8 == 0 && value >= least && value < least + std::exp2(type.bits)) {
    bits = value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) : static_cast<std::uint64_t>(value);
  }
  const std::size_t size = std::max(type.bits / 8, 1);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = static_cast<std::byte>(bits >> i % size * 8);
}

unsigned sample_at(const std::byte* row, std::size_t index, int bits) {
  if (bits == 16) return load<std::uint16_t>(row, index);
  const std::size_t end = (index + 1) * bits;
  unsigned value = 0;
  for (std::size_t i = index * bits / 8; i < (end + 7) / 8; ++i) value = value << 8 | static_cast<unsigned>(row[i]);
  return value >> (-end & 7) & ((1U << bits) - 1);
}

void convert_samples(StoredType type, const std::byte* from, std::size_t count, std::byte* to, std::ptrdiff_t stride) {
  const auto each = [&](const auto& sample) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = sample(i);
      std::memcpy(to + static_cast<std::ptrdiff_t>(i) * stride, &value, sizeof value);
    }
  };
  const auto unchanged = [&]<class T>(T /*kind*/) {
    if (stride != sizeof(T)) return each([&](std::size_t i) { return load<T>(from, i); });
    std::memcpy(to, from, count * sizeof(T));
  };
  const auto wide = [&]<class T>(T /*kind*/) {
    if (type.keeps_integers) return each([&](std::size_t i) { return as_integer(load<T>(from, i)); });
    each([&](std::size_t i) { return exactly(load<T>(from, i)); });
  };
  const auto scaled = [&]<class T>(T full) {
    const unsigned maximum = (1U << type.bits) - 1;
    if (full % maximum == 0)
      return each([&, step = full / maximum](std::size_t i) -> T { return sample_at(from, i, type.bits) * step; });
    each([&](std::size_t i) -> T { return rescale(sample_at(from, i, type.bits), maximum, full); });
  };
  if (type.kind == Kind::real) {
    if (type.bits == 16) return each([&](std::size_t i) { return from_half(load<std::uint16_t>(from, i)); });
    if (type.bits == 64) return each([&](std::size_t i) { return static_cast<float>(load<double>(from, i)); });
    return unchanged(std::uint32_t{});
  }
  const bool is_signed = type.kind == Kind::signed_integer;
  if (type.bits == 64) return is_signed ? wide(std::int64_t{}) : wide(std::uint64_t{});
  if (type.bits == 32) return is_signed ? wide(std::int32_t{}) : wide(std::uint32_t{});
  if (type.bits == 16) return unchanged(std::uint16_t{});
  if (is_signed) return each([&](std::size_t i) -> std::int16_t { return load<std::int8_t>(from, i); });
  if (type.bits == 8) return unchanged(std::uint8_t{});
  type.bits < 8 ? scaled(std::uint8_t{255}) : scaled(std::uint16_t{65535});
}

void swap_bytes(std::span<std::byte> samples, int sample_bytes) {
  if (sample_bytes == 2) {
    for (std::size_t i = 0; i < samples.size(); i += 2) std::swap(samples[i], samples[i + 1]);
    return;
  }
  for (std::size_t i = 0; i < samples.size(); i += sample_bytes) std::ranges::reverse(samples.subspan(i, sample_bytes));
}

void cmyk_to_rgb(const std::byte* from, std::span<std::byte> to, Format format, bool inverted) {
  const auto convert = [&]<class T>(T full) {
    const std::span<T> samples = samples_of<T>(to);
    const int channels = format.channels();
    for (std::size_t x = 0; x < samples.size() / channels; ++x) {
      const auto ink = [&](int index) { return load<T>(from, x * (channels + 1) + index); };
      const auto light = [&](int index) -> std::uint64_t { return inverted ? ink(index) : full - ink(index); };
      for (int c = 0; c < 3; ++c) samples[x * channels + c] = rescale(light(c), full, light(3));
      if (channels > 3) samples[x * channels + 3] = ink(4);
    }
  };
  format.type == SampleType::u8 ? convert(std::uint8_t{255}) : convert(std::uint16_t{65535});
}

void notice_cmyk(const Metadata& metadata, const Notify& notify) {
  if (!metadata.icc_profile.empty()) notify("its CMYK becomes RGB by the plain formula, without its ICC profile");
}

void invert_gray(std::span<std::byte> row, Format format) {
  with_sample_type(format.type, [&]<class T>() {
    const std::span<T> samples = samples_of<T>(row);
    for (std::size_t i = 0; i < samples.size(); i += format.channels())
      samples[i] = static_cast<T>(full_scale(format.type)) - samples[i];
  });
}

void undo_premultiplication(std::span<std::byte> row, Format format) {
  with_sample_type(format.type, [&]<class T>() {
    const std::span<T> samples = samples_of<T>(row);
    const int colors = format.channels() - 1;
    const double full = full_scale(format.type);
    for (std::size_t i = 0; i < samples.size(); i += format.channels()) {
      const double alpha = samples[i + colors];
      if (!(alpha > 0)) continue;
      for (T& color : samples.subspan(i, colors)) {
        const double straight = color * full / alpha;
        color = static_cast<T>(std::is_integral_v<T> ? std::clamp(std::floor(straight + 0.5), -full, full) : straight);
      }
    }
  });
}

Image narrowed(Image image) {
  const std::span<float> samples = samples_of<float>(image.bytes());
  const auto [low, high] = std::ranges::minmax(samples);
  ImageSpec spec = image.spec();
  if (low >= 0 && high <= 65535) {
    spec.format.type = high <= 255 ? SampleType::u8 : SampleType::u16;
  } else if (low >= -32768 && high <= 32767) {
    spec.format.type = SampleType::i16;
  } else {
    return image;
  }
  Image result(spec);
  with_sample_type(spec.format.type, [&]<class T>() {
    std::ranges::transform(samples, samples_of<T>(result.bytes()).begin(), [](float v) { return static_cast<T>(v); });
  });
  return result;
}

}  // namespace pixlane::codecs
