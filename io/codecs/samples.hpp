// From samples as files store them to the types and colours of an image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// Samples of 8, 16, 32 and 64 bits are in the host's byte order. Others are packed, with the high bits first.
struct StoredType {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, real };
  Kind kind = Kind::unsigned_integer;
  int bits = 8;
  bool keeps_integers = false;  ///< Whether wide integers are read as i32, and not as f32.

  /// The type that they are read as. Throws `FileError` if there is none.
  [[nodiscard]] SampleType read_as() const;
  [[nodiscard]] bool is_wide_integer() const { return kind != Kind::real && bits > 16; }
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

/// Reverses the bytes of each sample.
void swap_bytes(std::span<std::byte> samples, int sample_bytes);

/// From inks to a row of RGB, with the further channel if there is one. `inverted` means that full scale is no ink.
void cmyk_to_rgb(const std::byte* from, std::span<std::byte> to, Format format, bool inverted);
/// Tells that the inks' profile, if there is one, was not used.
void notice_cmyk(const Metadata& metadata, const Notify& notify);

/// These change the colour channels of an interleaved row in place.
void invert_gray(std::span<std::byte> row, Format format);
void undo_premultiplication(std::span<std::byte> row, Format format);

/// An f32 image of whole numbers, in the first of u8, u16, i16 and f32 that holds them all.
Image narrowed(Image image);

}  // namespace pixlane::codecs
