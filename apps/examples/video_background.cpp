// Video whose gain and warp change with each frame, and a running background that shows what moves.
//
// Here the camera drifts right and its exposure falls, while a bright square crosses the scene. One plan undoes both,
// and gives two results: the next background, and a mask of what differs from the last.
#include <algorithm>
#include <array>
#include <iostream>
#include <pixlane/pixlane.hpp>

namespace px = pixlane;

namespace {

constexpr px::ImageSpec camera{640, 360, px::gray8};
constexpr px::ImageSpec mean{camera.width, camera.height, px::gray32f};
constexpr int frames = 20;
constexpr int side = 16;

constexpr const char* steps = R"(
  steady = warp_affine([[1, 0, $shift], [0, 1, 0]], border=replicate) | convert(f32, scale=1) | linear($gain)
  next = background | blend(steady, $rate)
  moving = steady | absdiff(background) | threshold(50) | convert(u8)
  output(next, moving)
)";

double exposure(int number) { return 1 - number * 0.02; }

px::Image capture(int number) {
  px::Image frame(camera);
  const auto level = [&](int full) { return static_cast<std::byte>(full * exposure(number)); };
  std::ranges::fill(frame.bytes(), level(100));
  for (int y = 100; y < 100 + side && number > 0; ++y)
    std::fill_n(frame.view().address(number * side - number, y), side, level(250));
  return frame;
}

}  // namespace

int main() try {
  px::Plan plan = px::Engine().prepare(steps, camera, {{"background", mean}});
  // A result cannot overwrite an input, so two backgrounds take turns.
  std::array backgrounds{px::Image(mean), px::Image(mean)};
  std::ranges::fill(backgrounds[0].bytes(), std::byte{0});
  const px::Image moving(camera);

  for (int number = 0; number < frames; ++number) {
    // The first frame is all the background there is.
    const double rate = number == 0 ? 1 : 0.05;
    plan.run_into(capture(number), {{"next", backgrounds[1]}, {"moving", moving}},
                  {.with = {{"background", backgrounds[0]}},
                   .values = {{"shift", number}, {"gain", 1 / exposure(number)}, {"rate", rate}}});
    std::swap(backgrounds[0], backgrounds[1]);
    if (number == 0) continue;
    const std::span<const std::byte> mask = moving.bytes();
    std::cout << "frame " << number << ": " << std::ranges::count(mask, std::byte{255})
              << " pixels move, from x = " << (std::ranges::find(mask, std::byte{255}) - mask.begin()) % camera.width
              << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
