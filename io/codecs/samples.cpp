// From samples as files store them to the types and colours of an image.
#include "io/codecs/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>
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

// Calls `use` with the function from an index to the sample there, as it is stored.
template <class Use>
void with_values(const StoredType& type, const std::byte* from, const Use& use) {
  const auto as = [&]<class T>(T /*kind*/) { use([=](std::size_t i) { return load<T>(from, i); }); };
  if (type.kind == Kind::real) {
    if (type.bits == 16) return use([=](std::size_t i) { return from_half(load<std::uint16_t>(from, i)); });
    return type.bits == 32 ? as(float{}) : as(double{});
  }
  const bool is_signed = type.kind == Kind::signed_integer;
  if (type.bits == 64) return is_signed ? as(std::int64_t{}) : as(std::uint64_t{});
  if (type.bits == 32) return is_signed ? as(std::int32_t{}) : as(std::uint32_t{});
  if (type.bits == 16) return is_signed ? as(std::int16_t{}) : as(std::uint16_t{});
  if (type.bits == 8) return is_signed ? as(std::int8_t{}) : as(std::uint8_t{});
  use([&](std::size_t i) { return sample_at(from, i, type.bits); });
}

// The tag is text, in which the largest float is often cut to six digits.
double as_stored(double no_data, const StoredType& type) {
  if (type.kind != Kind::real || type.bits == 64) return no_data;
  constexpr double largest = std::numeric_limits<float>::max();
  if (std::abs(std::abs(no_data) / largest - 1) < 1e-5) return std::copysign(largest, no_data);
  return std::abs(no_data) < largest ? static_cast<float>(no_data) : no_data;
}

template <class T>
float real_or_nan(T value, double no_data) {
  if (static_cast<double>(value) == no_data) return std::numeric_limits<float>::quiet_NaN();
  if constexpr (std::is_integral_v<T> && sizeof(T) > 2) return exactly(value);
  return static_cast<float>(value);
}

}  // namespace

SampleType StoredType::read_as() const {
  if (no_data) {
    std::ignore = StoredType{kind, bits}.read_as();  // It refuses what cannot be read.
    return SampleType::f32;
  }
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
  if (type.no_data) {
    return with_values(type, from, [&](const auto& value) {
      each([&, gap = as_stored(*type.no_data, type)](std::size_t i) { return real_or_nan(value(i), gap); });
    });
  }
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

void widen_to_full_range(std::span<std::byte> samples, int bits) {
  const unsigned maximum = (1U << bits) - 1;
  std::vector<std::uint16_t> levels(maximum + 1);
  for (unsigned level = 0; level <= maximum; ++level) levels[level] = rescale(level, maximum, 65535);
  for (std::uint16_t& sample : samples_of<std::uint16_t>(samples)) sample = levels[std::min<unsigned>(sample, maximum)];
}

bool pack_black_bits(std::span<const std::byte> samples, std::byte* bits) {
  constexpr std::uint64_t low_bits = 0x0101010101010101;
  // Multiplying by this gathers the low bit of each byte in the top one, the first byte's highest.
  constexpr std::uint64_t gathering = 0x8040201008040201;
  std::uint64_t shades = 0;
  const auto pack = [&](std::uint64_t eight) {
    const std::uint64_t white = eight >> 7 & low_bits;
    shades |= eight ^ white * 255;
    return static_cast<std::byte>((white ^ low_bits) * gathering >> 56);
  };
  const std::size_t whole_bytes = samples.size() / 8;
  for (std::size_t i = 0; i < whole_bytes; ++i) bits[i] = pack(load<std::uint64_t>(samples.data(), i));
  if (const std::size_t rest = samples.size() % 8; rest > 0) {
    std::uint64_t last = ~std::uint64_t{0};
    std::memcpy(&last, &samples[8 * whole_bytes], rest);
    bits[whole_bytes] = pack(last);
  }
  return shades == 0;
}

void swap_bytes(std::span<std::byte> samples, int sample_bytes) {
  if (sample_bytes == 2) {
    for (std::size_t i = 0; i < samples.size(); i += 2) std::swap(samples[i], samples[i + 1]);
    return;
  }
  for (std::size_t i = 0; i < samples.size(); i += sample_bytes) std::ranges::reverse(samples.subspan(i, sample_bytes));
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

SampleType narrowest_type(float low, float high) {
  if (low >= 0 && high <= 65535) return high <= 255 ? SampleType::u8 : SampleType::u16;
  return low >= -32768 && high <= 32767 ? SampleType::i16 : SampleType::f32;
}

void copy_channel(const ImageView& from, int channel, const ImageView& to, int to_channel) {
  const auto copy_as = [&]<class From, class To>() {
    const std::ptrdiff_t from_step = from.planes()[0].pixel_stride;
    const std::ptrdiff_t to_step = to.planes()[0].pixel_stride;
    for (int y = 0; y < from.height(); ++y) {
      const std::byte* samples = from.address(0, y, channel);
      std::byte* place = to.address(0, y, to_channel);
      for (std::ptrdiff_t x = 0, width = from.width(); x < width; ++x) {
        const auto sample = static_cast<To>(load<From>(samples + x * from_step, 0));
        std::memcpy(place + x * to_step, &sample, sizeof sample);
      }
    }
  };
  const SampleType type = to.format().type;
  if (type != from.format().type) return with_sample_type(type, [&]<class T>() { copy_as.operator()<float, T>(); });
  if (size_of(type) == 1) return copy_as.operator()<std::uint8_t, std::uint8_t>();
  size_of(type) == 2 ? copy_as.operator()<std::uint16_t, std::uint16_t>()
                     : copy_as.operator()<std::uint32_t, std::uint32_t>();
}

void copy_colors(const ImageView& from, const ImageView& to) {
  const Format format = to.format();
  if (from.format() == format) return copy(from, to);
  const int last = format.channels() - 1;
  for (int c = 0; c <= last; ++c)
    copy_channel(from, format.has_alpha() && c == last ? from.format().channels() - 1 : 0, to, c);
}

}  // namespace pixlane::codecs
