// Y4M: its header, and the planes of its frames.
#include "io/codecs/y4m.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "pixlane/advice.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

constexpr Format planar_ycbcr{ColorModel::ycbcr, SampleType::u8, Layout::planar};

struct ColorSpace {
  std::string_view name;
  Format format;
};
// The first of each format is the one that is written.
constexpr auto color_spaces = std::to_array<ColorSpace>({{"420jpeg", {ColorModel::i420}},
                                                         {"420mpeg2", {ColorModel::i420}},
                                                         {"420paldv", {ColorModel::i420}},
                                                         {"420", {ColorModel::i420}},
                                                         {"420jpeg", {ColorModel::nv12}},
                                                         {"422", {ColorModel::yuyv}},
                                                         {"444", planar_ycbcr},
                                                         {"mono", gray8},
                                                         {"mono16", gray16}});

// The one called `preferred` if it suits the format, and otherwise the first that does.
const ColorSpace* space_for(Format format, std::string_view preferred = {}) {
  const ColorSpace* found = nullptr;
  for (const ColorSpace& space : color_spaces) {
    const bool suits = space.format.color == format.color && space.format.type == format.type;
    if (suits && (found == nullptr || space.name == preferred)) found = &space;
  }
  return found;
}

std::uint32_t number(std::string_view text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) fail_damaged("Y4M", fmt::format("'{}' is not a number", text));
  return value;
}

std::array<std::uint32_t, 2> ratio(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) fail_damaged("Y4M", fmt::format("'{}' is not a ratio such as 25:1", text));
  return {number(text.substr(0, colon)), number(text.substr(colon + 1))};
}

// Only a camera format can be of limited range, so 4:4:4 and gray samples are stretched on reading.
using Levels = std::array<std::byte, 256>;
Levels levels_for(int channel, bool to_full) {
  const double span = (channel == 0 ? 219 : 224) / 255.0;
  const double limited_origin = channel == 0 ? 16 : 128;
  const double full_origin = channel == 0 ? 0 : 128;
  Levels levels;
  for (int v = 0; v < 256; ++v) {
    const double level =
        to_full ? (v - limited_origin) / span + full_origin : (v - full_origin) * span + limited_origin;
    levels[v] = static_cast<std::byte>(std::clamp(std::lround(level), 0L, 255L));
  }
  return levels;
}

// Calls `visit(channel, first, count, step)` for each row of each plane, in the file's order. `count` is in bytes.
template <class Visit>
void for_each_row(const ImageView& frame, const Visit& visit) {
  const Format format = frame.format();
  for (int c = 0; c < format.channels(); ++c) {
    const int across = c > 0 && format.is_camera() ? 2 : 1;
    const int down = format.color == ColorModel::yuyv ? 1 : across;
    const int count = core::divide_up(frame.width(), across);
    const std::ptrdiff_t step =
        count > 1 ? (frame.address(across, 0, c) - frame.address(0, 0, c)) / size_of(format.type) : 1;
    for (int y = 0; y < frame.height(); y += down)
      visit(c, frame.address(0, y, c), std::size_t{1} * count * size_of(format.type), step);
  }
}

class Y4mEncoder final : public Encoder {
 public:
  Y4mEncoder(std::FILE* file, VideoInfo info) : file_(file), info_(std::move(info)) {}

  void add(const ImageView& frame, const Metadata& /*metadata*/) override {
    if (planes_.empty()) put_header(frame.spec());
    const bool squeezes = frame.format().color == ColorModel::ycbcr && info_.range == YuvRange::limited;
    const std::array levels{levels_for(0, false), levels_for(1, false)};
    planes_.resize(frame.spec().bytes());
    std::byte* to = planes_.data();
    for_each_row(frame, [&](int channel, const std::byte* from, std::size_t count, std::ptrdiff_t step) {
      if (step == 1) std::copy_n(from, count, to);
      for (std::size_t i = 0; step != 1 && i < count; ++i) to[i] = from[i * step];
      for (std::size_t i = 0; squeezes && i < count; ++i) to[i] = levels[std::min(channel, 1)][static_cast<int>(to[i])];
      to += count;
    });
    put(file_, "FRAME\n");
    put(file_, planes_);
  }

