// Fuzzes the readers of EXIF blocks and multi-picture indices.
#include "io/codecs/exif.hpp"

#include "tests/fuzz/target.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) {
  PageInfo page;
  codecs::read_exif(bytes, page);
  expect(page.orientation >= 1 && page.orientation <= 8 && page.metadata.x_dpi >= 0 && page.metadata.y_dpi >= 0);
  expect(codecs::count_further_pictures(bytes) <= std::ssize(bytes) / 16);
}
