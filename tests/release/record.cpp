// Pins a release: reads cases, and prints each with the digest that the reference backend gives.
// Build it at the release's commit. The digests that it reads are ignored, so new cases can start with 0.
#include <iostream>

#include "tests/release/cases.hpp"

int main() try {
  const pixlane::Engine engine({.backend = pixlane::Backend::reference});
  for (std::string line; std::getline(std::cin, line);) {
    auto pinned = pixlane::test::PinnedCase::parse(line);
    pinned.digest = pinned.run(engine);
    std::cout << pinned.line() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
