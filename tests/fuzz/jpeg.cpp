// Fuzzes the steps of the GPU's JPEG decoder: what they accept, libjpeg must read to the same pixels, without a word.
#include <algorithm>
#include <cstring>

#include "pixlane/encoded.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/helpers/jpeg_steps.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xD8")) return;
  const std::span content = std::as_bytes(std::span(bytes));
  bool is_noticed = false;
  const EncodedImage file(content, {.max_pixels = 1 << 16, .notice = [&](const std::string&) { is_noticed = true; }});
  const SourceInfo info = file.info();
  // The input's length picks the size and the part.
  const int shrink = 1 << std::max(static_cast<int>(bytes.size() % 7) - 3, 0);
  const int width = (info.spec.width + shrink - 1) / shrink;
  const int height = (info.spec.height + shrink - 1) / shrink;
  const int x = static_cast<int>(bytes.size() % 3) * width / 3;
  const int y = static_cast<int>(bytes.size() % 5) * height / 5;
  core::JpegJob job{content, &info, {x, y, width - x - x / 4, height - y}, shrink};
  test::JpegSteps steps;
  steps.decode({&job, 1});
  const bool is_accepted = !job.pixels.empty() && info.coding == Coding::sequential_jpeg;

  is_noticed = false;
  const Image expected({job.part.width, job.part.height, info.spec.format});
  try {
    file.decode(job.part, shrink, expected);
  } catch (const Error&) {
    expect(!is_accepted);
  }
  if (!is_accepted) return;
  expect(!is_noticed);
  const std::size_t row_bytes = ImageSpec{job.part.width, 1, info.spec.format}.bytes();
  for (int row = 0; row < job.part.height; ++row)
    expect(std::memcmp(expected.view().address(0, row), job.pixels.address(0, row), row_bytes) == 0);
}
