// The markers of a sequential JPEG, as ITU-T T.81 defines them.
#include "api/jpeg/markers.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <string_view>

#include "api/jpeg/codes.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::jpeg {
namespace {

using namespace std::string_view_literals;
using core::divide_up;
using Bytes = std::span<const u8>;

enum Marker : u8 {
  baseline_frame = 0xC0,
  extended_frame = 0xC1,
  huffman_tables = 0xC4,
  first_restart = 0xD0,
  image_start = 0xD8,
  image_end = 0xD9,
  scan_start = 0xDA,
  quantiser_tables = 0xDB,
  restart_interval = 0xDD,
  jfif = 0xE0,
  adobe = 0xEE,
  last_application = 0xEF,
  comment = 0xFE,
  escape = 0xFF,
};

constexpr int table_ids = 4;
constexpr int restart_codes = 8;
// Positions in a scan are counted in bits, in 32 of them.
constexpr std::size_t most_bytes = std::size_t{256} << 20;

int word_at(Bytes bytes, std::size_t index) { return bytes[index] << 8 | bytes[index + 1]; }
bool is_restart(int code) { return code >= first_restart && code < first_restart + restart_codes; }

bool starts_with(Bytes bytes, std::string_view text) {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).starts_with(text);
}

// How many bytes come before the next 0xFF, or the end.
std::size_t plain_bytes(Bytes bytes) {
  const auto* found = static_cast<const u8*>(std::memchr(bytes.data(), escape, bytes.size()));
  return found != nullptr ? found - bytes.data() : bytes.size();
}

// Any number of 0xFF may come before a marker's code.
Bytes without_fill(Bytes bytes) {
  return {std::ranges::find_if(bytes, [](u8 byte) { return byte != escape; }), bytes.end()};
}

// Up to and with the code of the marker that ends a scan.
std::size_t length_of_scan(Bytes bytes) {
  Bytes rest = bytes;
  for (int code = 0; !rest.empty() && (code == 0 || is_restart(code));) {
    rest = without_fill(rest.subspan(plain_bytes(rest)));
    if (!rest.empty()) code = rest[0], rest = rest.subspan(1);
  }
  return bytes.size() - rest.size();
}

// Each function returns whether the file is still one to decode.
class MarkerReader {
 public:
  explicit MarkerReader(Bytes bytes) : rest_(bytes) {}

  bool read() {
    if (rest_.size() > most_bytes || !starts_with(rest_, "\xFF\xD8")) return false;
    rest_ = rest_.subspan(2);
    while (frame.channels.empty() || std::ranges::count(frame.channels, -1, &Frame::Channel::scan) > 0) {
      if (rest_.empty() || rest_[0] != escape) return false;
      rest_ = without_fill(rest_);
      const std::size_t length = rest_.size() < 3 ? 0 : word_at(rest_, 1);
      if (length < 2 || length >= rest_.size()) return false;
      const int marker = rest_[0];
      const Bytes segment = rest_.subspan(3, length - 2);
      rest_ = rest_.subspan(1 + length);
      if (!read_segment(marker, segment)) return false;
    }
    return true;
  }

  Frame frame;

 private:
  bool read_segment(int marker, Bytes segment) {
    if (marker == huffman_tables) return read_codes(segment);
    if (marker == scan_start) return read_scan(segment);
    if (marker == quantiser_tables) return read_quantisers(segment);
    if (marker == baseline_frame || marker == extended_frame) return read_frame(segment);
    if (marker == restart_interval && segment.size() == 2) return restart_mcus_ = word_at(segment, 0), true;
    if (marker == jfif && segment.size() >= 14 && starts_with(segment, "JFIF\0"sv)) has_jfif_ = true;
    if (marker == adobe && segment.size() >= 12 && starts_with(segment, "Adobe")) adobe_transform_ = segment[11];
    // What libjpeg thinks of those that follow the first scan is not known from its reading of the header.
    return frame.scans.empty() && ((marker >= jfif && marker <= last_application) || marker == comment);
  }

  bool read_frame(Bytes segment) {
    if (!frame.channels.empty() || segment.size() < 6 || segment[0] != 8) return false;
    frame.height = word_at(segment, 1);
    frame.width = word_at(segment, 3);
    const std::size_t count = segment[5];
    if ((count != 1 && count != most_components) || segment.size() != 6 + 3 * count) return false;
    for (segment = segment.subspan(6); !segment.empty(); segment = segment.subspan(3)) {
      const Frame::Channel channel{segment[0], {segment[1] >> 4, segment[1] & 15}, segment[2]};
      const auto [least, most] = std::minmax(channel.sampling.x, channel.sampling.y);
      if (least < 1 || most > 4 || channel.quantiser_table >= table_ids ||
          std::ranges::count(frame.channels, channel.id, &Frame::Channel::id) > 0)
        return false;
      frame.channels.push_back(channel);
    }
    return frame.width > 0 && frame.height > 0 && (count == 1 || find_chroma_shift());
  }

