// Y4M: its header, and the planes of its frames.
#include "io/codecs/y4m.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "io/codecs/samples.hpp"
#include "pixlane/advice.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

constexpr Format planar_ycbcr{ColorModel::ycbcr, SampleType::u8, Layout::planar};

// What follows `C` in the header.
struct ColorSpace {
  ColorModel planes = ColorModel::gray;
  int bits = 8;
};

std::string name_of(const ColorSpace& space) {
  // The names of the planar models are those of their samplings, after an i.
  const std::string_view sampling = space.planes == ColorModel::gray ? "mono" : to_string(space.planes).substr(1);
  if (space.bits > 8) return fmt::format("{}{}{}", sampling, space.planes == ColorModel::gray ? "" : "p", space.bits);
  return space.planes == ColorModel::i420 ? "420jpeg" : std::string(sampling);
}

// The names of 8-bit 4:2:0 differ only in where the chroma samples sit.
std::optional<ColorSpace> space_named(std::string_view name) {
  if (name == "420" || name == "420mpeg2" || name == "420paldv") return ColorSpace{ColorModel::i420};
  for (const ColorModel planes : {ColorModel::i420, ColorModel::i422, ColorModel::i444, ColorModel::gray}) {
    for (const int bits : {8, 9, 10, 12, 14, 16}) {
      if (name_of({planes, bits}) == name) return ColorSpace{planes, bits};
    }
  }
  return std::nullopt;
}

// Gray of 16 bits goes back to the depth that the stream came with.
std::optional<ColorSpace> space_for(Format format, const VideoInfo& info) {
  if (format == gray8) return ColorSpace{};
  if (format == gray16) {
    const ColorSpace given = space_named(info.color_space).value_or(ColorSpace{});
    return ColorSpace{ColorModel::gray, given.bits > 8 ? given.bits : 16};
  }
  if (format.color == ColorModel::ycbcr && format.type == SampleType::u8) return ColorSpace{ColorModel::i444};
  if (!format.is_camera()) return std::nullopt;
  const ColorModel planes = format.column_unit() == 1 ? ColorModel::i444
                            : format.row_unit() == 1  ? ColorModel::i422
                                                      : ColorModel::i420;
  return space_named(name_of({planes, format.bits()}));
}

