// The names that the manual's C++ fragments take for granted: see tests/manual.cmake.
#pragma once

#include <initializer_list>
#include <iostream>
#include <pixlane/eigen.hpp>
#include <pixlane/pixlane.hpp>
#include <thread>

namespace px = pixlane;

inline const px::Engine engine;
inline const px::Pipeline pipeline = px::invert();
inline const px::Image photo = px::read("photo.jpg");
inline const px::Image inverted(photo.spec());
inline const std::vector<px::ImageView> views{photo};
inline const std::vector<px::ImageView> outputs{inverted};

inline std::optional<px::Image> capture() {
  static int frames_left = 3;
  return frames_left-- > 0 ? std::optional(photo.to({})) : std::nullopt;
}

inline void show(const px::ImageView& image) { std::cout << "shown: " << image.spec().name() << '\n'; }

inline void run_fragments(std::initializer_list<void (*)()> fragments) {
  for (const auto fragment : fragments) fragment();
  std::cout << fragments.size() << " fragments ran\n";
}
