// Lays JPEGs out in memory, and describes them to the steps.
#include "api/jpeg/packet.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/arithmetic.hpp"

namespace pixlane::jpeg {
namespace {

using core::divide_up;
using core::round_up;

// Returns the offset of so many more bytes.
std::size_t take(std::size_t& used, std::size_t bytes) {
  return std::exchange(used, used + round_up(bytes, Packet::alignment));
}

template <class T>
T* placed(std::byte* block, std::size_t offset) {
  return reinterpret_cast<T*>(block + offset);
}

// The bytes that a reader can touch beyond those of its scan.
constexpr std::size_t slack_bytes = sizeof(u32) * (words_ahead + 1);

Point chroma_size(const Frame& frame) {
  return {divide_up(frame.width, 1 << frame.chroma_shift.x), divide_up(frame.height, 1 << frame.chroma_shift.y)};
}

// libjpeg-turbo interpolates chroma only by factors of two, and along rows only if it is more than two samples wide.
bool is_smoothed(const Frame& frame) {
  const auto [x, y] = frame.chroma_shift;
  return std::max(x, y) == 1 && (x == 0 || chroma_size(frame).x > 2);
}

// In whole blocks.
Rect samples_for(const Rect& pixels, Point shift, int margin, Point size) {
  const auto along = [&](int first, int end, int by, int length) {
    const int reach = by > 0 ? margin : 0;
    const int begin = std::max((first >> by) - reach, 0) / block_side * block_side;
    return std::pair(begin, round_up(std::min(((end - 1) >> by) + 1 + reach, length), block_side) - begin);
  };
  const auto [x, width] = along(pixels.x, pixels.right(), shift.x, size.x);
  const auto [y, height] = along(pixels.y, pixels.bottom(), shift.y, size.y);
  return {x, y, width, height};
}

template <class Item, class Tiles>
Tiled<Item> tiled(const Packet::Memory& memory, std::size_t items, std::size_t count, std::size_t& first_tiles,
                  const Tiles& tiles_of) {
  Tiled<Item> all{placed<Item>(memory.uploaded, items), placed<u32>(memory.uploaded, first_tiles),
                  static_cast<u32>(count), 0};
  for (const Item& item : std::span(placed<Item>(memory.staged, items), count)) {
    *placed<u32>(memory.staged, std::exchange(first_tiles, first_tiles + sizeof(u32))) = all.tiles;
    all.tiles += tiles_of(item);
  }
  return all;
}

}  // namespace

void Packet::clear() {
  files_.clear();
  scans_ = components_ = upload_bytes_ = working_bytes_ = 0;
}

void Packet::add(const Frame& frame, const SourceInfo& info, const Rect& part) {
  File& file = files_.emplace_back(File{&frame, &info, part, scans_, components_});
  scans_ += frame.scans.size();
  components_ += frame.channels.size();
  for (std::size_t i = 0; i < frame.scans.size(); ++i) {
    const auto& [scan, bytes] = frame.scans[i];
    const std::size_t most_spans = bytes.size() / span_bytes + scan.interval_count;
    file.scans.at(i) = {take(upload_bytes_, bytes.size() + slack_bytes),
                        take(upload_bytes_, sizeof(Interval) * (scan.interval_count + 1)),
                        take(working_bytes_, sizeof(Table) * scan.table_count),
                        take(working_bytes_, sizeof(Walk) * most_spans),
                        take(working_bytes_, sizeof(u32) * most_spans),
                        take(working_bytes_, sizeof(u32) * scan.blocks),
                        take(working_bytes_, sizeof(u32) * scan.blocks)};
  }
  const Rect stored = stored_part(part, info.spec, info.orientation);
  for (std::size_t i = 0; i < frame.channels.size(); ++i) {
    const Rect& held = file.held.at(i) =
        i == 0 ? samples_for(stored, {0, 0}, 0, {frame.width, frame.height})
               : samples_for(stored, frame.chroma_shift, is_smoothed(frame) ? 1 : 0, chroma_size(frame));
    file.samples.at(i) = take(working_bytes_, static_cast<std::size_t>(held.width) * held.height);
  }
  // Rows that start on 16 bytes suit the pipeline's widest loads.
  file.stride = round_up(round_up(part.width, Picture::run) * info.spec.format.channels(), 16);
  file.pixels = take(working_bytes_, static_cast<std::size_t>(file.stride) * part.height);
}

Packet::Lists Packet::lists() const {
  std::size_t used = 0;
  const auto next = [&](std::size_t bytes) { return upload_bytes_ + take(used, bytes); };
  return {next(sizeof(Scan) * scans_),    next(sizeof(Component) * components_),
          next(sizeof(Picture) * size()), next(sizeof(u32) * (scans_ + components_ + size())),
          next(sizeof(u32) * size()),     used};
}

bool Packet::fill_scan(const File& file, std::size_t index, const Memory& memory, Scan& scan) {
  const Frame::Coded& coded = file.frame->scans[index];
  const ScanPlaces& places = file.scans.at(index);
  scan = coded.scan;
  scan.words = placed<u32>(memory.uploaded, places.words);
  scan.intervals = placed<Interval>(memory.uploaded, places.intervals);
  scan.tables = placed<Table>(memory.working, places.tables);
  scan.walks = placed<Walk>(memory.working, places.walks);
  scan.counts = placed<u32>(memory.working, places.counts);
  scan.dc = placed<u32>(memory.working, places.dc);
  scan.positions = placed<u32>(memory.working, places.positions);

  u8* bytes = placed<u8>(memory.staged, places.words);
  const std::span intervals(placed<Interval>(memory.staged, places.intervals), scan.interval_count + 1);
  const std::optional<std::span<const u8>> rest = unstuff(coded.bytes, bytes, intervals);
  if (!rest || (index + 1 == file.frame->scans.size() && !ends_well(*rest, *file.info))) return false;
  std::memset(bytes + intervals.back().first_byte, 0, slack_bytes);
  scan.span_count = intervals.back().first_span;
  return true;
}

Picture Packet::picture_of(const File& file, const Memory& memory) {
  const Frame& frame = *file.frame;
  const auto stored = [&](int x, int y) {
    return stored_part({file.part.x + x, file.part.y + y, 1, 1}, file.info->spec, file.info->orientation);
  };
  const Rect corner = stored(0, 0);
  const auto toward = [&](const Rect& other) { return Point{other.x - corner.x, other.y - corner.y}; };
  Picture picture{};
  picture.pixels = placed<u8>(memory.working, file.pixels);
  picture.stride = file.stride;
  picture.width = file.part.width;
  picture.height = file.part.height;
  picture.channels = static_cast<int>(frame.channels.size());
  picture.corner = {corner.x, corner.y};
  picture.right = toward(stored(1, 0));
  picture.down = toward(stored(0, 1));
  for (int i = 0; i < picture.channels; ++i) {
    const Rect& held = file.held.at(i);
    picture.samples[i] = {placed<u8>(memory.working, file.samples.at(i)), held.width, held.x, held.y};
  }
  picture.chroma_shift = frame.chroma_shift;
  picture.chroma_size = chroma_size(frame);
  picture.is_smoothed = is_smoothed(frame);
  picture.is_ycbcr = frame.is_ycbcr;
  return picture;
}

void Packet::fill(std::size_t index, const Memory& memory) {
  const File& file = files_[index];
  const Frame& frame = *file.frame;
  const Lists at = lists();
  u32* failed = placed<u32>(memory.uploaded, at.failed) + index;
  bool is_sound = true;
  for (std::size_t i = 0; i < frame.scans.size(); ++i) {
    Scan& scan = placed<Scan>(memory.staged, at.scans)[file.first_scan + i];
    is_sound = fill_scan(file, i, memory, scan) && is_sound;
    scan.failed = failed;
  }
  placed<u32>(memory.staged, at.failed)[index] = is_sound ? 0 : 1;

  Picture& picture = placed<Picture>(memory.staged, at.pictures)[index] = picture_of(file, memory);
  picture.failed = failed;
  for (std::size_t i = 0; i < frame.channels.size(); ++i) {
    Component& component = placed<Component>(memory.staged, at.components)[file.first_component + i];
    component = frame.channels[i].component;
    component.scan = placed<Scan>(memory.uploaded, at.scans) + file.first_scan + frame.channels[i].scan;
    component.columns = file.held.at(i).width / block_side;
    component.blocks = component.columns * (file.held.at(i).height / block_side);
    component.samples = picture.samples[i];
  }
}

Work Packet::finish(const Memory& memory) {
  Lists at = lists();
  Work work{};
  work.scans = tiled<Scan>(memory, at.scans, scans_, at.first_tiles, [&](const Scan& scan) {
    work.most_tables = std::max(work.most_tables, scan.table_count);
    return divide_up(scan.span_count, spans_a_chunk);
  });
  work.components = tiled<Component>(memory, at.components, components_, at.first_tiles,
                                     [](const Component& own) { return divide_up(own.blocks, blocks_a_tile); });
  work.pictures = tiled<Picture>(memory, at.pictures, size(), at.first_tiles, [](const Picture& own) {
    return divide_up(own.width, pixels_a_tile.x) * divide_up(own.height, pixels_a_tile.y);
  });
  work.failed = placed<u32>(memory.uploaded, at.failed);
  return work;
}

ImageView Packet::pixels(std::size_t index, const Memory& memory, Location device) const {
  const File& file = files_[index];
  return {memory.working + file.pixels,
          {file.part.width, file.part.height, file.info->spec.format},
          {.row_stride = file.stride, .location = device}};
}

}  // namespace pixlane::jpeg