// Unless they are to be kept, 8-bit 4:2:2 and 4:4:4 take the formats of release 0.1.
Format format_for(const ColorSpace& space, YuvRange range, bool keep_yuv) {
  const SampleType type = space.bits > 8 ? SampleType::u16 : SampleType::u8;
  if (space.planes == ColorModel::gray) return {ColorModel::gray, type};
  const bool is_kept = keep_yuv || space.bits > 8;
  if (!is_kept && space.planes == ColorModel::i444) return planar_ycbcr;
  return {.color = !is_kept && space.planes == ColorModel::i422 ? ColorModel::yuyv : space.planes,
          .type = type,
          .range = range,
          .depth = static_cast<std::uint8_t>(space.bits > 8 ? space.bits : 0)};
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

// For each code of a plane in the stream, its sample in memory, or the reverse. Only a camera format can be of limited
// range or lack bits, so the others are stretched to their type's full scale.
std::vector<std::uint16_t> levels_for(bool is_chroma, int bits, YuvRange range, bool to_memory) {
  const double full = bits > 8 ? 65535 : 255;
  const double top = (1 << bits) - 1;
  const double unit = 1 << (bits - 8);
  const double span = (range == YuvRange::full ? top : (is_chroma ? 224 : 219) * unit) / full;
  const double origin = (is_chroma ? 128 : range == YuvRange::full ? 0 : 16) * unit;
  const double full_origin = is_chroma ? 128 : 0;
  std::vector<std::uint16_t> levels(static_cast<std::size_t>(full) + 1);
  for (int v = 0; v < std::ssize(levels); ++v) {
    const double level = to_memory ? (v - origin) / span + full_origin : (v - full_origin) * span + origin;
    levels[v] = static_cast<std::uint16_t>(std::clamp(std::round(level), 0.0, to_memory ? full : top));
  }
  return levels;
}

// For luma and for chroma; none where the samples stay as they are.
PlaneLevels plane_levels(Format format, int bits, YuvRange range, bool to_memory) {
  if (format.is_camera() || (range == YuvRange::full && bits % 8 == 0)) return {};
  return {levels_for(false, bits, range, to_memory), levels_for(true, bits, range, to_memory)};
}

// One channel of a frame, as a gray image of the size that the stream gives it.
ImageView channel_of(const ImageView& frame, int channel) {
  const Format format = frame.format();
  const int across = channel > 0 ? format.column_unit() : 1;
  const int down = channel > 0 ? format.row_unit() : 1;
  const ImageSpec spec{
      core::divide_up(frame.width(), across), core::divide_up(frame.height(), down), {ColorModel::gray, format.type}};
  std::byte* const first = frame.address(0, 0, channel);
  const std::ptrdiff_t step = spec.width > 1 ? frame.address(across, 0, channel) - first : size_of(format.type);
  const Plane plane{first, spec.height > 1 ? frame.address(0, down, channel) - first : step * spec.width, step};
  return {spec, {&plane, 1}};
}

// The plane has no padding.
template <class Change>
void change_samples(const ImageView& plane, const Change& change) {
  const auto each = [&]<class T>(T* samples) {
    for (T& sample : std::span(samples, plane.spec().bytes() / sizeof(T))) sample = static_cast<T>(change(sample));
  };
  plane.format() == gray8 ? each(reinterpret_cast<std::uint8_t*>(plane.address(0, 0)))
                          : each(reinterpret_cast<std::uint16_t*>(plane.address(0, 0)));
}

class Y4mEncoder final : public Encoder {
 public:
  Y4mEncoder(std::FILE* file, const WriteOptions& options) : file_(file), info_(options.video) {}

  void begin(const PageInfo& page) override {
    if (!std::exchange(has_header_, true)) put_header(page.spec);
  }

  void add_rows(const ImageView& frame) override {
    put(file_, "FRAME\n");
    for (int c = 0; c < frame.format().channels(); ++c) {
      const ImageView channel = channel_of(frame, c);
      const std::vector<std::uint16_t>& levels = levels_[std::min(c, 1)];
      const bool shifts = frame.format().color == ColorModel::p010;
      if (channel.has_plain_rows() && levels.empty() && !shifts) {
        put_rows(file_, channel);
        continue;
      }
      room_.resize(std::max(room_.size(), channel.spec().bytes()));
      const ImageView plane(room_.data(), channel.spec());
      copy_channel(channel, 0, plane, 0);
      if (shifts) change_samples(plane, [](unsigned sample) { return sample >> 6; });
      if (!levels.empty()) change_samples(plane, [&](unsigned sample) { return levels[sample]; });
      put_rows(file_, plane);
    }
  }

 private:
  void put_header(const ImageSpec& spec) {
    const Format format = spec.format;
    const ColorSpace space = space_for(format, info_).value();
    const bool is_gray = format.channels() == 1;
    const YuvRange range = format.is_camera()               ? format.range
                           : is_gray && !info_.keeps_levels ? YuvRange::full
                                                            : info_.range;
    levels_ = plane_levels(format, space.bits, is_gray ? YuvRange::full : range, false);
    const std::optional<ColorSpace> given = space_named(info_.color_space);
    put(file_, fmt::format("{} W{} H{} F{}:{} I{} A{}:{} C{} XCOLORRANGE={}\n", y4m_signature, spec.width, spec.height,
                           info_.frame_rate[0], info_.frame_rate[1], info_.interlacing, info_.pixel_aspect[0],
                           info_.pixel_aspect[1],
                           given && name_of(*given) == name_of(space) ? info_.color_space : name_of(space),
                           range == YuvRange::full ? "FULL" : "LIMITED"));
  }

  std::FILE* file_;
  const VideoInfo& info_;
  bool has_header_ = false;
  PlaneLevels levels_;
  std::vector<std::byte> room_;
};

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  const Format format = spec.format;
  if (space_for(format, {})) return {};
  if (format.is_camera()) return fmt::format("{} bits a sample; write .raw", format.bits());
  const advice::Conversion conversion =
      format.type != SampleType::u8 ? advice::conversion_between(format.type, SampleType::u8) : advice::Conversion{};
  return fmt::format("{} pixels; end the pipeline with {}, or write .raw{}", format.name(),
                     advice::chain_of({conversion.stages,
                                       advice::has_colors(format) ? "" : advice::stages_to_rgb(format), "color(i420)"}),
                     conversion.caveat);
}

}  // namespace

Y4mHeader parse_y4m_header(std::string_view line, bool keep_yuv) {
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
  const std::optional<ColorSpace> space = space_named(info.color_space);
  if (!space) {
    fail_unsupported(fmt::format(
        "Y4M frames in the colour space '{}'; have ffmpeg write -pix_fmt yuv420p, or raw frames", info.color_space));
  }
  info.range = range.value_or(space->planes == ColorModel::gray ? YuvRange::full : YuvRange::limited);
  info.keeps_levels = keep_yuv && space->planes == ColorModel::gray;
  const Format format = format_for(*space, info.range, keep_yuv);
  if (format.color == ColorModel::yuyv && width % 2 != 0)
    fail_unsupported("4:2:2 Y4M frames of an odd width, without --keep-yuv");
  header.spec = checked_spec(width, height, format);
  header.levels = plane_levels(format, space->bits, info.keeps_levels ? YuvRange::full : info.range, true);
  return header;
}

void read_y4m_planes(const Y4mHeader& header, const ImageView& frame,
                     const std::function<void(std::span<std::byte>)>& read) {
  for (int c = 0; c < frame.format().channels(); ++c) {
    const ImageView channel = channel_of(frame, c);
    const Image apart = channel.has_plain_rows() && is_unpadded(channel) ? Image() : Image(channel.spec());
    const ImageView plane = apart.empty() ? channel : apart.view();
    read(bytes_of(plane));
    if (const std::vector<std::uint16_t>& levels = header.levels[std::min(c, 1)]; !levels.empty())
      change_samples(plane, [&](unsigned code) { return levels[code]; });
    if (!apart.empty()) copy_channel(plane, 0, channel, 0);
  }
}

Codec y4m() {
  return {.name = "Y4M",
          .extensions = {".y4m"},
          .obstacle = obstacle,
          .encoder = make_row_encoder<Y4mEncoder>,
          .arrangement = Arrangement::as_given,
          .pages = Pages::frames};
}

}  // namespace pixlane::codecs
