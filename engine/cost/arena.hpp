// Images to time runs on: noise that no cache holds, since each view follows the last through a large block.
#pragma once

#include <cstddef>

#include "pixlane/image.hpp"

namespace pixlane::engine {

class Arena {
 public:
  /// Two blocks of `bytes`, a multiple of a mebibyte.
  Arena(std::size_t bytes, Location location);

  /// Its samples make sense in any type: as floats they lie from 1/128 to 2. Both throw `Error` if it is too large.
  ImageView input(const ImageSpec& spec) { return inputs_.next(spec).read_only(); }
  ImageView output(const ImageSpec& spec) { return outputs_.next(spec); }

 private:
  struct Block {
    ImageView next(const ImageSpec& spec);

    Image memory;
    std::size_t used = 0;
  };

  Block inputs_;
  Block outputs_;
};

}  // namespace pixlane::engine
