// The inputs of a call that have yet to be decoded.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <vector>

#include "backends/interface/workers.hpp"
#include "pixlane/error.hpp"
#include "pixlane/sources.hpp"

namespace pixlane::engine {

struct Encoded {
  /// Calls `work`, and among several images adds this one's index to the message of a bad file.
  template <class Work>
  void naming(const Work& work) const {
    try {
      work();
    } catch (const FileError& error) {
      if (is_alone) throw;
      throw FileError(fmt::format("image {}: {}", index, error.what()));
    }
  }

  const ImageSource* source = nullptr;
  std::size_t index = 0;
  bool is_alone = false;
  SourceInfo info{};
};

struct EncodedInputs {
  /// Reads the headers.
  EncodedInputs(const Sources& sources, const core::Workers& workers);

  std::vector<Encoded> all;
  /// Each has its image's size and format, for checking and planning the call, but no pixels.
  std::vector<ImageView> stand_ins;
};

}  // namespace pixlane::engine
