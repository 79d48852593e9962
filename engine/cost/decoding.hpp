// What decoding a call's inputs asks for, in amounts that have a price.
#pragma once

#include <array>
#include <cstddef>

#include "pixlane/sources.hpp"

namespace pixlane::engine {

/// Only so many calls have files on the GPU at once, since each needs streams and pinned memory of its own.
constexpr int most_gpu_callers = 4;

/// The GPU decodes no file at a smaller size.
inline bool suits_gpu(const SourceInfo& info, int shrink) {
  return info.coding == Coding::sequential_jpeg && shrink == 1;
}

struct Decoding {
  enum class Kind : std::uint8_t { suits_gpu, shrunk_jpeg, other_jpeg, other_format, count };

  struct Files {
    double count = 0;
    double coded_bytes = 0;
    double samples = 0;  ///< The bytes of pixels that are made.
  };

  /// `share` of each image is read.
  void add(const SourceInfo& info, int shrink, double share, double count = 1) {
    const Kind kind = suits_gpu(info, shrink)                  ? Kind::suits_gpu
                      : info.coding == Coding::sequential_jpeg ? Kind::shrunk_jpeg
                      : info.coding == Coding::jpeg            ? Kind::other_jpeg
                                                               : Kind::other_format;
    const Files one{
        1, static_cast<double>(info.coded_bytes),
        static_cast<double>(info.spec.bytes()) * (kind == Kind::other_format ? 1 : share) / shrink / shrink};
    const auto index = static_cast<std::size_t>(kind);
    all[index] = {all[index].count + count, all[index].coded_bytes + count * one.coded_bytes,
                  all[index].samples + count * one.samples};
    if (one.coded_bytes >= largest[index].coded_bytes) largest[index] = one;
    images += count;
  }

  [[nodiscard]] const Files& for_gpu() const { return all[0]; }

  /// For each kind.
  std::array<Files, static_cast<std::size_t>(Kind::count)> all{};
  std::array<Files, static_cast<std::size_t>(Kind::count)> largest{};
  double images = 0;
  int callers = 1;  ///< As in `RunOptions`.
};

}  // namespace pixlane::engine
