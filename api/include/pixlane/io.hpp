// Image files. Link `pixlane::io` to use these; the core library links no codec.
#pragma once

#include <filesystem>

#include "pixlane/image.hpp"

namespace pixlane {
inline namespace io {

/// Reads a PNG, JPEG, PNM or NPY file into pageable memory. The content tells the format. Throws `FileError`.
Image read(const std::filesystem::path& path);

/// Writes the format that the extension names: `.png`, `.jpg`, `.jpeg`, `.pgm`, `.ppm`, `.pnm` or `.npy`.
/// The file is replaced whole or not at all. Throws `FileError`.
void write(const std::filesystem::path& path, const ImageView& image);

/// Throws the error that `write` would for this extension, folder, size and format, without writing.
void check_writable(const std::filesystem::path& path, const ImageSpec& spec);

}  // namespace io
}  // namespace pixlane
