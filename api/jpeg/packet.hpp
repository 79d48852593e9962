// JPEGs that are decoded together, laid out in two blocks of memory: one that is uploaded, and one to work in.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "api/jpeg/markers.hpp"

namespace pixlane::jpeg {

/// How a step's work is dealt out: each tile is one block of threads.
constexpr u32 blocks_a_tile = 128;
constexpr Point pixels_a_tile{128, 32};

/// The items of a step, each of which has some of its tiles.
template <class Item>
struct Tiled {
  const Item* items;
  const u32* first_tiles;
  u32 count;
  u32 tiles;

  /// The item that has a tile, which is then counted from that item's first.
  [[nodiscard]] PIXLANE_FUNCTION const Item& find(u32& tile) const {
    const u32 index = owner_of(tile, count, [&](u32 i) { return first_tiles[i]; });
    tile -= first_tiles[index];
    return items[index];
  }
};

/// All that the steps need. The tiles of a scan are its chunks.
struct Work {
  Tiled<Scan> scans;
  Tiled<Component> components;
  Tiled<Picture> pictures;
  u32 most_tables;  ///< Of any scan.
  u32* failed;      ///< For each file; it starts as 0.
};

/// Add the files, give it its memory, `fill` each file, and `finish`. It keeps its own lists for the next files.
class Packet {
 public:
  struct Memory {
    std::byte* staged;    ///< Where the host writes what is uploaded.
    std::byte* uploaded;  ///< Where the steps find that.
    std::byte* working;
  };
  /// Of each block, and of all that is in them.
  static constexpr std::size_t alignment = 64;

  void clear();
  /// Both must last until `finish`. `part` is of the upright image, at 1 / `shrink` of its sides.
  void add(const Frame& frame, const SourceInfo& info, const Rect& part, int shrink);
  [[nodiscard]] std::size_t size() const { return files_.size(); }
  [[nodiscard]] std::size_t upload_bytes() const { return upload_bytes_ + lists().end; }
  [[nodiscard]] std::size_t working_bytes() const { return working_bytes_; }

  /// Threads may fill different files at once.
  void fill(std::size_t index, const Memory& memory);
  Work finish(const Memory& memory);

  /// Once the steps are done, unless the file's `failed` is set. `device` holds the working memory.
  [[nodiscard]] ImageView pixels(std::size_t index, const Memory& memory, Location device) const;

 private:
  // These hold offsets, in one block or the other.
  struct ScanPlaces {
    std::size_t words, intervals, tables, walks, counts, dc, positions;
  };
  struct Lists {
    std::size_t scans, components, pictures, first_tiles, failed, end;
  };

  struct File {
    const Frame* frame;
    const SourceInfo* info;
    ImageSpec upright;
    Rect part;
    std::size_t first_scan;
    std::size_t first_component;
    std::array<ScanPlaces, most_components> scans{};
    std::array<Grid, most_components> grids{};
    std::array<Rect, most_components> held{};  // Of each component's samples.
    std::array<std::size_t, most_components> samples{};
    std::size_t pixels = 0;
    int stride = 0;
  };

  [[nodiscard]] Lists lists() const;
  [[nodiscard]] static bool fill_scan(const File& file, std::size_t index, const Memory& memory, Scan& scan);
  [[nodiscard]] static Picture picture_of(const File& file, const Memory& memory);

  std::vector<File> files_;
  std::size_t scans_ = 0;
  std::size_t components_ = 0;
  std::size_t upload_bytes_ = 0;  // Without the lists, which come last.
  std::size_t working_bytes_ = 0;
};

}  // namespace pixlane::jpeg
