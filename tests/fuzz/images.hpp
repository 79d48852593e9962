// Fuzzing the reader of one image format.
#pragma once

#include "pixlane/io.hpp"
#include "tests/fuzz/target.hpp"

namespace pixlane::fuzz {

/// Each page must be what its header promised.
inline void try_image(std::string_view bytes, std::string_view signature) {
  if (!bytes.starts_with(signature)) return;
  ImageReader reader(std::as_bytes(std::span(bytes)), "input", {.max_pixels = 1 << 16});
  for (int page = 0; page < reader.pages(); ++page) {
    const ImageSpec promised = reader.info(page).spec;
    expect(reader.read(page).spec() == promised);
  }
}

}  // namespace pixlane::fuzz
