// A video loop on the frame queue: one thread captures NV12 frames, the queue computes, and this one takes the results.
//
// Here the camera sees a bright square that moves right, and the loop follows it.
#include <algorithm>
#include <iostream>
#include <pixlane/pixlane.hpp>
#include <thread>

namespace px = pixlane;

namespace {

constexpr px::ImageSpec camera{1280, 720, {px::ColorModel::nv12}};
constexpr int frames = 60;
constexpr int side = 16;

px::Image capture(int number) {
  px::Image frame(camera);
  std::ranges::fill(frame.bytes(), std::byte{128});
  for (int y = 20 * side; y < 21 * side; ++y) std::fill_n(frame.view().address(number * side, y), side, std::byte{235});
  return frame;
}

}  // namespace

int main() try {
  // A live camera would rather lose a frame than fall behind: `WhenFull::drop_oldest`.
  px::FrameQueue queue(px::Engine(), px::gray() | px::gaussian({.sigma = 1}) | px::tile_mean({.size = side}),
                       {.capacity = 4, .when_full = px::WhenFull::block});
  const std::jthread capturing([&] {
    for (int number = 0; number < frames && queue.submit(capture(number)); ++number) continue;
    queue.close();
  });

  int failures = 0;
  while (const std::optional<px::FrameResult> result = queue.next()) {
    if (result->status != px::FrameResult::Status::done) {
      ++failures;  // `result->error` holds the exception. The frames after it go on.
      continue;
    }
    const std::span<const std::byte> tiles = result->image.bytes();
    const auto brightest = std::ranges::max_element(tiles) - tiles.begin();
    std::cout << "frame " << result->id << ": x = " << brightest % result->image.width() * side << '\n';
  }
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