  bool find_chroma_shift() {
    const Point luma = frame.channels[0].sampling;
    const Point chroma = frame.channels[1].sampling;
    const Point other = frame.channels[2].sampling;
    const auto shift = [](int more, int fewer) { return std::countr_zero(static_cast<u32>(more / fewer) | 4); };
    frame.chroma_shift = {shift(luma.x, chroma.x), shift(luma.y, chroma.y)};
    return chroma.x == other.x && chroma.y == other.y && chroma.x << frame.chroma_shift.x == luma.x &&
           chroma.y << frame.chroma_shift.y == luma.y;
  }

  bool read_quantisers(Bytes segment) {
    while (!segment.empty()) {
      const int id = segment[0] & 15;
      const std::size_t width = segment[0] >> 4 == 0 ? 1 : 2;
      if (id >= table_ids || segment.size() <= width * block_samples) return false;
      auto& table = quantisers_.at(id).emplace();
      for (std::size_t i = 0; i < table.size(); ++i)
        table[i] = width == 1 ? segment[1 + i] : word_at(segment, 1 + 2 * i);
      segment = segment.subspan(1 + width * block_samples);
    }
    return true;
  }

  bool read_codes(Bytes segment) {
    while (segment.size() > longest_code) {
      const int kind = segment[0] >> 4;
      const int id = segment[0] & 15;
      const Bytes counts = segment.subspan(1, longest_code);
      const std::size_t symbols = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
      segment = segment.subspan(1 + longest_code);
      if (kind > 1 || id >= table_ids || symbols > std::min(segment.size(), sizeof(Code::symbols))) return false;
      codes_.at(kind * table_ids + id) = code_of(counts, segment.first(symbols), kind == 0);
      segment = segment.subspan(symbols);
    }
    return segment.empty();
  }

  // As libjpeg decides it.
  [[nodiscard]] bool is_ycbcr() const {
    if (has_jfif_ || adobe_transform_) return has_jfif_ || *adobe_transform_ != 0;
    return !std::ranges::equal(frame.channels, "RGB"sv, {}, &Frame::Channel::id);
  }

  // The place among the scan's of one of the file's codes. Some encoders give equal codes different numbers.
  std::optional<u32> table_in(Scan& scan, bool is_dc, int id) const {
    if (id >= table_ids) return std::nullopt;
    const std::optional<Code>& code = codes_.at((is_dc ? 0 : table_ids) + id);
    if (!code) return std::nullopt;
    const auto is_same = [&](const Code& other) {
      return other.is_dc == is_dc && std::ranges::equal(other.limits, code->limits) &&
             std::ranges::equal(other.symbols, code->symbols);
    };
    const auto place = static_cast<u32>(std::find_if(scan.codes, scan.codes + scan.table_count, is_same) - scan.codes);
    if (place == scan.table_count) scan.codes[scan.table_count++] = *code;
    return place;
  }

  bool read_scan(Bytes segment) {
    const std::size_t count = segment.empty() ? 0 : segment[0];
    if (count == 0 || count > frame.channels.size() || segment.size() != 4 + 2 * count ||
        !starts_with(segment.last(3), "\0\x3F\0"sv))
      return false;
    if (frame.scans.empty()) frame.is_ycbcr = is_ycbcr();
    Frame::Coded& coded = frame.scans.emplace_back();
    auto channel = frame.channels.begin();
    for (std::size_t i = 0; i < count; ++i, ++channel) {
      channel = std::ranges::find(channel, frame.channels.end(), segment[1 + 2 * i], &Frame::Channel::id);
      if (channel == frame.channels.end() || !add_to_scan(coded.scan, *channel, segment[2 + 2 * i], count > 1))
        return false;
    }
    find_repeats(coded.scan);
    const bool is_last = std::ranges::count(frame.channels, -1, &Frame::Channel::scan) == 0;
    coded.bytes = rest_.first(is_last ? rest_.size() : length_of_scan(rest_));
    // A block takes at least two bits, and an interval three bytes. That bounds the memory by the file's size.
    if (coded.scan.blocks > 4 * coded.bytes.size() || coded.scan.interval_count > coded.bytes.size() / 3) return false;
    rest_ = rest_.subspan(coded.bytes.size() - 2);
    return true;
  }