 private:
  void put_header(const ImageSpec& spec) const {
    const Format format = spec.format;
    const YuvRange range = format.is_camera() ? format.range : format.channels() == 1 ? YuvRange::full : info_.range;
    put(file_, fmt::format("{} W{} H{} F{}:{} I{} A{}:{} C{} XCOLORRANGE={}\n", y4m_signature, spec.width, spec.height,
                           info_.frame_rate[0], info_.frame_rate[1], info_.interlacing, info_.pixel_aspect[0],
                           info_.pixel_aspect[1], space_for(format, info_.color_space)->name,
                           range == YuvRange::full ? "FULL" : "LIMITED"));
  }

  std::FILE* file_;
  VideoInfo info_;
  std::vector<std::byte> planes_;
};

std::string obstacle(const ImageSpec& spec) {
  if (space_for(spec.format) != nullptr) return {};
  const Format format = spec.format;
  const advice::Conversion conversion =
      format.type != SampleType::u8 ? advice::conversion_between(format.type, SampleType::u8) : advice::Conversion{};
  return fmt::format("{} pixels; end the pipeline with {}, or write .raw{}", format.name(),
                     advice::chain_of({conversion.stages,
                                       advice::has_colors(format) ? "" : advice::stages_to_rgb(format), "color(i420)"}),
                     conversion.caveat);
}

}  // namespace

Y4mHeader parse_y4m_header(std::string_view line) {
  Y4mHeader header;
  VideoInfo& info = header.info;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::optional<YuvRange> range;
  for (std::size_t start = 0; (start = line.find_first_not_of(' ', line.find(' '))) != std::string_view::npos;) {
    line.remove_prefix(start);
    const std::string_view value = line.substr(0, line.find(' ')).substr(1);
    if (line[0] == 'W') width = number(value);
    if (line[0] == 'H') height = number(value);
    if (line[0] == 'F') info.frame_rate = ratio(value);
    if (line[0] == 'A') info.pixel_aspect = ratio(value);
    if (line[0] == 'C') info.color_space = value;
    if (line[0] == 'I') info.interlacing = value == "p" || value == "t" || value == "b" ? value[0] : '?';
    if (line[0] == 'X' && value.starts_with("COLORRANGE="))
      range = value.ends_with("FULL") ? YuvRange::full : YuvRange::limited;
  }
  const auto* space = std::ranges::find(color_spaces, info.color_space, &ColorSpace::name);
  if (space == color_spaces.end()) {
    fail_unsupported(fmt::format(
        "Y4M frames in the colour space '{}'; have ffmpeg write -pix_fmt yuv420p, or raw frames", info.color_space));
  }
  Format format = space->format;
  info.range = range.value_or(format.channels() == 1 ? YuvRange::full : YuvRange::limited);
  if (format.is_camera()) format.range = info.range;
  if (format == gray16 && info.range == YuvRange::limited) fail_unsupported("16-bit Y4M frames of limited range");
  if (format.color == ColorModel::yuyv && width % 2 != 0) fail_unsupported("4:2:2 Y4M frames of an odd width");
  header.spec = checked_spec(width, height, format);
  return header;
}

void read_y4m_planes(const Y4mHeader& header, const ImageView& frame,
                     const std::function<void(std::span<std::byte>)>& read) {
  const Format format = frame.format();
  if (format.color == ColorModel::yuyv) {
    std::vector<std::byte> row;
    return for_each_row(frame, [&](int /*channel*/, std::byte* to, std::size_t count, std::ptrdiff_t step) {
      row.resize(count);
      read(row);
      for (std::size_t i = 0; i < count; ++i) to[i * step] = row[i];
    });
  }
  read(bytes_of(frame));
  if (format.is_camera() || header.info.range == YuvRange::full) return;
  const std::array levels{levels_for(0, true), levels_for(1, true)};
  for_each_row(frame, [&](int channel, std::byte* row, std::size_t count, std::ptrdiff_t /*step*/) {
    for (std::byte& sample : std::span(row, count)) sample = levels[std::min(channel, 1)][static_cast<int>(sample)];
  });
}

Codec y4m() {
  return {.name = "Y4M",
          .extensions = {".y4m"},
          .obstacle = obstacle,
          .encoder = [](std::FILE* file, const WriteOptions& options) -> std::unique_ptr<Encoder> {
            return std::make_unique<Y4mEncoder>(file, options.video);
          },
          .arrangement = Arrangement::as_given,
          .pages = Pages::frames};
}

}  // namespace pixlane::codecs
