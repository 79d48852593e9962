// What each file format provides.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/error.hpp"
#include "pixlane/image.hpp"

namespace pixlane::codecs {

static_assert(std::endian::native == std::endian::little, "the codecs swap bytes for a little-endian host");

/// Its functions throw `FileError` with the cause; the caller adds the file's name.
struct Codec {
  std::string name;
  std::vector<std::string> extensions;
  bool (*recognises)(std::string_view content);
  Image (*decode)(std::string_view content);
  /// Why the format cannot hold such an image, with the stage that fixes it; empty if it can.
  std::string (*obstacle)(const ImageSpec& spec);
  /// The image is interleaved, in host memory, and has plain rows.
  void (*encode)(const ImageView& image, std::FILE* file);
  /// Whether it stores channels as they are. The others are given red first.
  bool keeps_order = false;
};

Codec png();
Codec jpeg();
Codec pnm();
Codec npy();

/// The obstacle of a format that holds gray or RGB samples of 8 bits, and perhaps alpha and 16 bits.
std::string picture_obstacle(const ImageSpec& spec, bool holds_alpha, bool holds_16_bits);

/// The format that files mean by one to four channels.
Format format_with(int channels, SampleType type);

[[noreturn]] void fail_truncated();

/// Reverses the bytes of each sample.
void swap_bytes(std::span<std::byte> samples, int sample_bytes);

}  // namespace pixlane::codecs