  // Alone in a scan, a component's MCU is one block.
  bool add_to_scan(Scan& scan, Frame::Channel& channel, int tables, bool interleaved) {
    const Point luma = frame.channels[0].sampling;
    const Point mcu = interleaved ? channel.sampling : Point{1, 1};
    const std::optional<u32> dc = table_in(scan, true, tables >> 4);
    const std::optional<u32> ac = table_in(scan, false, tables & 15);
    const auto& quantisers = quantisers_.at(channel.quantiser_table);
    const auto blocks = static_cast<u32>(mcu.x * mcu.y);
    if (channel.scan >= 0 || !dc || !ac || !quantisers || scan.blocks_an_mcu + blocks > most_blocks_an_mcu)
      return false;

    const u32 across = divide_up(frame.width * channel.sampling.x, block_side * luma.x * mcu.x);
    const u32 mcus = across * divide_up(frame.height * channel.sampling.y, block_side * luma.y * mcu.y);
    const u32 mcus_an_interval = restart_mcus_ > 0 ? restart_mcus_ : mcus;
    channel.scan = static_cast<int>(frame.scans.size()) - 1;
    Component& component = channel.component;
    component.ac_table = *ac;
    component.first = scan.blocks;
    component.across_an_mcu = mcu.x;
    component.down_an_mcu = mcu.y;
    component.mcus_across = across;
    component.mcus_an_interval = mcus_an_interval;
    std::ranges::copy(*quantisers, component.quantisers);
    for (u32 i = 0; i < blocks; ++i, ++scan.blocks_an_mcu) {
      scan.slots[scan.blocks_an_mcu] = {scan.blocks + i, blocks};
      scan.dc_tables |= *dc << 3 * scan.blocks_an_mcu;
      scan.ac_tables |= *ac << 3 * scan.blocks_an_mcu;
    }
    scan.blocks += mcus * blocks;
    scan.blocks_an_interval = mcus_an_interval * scan.blocks_an_mcu;
    scan.interval_count = divide_up(mcus, mcus_an_interval);
    return true;
  }

  Bytes rest_;
  std::array<std::optional<Code>, std::size_t{2} * table_ids> codes_;  // Those for DC come first.
  std::array<std::optional<std::array<u16, block_samples>>, table_ids> quantisers_;
  int restart_mcus_ = 0;
  bool has_jfif_ = false;
  std::optional<int> adobe_transform_;
};

}  // namespace

std::optional<Frame> read_markers(std::span<const std::byte> content, const SourceInfo& info) {
  MarkerReader reader({reinterpret_cast<const u8*>(content.data()), content.size()});
  if (!reader.read()) return std::nullopt;
  Frame& frame = reader.frame;
  const Rect stored = stored_part({0, 0, info.spec.width, info.spec.height}, info.spec, info.orientation);
  if (ImageSpec{frame.width, frame.height, frame.channels.size() == 1 ? gray8 : rgb8} !=
      ImageSpec{stored.width, stored.height, info.spec.format})
    return std::nullopt;
  return std::move(frame);
}

std::optional<Bytes> unstuff(Bytes bytes, u8* to, std::span<Interval> intervals) {
  u32 written = 0;
  intervals[0] = {};
  for (std::size_t done = 0;;) {
    const std::size_t plain = plain_bytes(bytes);
    if (bytes.size() - plain < 2) return std::nullopt;
    std::memcpy(to + written, bytes.data(), plain + 1);
    written += plain;
    if (bytes[plain + 1] == 0) {
      ++written;
      bytes = bytes.subspan(plain + 2);
      continue;
    }
    bytes = without_fill(bytes.subspan(plain));
    const Interval last = intervals[done];
    if (bytes.empty() || bytes[0] == 0 || written == last.first_byte) return std::nullopt;
    intervals[++done] = {written, last.first_span + divide_up(written - last.first_byte, span_bytes)};
    if (done + 1 == intervals.size()) return is_restart(bytes[0]) ? std::nullopt : std::optional(bytes);
    if (bytes[0] != first_restart + (done - 1) % restart_codes) return std::nullopt;
    bytes = bytes.subspan(1);
  }
}

bool ends_well(Bytes rest, const SourceInfo& info) {
  return rest[0] == image_end && (info.lists_others || !starts_with(rest.subspan(1), "\xFF\xD8"));
}

}  // namespace pixlane::jpeg
