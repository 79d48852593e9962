// From samples as files store them to the types and colours of an image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// Samples of 8, 16, 32 and 64 bits are in the host's byte order. Others are packed, with the high bits first.
struct StoredType {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, real };
  Kind kind = Kind::unsigned_integer;
  int bits = 8;
  bool keeps_integers = false;      ///< Whether wide integers are read as i32, and not as f32.
  std::optional<double> no_data{};  ///< If set, all are read as f32, unscaled, and this one as NaN.

  /// The type that they are read as. Throws `FileError` if there is none.
  [[nodiscard]] SampleType read_as() const;
  [[nodiscard]] bool is_wide_integer() const { return kind != Kind::real && bits > 16 && !no_data; }
  /// Tells of the rounding, if reading involves any.
  void notice_rounding(const Notify& notify) const;
};

/// Converts `count` adjacent samples into ones of `type.read_as()` that lie `stride` bytes apart. Unsigned ones of
/// under 16 bits scale to full range. Throws `FileError` for a wide integer that this type cannot hold exactly.
void convert_samples(StoredType type, const std::byte* from, std::size_t count, std::byte* to, std::ptrdiff_t stride);

/// Fills stored samples with a value, or with 0 if their type has no such value or is packed.
void fill_samples(StoredType type, double value, std::span<std::byte> samples);

/// One of a row of unsigned samples of up to 16 bits, unscaled.
unsigned sample_at(const std::byte* row, std::size_t index, int bits);

/// `value` out of `maximum`, as the nearest share of `full`.
constexpr unsigned rescale(std::uint64_t value, std::uint64_t maximum, std::uint64_t full) {
  return static_cast<unsigned>((value * full + maximum / 2) / maximum);
}

/// Scales u16 samples of so many bits in place, so that white stays white.
void widen_to_full_range(std::span<std::byte> samples, int bits);

/// Packs gray samples, with a set bit for each that is nearer black. Returns whether all were black or white.
bool pack_black_bits(std::span<const std::byte> samples, std::byte* bits);

/// For samples that lie row after row in a file: calls `read(first_pixel, bytes)` for each part of `to` that is in one
/// piece both there and in memory. `first_pixel` counts from the page's start.
template <class Read>
void each_run(const Rect& rect, std::uint64_t page_width, const ImageView& to, const Read& read) {
  if (std::cmp_equal(rect.width, page_width) && is_unpadded(to)) return read(rect.y * page_width, bytes_of(to));
  for (int y = 0; y < rect.height; ++y) read((rect.y + y) * page_width + rect.x, row_of(to, y));
}

/// Reverses the bytes of each sample.
void swap_bytes(std::span<std::byte> samples, int sample_bytes);

/// These change the colour channels of an interleaved row in place.
void invert_gray(std::span<std::byte> row, Format format);
void undo_premultiplication(std::span<std::byte> row, Format format);

/// The first of u8, u16, i16 and f32 that holds the whole numbers between these.
SampleType narrowest_type(float low, float high);

/// Copies one channel between host views of one size. They are of one type, or `from` holds whole numbers as f32.
void copy_channel(const ImageView& from, int channel, const ImageView& to, int to_channel);

/// Copies between gray and RGB, both with alpha or both without. Gray stands for each colour, and is taken from red.
void copy_colors(const ImageView& from, const ImageView& to);

}  // namespace pixlane::codecs
