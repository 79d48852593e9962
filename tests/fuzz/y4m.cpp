// Fuzzes the Y4M reader.
#include "pixlane/video.hpp"
#include "support/files/atomic_file.hpp"
#include "tests/fuzz/target.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) {
  if (bytes.empty()) return;
  const core::File stream(fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb"));
  VideoReader reader(stream.get(), "input", {.max_pixels = 1 << 16});
  while (const std::optional<Image> frame = reader.read()) expect(frame->spec() == reader.spec());
}
