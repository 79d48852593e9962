// Y4M: a line that describes the video, then for each frame a line that says FRAME and its planes, Y first.
#pragma once

#include <string_view>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

constexpr std::string_view y4m_signature = "YUV4MPEG2";

/// Tables that change the samples of luma and of chroma. An empty one leaves them.
using PlaneLevels = std::array<std::vector<std::uint16_t>, 2>;

struct Y4mHeader {
  ImageSpec spec;
  VideoInfo info;
  PlaneLevels levels{};
};

/// From the first line, without its line break. `keep_yuv` is as in `ReadOptions`.
Y4mHeader parse_y4m_header(std::string_view line, bool keep_yuv);

/// Fills a frame of the header's format from the planes, which `read` fetches in their order.
void read_y4m_planes(const Y4mHeader& header, const ImageView& frame,
                     const std::function<void(std::span<std::byte>)>& read);

}  // namespace pixlane::codecs
