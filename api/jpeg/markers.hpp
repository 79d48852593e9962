// What the markers of a sequential JPEG say. Anything unusual is declined, and so left to libjpeg and its messages.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "api/jpeg/pixels.hpp"
#include "pixlane/sources.hpp"

namespace pixlane::jpeg {

struct Frame {
  struct Channel {
    int id = 0;
    Point sampling{1, 1};
    int quantiser_table = 0;
    int scan = -1;
    Component component{};  ///< Without its pointers, and its part of the image.
  };

  struct Coded {
    Scan scan{};  ///< Without its pointers and spans.
    /// From its first byte, to the next scan's markers or the file's end.
    std::span<const u8> bytes{};
  };

  int width = 0;
  int height = 0;
  bool is_ycbcr = false;
  Point chroma_shift{};
  std::vector<Channel> channels{};
  std::vector<Coded> scans{};
};

/// Nothing unless the bytes begin a file that the steps can decode, and that is the one that `info` describes.
std::optional<Frame> read_markers(std::span<const std::byte> content, const SourceInfo& info);

/// Copies a scan's bytes without those that are stuffed and its restart markers, and lists its intervals and their end.
/// Returns what follows, from the code of the next marker on; nothing if the intervals are not those that were
/// promised. `to` needs as much room as the bytes.
std::optional<std::span<const u8>> unstuff(std::span<const u8> bytes, u8* to, std::span<Interval> intervals);

/// Whether what follows the last scan ends the file without giving cause for a notice.
bool ends_well(std::span<const u8> rest, const SourceInfo& info);

}  // namespace pixlane::jpeg
