// Lays JPEGs out in memory, and describes them to the steps.
#include "api/jpeg/packet.hpp"

#include <algorithm>
#include <bit>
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

// A shrunk image takes more samples from each block of chroma, as far as that spares enlarging it along both axes.
// libjpeg-turbo interpolates the rest only by factors of two, along rows only if chroma is more than two samples wide,
// and not at all at an eighth of the size.
Grid grid_of(const Frame& frame, Point shift, int shrink) {
  const int finer = std::min({shift.x, shift.y, std::countr_zero(static_cast<u32>(shrink))});
  Grid grid{block_side / shrink << finer, {shift.x - finer, shift.y - finer}};
  grid.size = {divide_up(frame.width, shrink << grid.shift.x), divide_up(frame.height, shrink << grid.shift.y)};
  grid.is_smoothed =
      shrink < block_side && std::max(grid.shift.x, grid.shift.y) == 1 && (grid.shift.x == 0 || grid.size.x > 2);
  return grid;
}

// In whole blocks.
Rect samples_for(const Rect& pixels, const Grid& grid) {
  const auto along = [&](int first, int end, int shift, int length) {
    const int reach = grid.is_smoothed ? shift : 0;
    const int begin = std::max((first >> shift) - reach, 0) / grid.side * grid.side;
    return std::pair(begin, round_up(std::min(((end - 1) >> shift) + 1 + reach, length), grid.side) - begin);
  };
  const auto [x, width] = along(pixels.x, pixels.right(), grid.shift.x, grid.size.x);
  const auto [y, height] = along(pixels.y, pixels.bottom(), grid.shift.y, grid.size.y);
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

void Packet::add(const Frame& frame, const SourceInfo& info, const Rect& part, int shrink) {
  const ImageSpec upright{divide_up(info.spec.width, shrink), divide_up(info.spec.height, shrink), info.spec.format};
  File& file = files_.emplace_back(File{&frame, &info, upright, part, scans_, components_});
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
  const Rect stored = stored_part(part, upright, info.orientation);
  for (std::size_t i = 0; i < frame.channels.size(); ++i) {
    file.grids.at(i) = grid_of(frame, i == 0 ? Point{0, 0} : frame.chroma_shift, shrink);
    const Rect& held = file.held.at(i) = samples_for(stored, file.grids.at(i));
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
    return stored_part({file.part.x + x, file.part.y + y, 1, 1}, file.upright, file.info->orientation);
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
  picture.chroma = file.grids[1];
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
    component.side = file.grids.at(i).side;
    component.columns = file.held.at(i).width / component.side;
    component.blocks = component.columns * (file.held.at(i).height / component.side);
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
