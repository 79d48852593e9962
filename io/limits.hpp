// How large an image may be. Each check comes before the allocation that it guards.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pixlane/format.hpp"

namespace pixlane::codecs {

/// Throws `FileError` unless each side is from 1 to `max_side`.
ImageSpec checked_spec(std::uint64_t width, std::uint64_t height, Format format);

inline std::uint64_t pixels_of(const ImageSpec& spec) { return static_cast<std::uint64_t>(spec.width) * spec.height; }

/// Throws `FileError` unless the image has at most this many pixels, or `default_max_pixels`.
void require_pixels(const ImageSpec& spec, std::optional<std::uint64_t> max_pixels);

/// Throws `FileError` unless a page of so many levels has this one.
void require_level(int level, int levels);

/// Throws `FileError`, naming `what`, unless that much memory is available.
void require_memory(std::uint64_t bytes, std::string_view what);

/// Throws `FileError` if a file of `file_bytes` claims more bytes of samples than any ordinary one holds.
void require_plausible(std::uint64_t bytes, std::uint64_t file_bytes);

}  // namespace pixlane::codecs
