// How large an image may be.
#include "io/limits.hpp"

#include <algorithm>

#include "io/errors.hpp"
#include "pixlane/io.hpp"
#include "support/resources.hpp"

namespace pixlane {

std::uint64_t io::available_memory() { return core::available_bytes(); }

namespace codecs {

ImageSpec checked_spec(std::uint64_t width, std::uint64_t height, Format format) {
  if (std::min(width, height) < 1 || std::max(width, height) > max_side)
    throw FileError(fmt::format("it claims a size of {}x{}; each side must be from 1 to {}", width, height, max_side));
  return {static_cast<int>(width), static_cast<int>(height), format};
}

void require_pixels(const ImageSpec& spec, std::optional<std::uint64_t> max_pixels) {
  if (pixels_of(spec) > max_pixels.value_or(default_max_pixels)) {
    throw FileError(fmt::format("its {}x{} pixels are more than the limit of {}; --max-pixels raises that", spec.width,
                                spec.height, max_pixels.value_or(default_max_pixels)));
  }
}

void require_level(int level, int levels) {
  if (level >= 0 && level < levels) return;
  throw FileError(levels == 1
                      ? fmt::format("it has no pyramid, so there is no level {}", level)
                      : fmt::format("its pyramid has levels 0 to {}, so there is no level {}", levels - 1, level));
}

void require_memory(std::uint64_t bytes, std::string_view what) { core::require_memory<FileError>(bytes, what); }

void require_plausible(std::uint64_t bytes, std::uint64_t file_bytes) {
  // A blank fax page at 600 dpi, about the most compressible file that people have, grows 35,000-fold.
  constexpr std::uint64_t most_growth = std::uint64_t{1} << 17;
  constexpr std::uint64_t harmless_bytes = std::uint64_t{16} << 20;
  if (bytes > harmless_bytes && bytes / most_growth > file_bytes) {
    throw FileError(fmt::format("its {} bytes claim to hold {} MiB of pixels; if that is so, give --max-pixels",
                                file_bytes, bytes >> 20));
  }
}

}  // namespace codecs
}  // namespace pixlane
