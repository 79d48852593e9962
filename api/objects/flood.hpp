// The steps of a watershed, each for one pixel. Any number of threads may take a step at once, and all finish it before
// any starts the next.
//
// Pixels are ordered by height, then by their steps across a plateau from a marker or from where it falls, and then by
// index. An edge between neighbours is ordered by its later pixel, and then by its earlier one. No two edges are equal,
// so there is one least spanning forest whose trees hold a marker each, and that gives the labels. Each pixel first
// joins its earliest neighbour. Then, in rounds, each basin without a marker joins another across its lowest pass
// (Boruvka's method), which at least halves their number.
#pragma once

#include <bit>
#include <cstddef>

#include "api/image/size.hpp"
#include "api/objects/atomics.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::objects {

/// Steps across a plateau count up to here, which no straight way through the image reaches. A winding one could be
/// half as long as the image has pixels, and each step waits for the last.
constexpr u32 most_steps(core::Size size) { return static_cast<u32>(size.width) + size.height; }

/// Equal heights have equal levels, and NaN is the highest.
PIXLANE_FUNCTION u32 level_of(float height) { return ops::ordinal(height + 0.0F); }

class Flood {
 public:
  /// `memory` has `bytes_for(size)`, and is aligned to 8.
  Flood(std::byte* memory, core::Size size, bool diagonal)
      : pitch_(size.width + 1),
        pixels_(pitch_ * size.height),
        neighbours_(diagonal ? 8 : 4),
        most_steps_(most_steps(size)),
        keys_(reinterpret_cast<u64*>(memory) + margin()),
        parents_(reinterpret_cast<u32*>(keys_ + pixels_ + margin())),
        passes_(parents_ + pixels_),
        lists_(reinterpret_cast<int*>(passes_ + pixels_)),
        choices_(reinterpret_cast<u8*>(lists_ + 2 * static_cast<std::size_t>(pixels_))) {}

  static std::size_t bytes_for(core::Size size) {
    const std::size_t pitch = size.width + 1;
    return core::round_up(2 * (pitch + 1) * sizeof(u64) + pitch * size.height * (sizeof(u64) + 4 * sizeof(u32) + 1), 8);
  }

  /// Each row ends in one more pixel, which is outside.
  [[nodiscard]] PIXLANE_FUNCTION int pixels() const { return pixels_; }
  [[nodiscard]] PIXLANE_FUNCTION int pitch() const { return pitch_; }
  [[nodiscard]] PIXLANE_FUNCTION int index(int x, int y) const { return y * pitch_ + x; }
  /// There are this many more before the first and after the last.
  [[nodiscard]] PIXLANE_FUNCTION int margin() const { return pitch_ + 1; }
  /// No image needs more.
  [[nodiscard]] int most_rounds() const { return static_cast<int>(std::bit_width(static_cast<u32>(pixels_))); }
  /// Room for two lists of all pixels, and a byte for each.
  [[nodiscard]] PIXLANE_FUNCTION int* list(int which) const {
    return lists_ + static_cast<std::size_t>(which) * pixels_;
  }
  [[nodiscard]] PIXLANE_FUNCTION u8* choices() const { return choices_; }
  [[nodiscard]] PIXLANE_FUNCTION u64 key(int pixel) const { return load(keys_[pixel]); }

  // Step 1: each pixel, and each of the margins, is given to one of these three.

  PIXLANE_FUNCTION void plant(int pixel, float height, int marker) const {
    keys_[pixel] = u64{level_of(height)} << 32 | (marker > 0 ? 0 : most_steps_);
    parents_[pixel] = marker > 0 ? labelled | marker : pixel;
  }
  PIXLANE_FUNCTION void leave_out(int pixel) const {
    keys_[pixel] = outside;
    parents_[pixel] = labelled;
  }
  PIXLANE_FUNCTION void close_margins(int offset) const { keys_[-1 - offset] = keys_[pixels_ + offset] = outside; }

  /// Step 2: whether the steps across a plateau start at this pixel.
  [[nodiscard]] PIXLANE_FUNCTION bool find_shore(int pixel) const {
    const u64 own = key(pixel);
    if (own == outside) return false;
    const u64 level = level_in(own);
    bool is_start = own == level;
    bool has_plateau = false;
    each_neighbour([&](int /*k*/, int offset) {
      const u64 other = key(pixel + offset);
      is_start |= other < level;
      has_plateau |= other == (level | most_steps_);
    });
    if (is_start && own != level) store(keys_[pixel], level);
    return is_start && has_plateau;
  }

  /// Step 3, for those pixels, then for all that they reach, and so on: calls `reach(pixel)` for each that is one step
  /// further. Its key is then `own + 1`.
  template <class Reach>
  PIXLANE_FUNCTION void step_from(int pixel, u64 own, const Reach& reach) const {
    const u64 unreached = level_in(own) | most_steps_;
    if (own + 1 == unreached) return;
    u32 reached = 0;
    each_neighbour([&](int k, int offset) {
      reached |= u32{replace(keys_[pixel + offset], unreached, own + 1) == unreached} << k;
    });
    each_neighbour([&](int k, int offset) {
      if ((reached >> k & 1) != 0) reach(pixel + offset);
    });
  }

  /// Step 4: joins the earliest neighbour. It returns whether the pixel is the bottom of a basin without a marker.
  [[nodiscard]] PIXLANE_FUNCTION bool descend(int pixel) const {
    if (parents_[pixel] >= labelled) return false;
    Place earliest = place_of(pixel);
    each_neighbour([&](int /*k*/, int offset) { earliest = ops::smaller(earliest, place_of(pixel + offset)); });
    parents_[pixel] = earliest.pixel;
    if (earliest.pixel == pixel) passes_[pixel] = no_pass;
    return earliest.pixel == pixel;
  }

  /// Step 5, until it is true of all: points at most this many links further, and says whether that is the basin.
  [[nodiscard]] PIXLANE_FUNCTION bool shorten(int pixel, int most_links) const {
    u32 found = load(parents_[pixel]);
    if (found >= labelled) return true;
    bool is_basin = false;
    for (int link = 0; link < most_links && !is_basin; ++link) {
      const u32 next = load(parents_[found]);
      is_basin = next == found || next >= labelled;
      found = next;
    }
    store(parents_[pixel], found);
    return is_basin;
  }

  /// A round's first step: offers the pixel as a pass to the basins that meet at it. If none do, it never is one.
  [[nodiscard]] PIXLANE_FUNCTION bool offer(int pixel) const {
    const Place place = place_of(pixel);
    if (place.key == outside) return false;
    bool is_pass = false;
    const u32 own = basin_of(pixel);
    each_crossing(place, own, [&](int /*k*/, u32 other) {
      lower_pass(other, place);
      is_pass = true;
    });
    if (is_pass) lower_pass(own, place);
    return is_pass;
  }

  /// Its second: a bit for each neighbour to which a basin's lowest edge leads.
  [[nodiscard]] PIXLANE_FUNCTION u8 choose(int pixel) const {
    const Place place = place_of(pixel);
    const u32 own = basin_of(pixel);
    const auto passes_here = [&](u32 basin) { return basin < labelled && passes_[basin] == static_cast<u32>(pixel); };
    u32 chosen = 0;
    u32 way_out = 0;
    Place earliest = place;
    each_crossing(place, own, [&](int k, u32 other) {
      if (passes_here(other)) chosen |= 1U << k;
      if (const Place beyond = place_of(pixel + offset_of(k)); beyond < earliest) earliest = beyond, way_out = 1U << k;
    });
    return static_cast<u8>(chosen | (passes_here(own) ? way_out : 0));
  }

  /// Its third.
  PIXLANE_FUNCTION void join(int pixel, u32 chosen) const {
    for (int k = 0; chosen >> k != 0; ++k) {
      if ((chosen >> k & 1) != 0) unite(pixel, pixel + offset_of(k));
    }
  }

  /// At the end: 0 where no marker's flood comes.
  [[nodiscard]] PIXLANE_FUNCTION int label(int pixel) const {
    const u32 basin = basin_of(pixel);
    return basin >= labelled ? static_cast<int>(basin - labelled) : 0;
  }

 private:
  // A parent is a pixel, or else this plus a label. So is a basin, whose pixel is its own parent.
  static constexpr u32 labelled = 1U << 31;
  static constexpr u32 no_pass = ~0U;
  // A key is a level and then a number of steps.
  static constexpr u64 outside = ~u64{0};

  struct Place {
    u64 key;
    int pixel;

    PIXLANE_FUNCTION bool operator<(const Place& other) const {
      return key < other.key || (key == other.key && pixel < other.pixel);
    }
  };

  static PIXLANE_FUNCTION u64 level_in(u64 key) { return key >> 32 << 32; }
  // From step 4 on, the keys no longer change.
  [[nodiscard]] PIXLANE_FUNCTION Place place_of(int pixel) const { return {keys_[pixel], pixel}; }

  // The sides, and then the corners.
  [[nodiscard]] PIXLANE_FUNCTION int offset_of(int k) const {
    const int length = k < 2 ? 1 : k < 4 ? pitch_ : k < 6 ? pitch_ - 1 : pitch_ + 1;
    return k % 2 == 0 ? -length : length;
  }

  template <class Visit>
  PIXLANE_FUNCTION void each_neighbour(const Visit& visit) const {
    const auto four_from = [&](int k) {
      visit(k, offset_of(k));
      visit(k + 1, offset_of(k + 1));
      visit(k + 2, offset_of(k + 2));
      visit(k + 3, offset_of(k + 3));
    };
    four_from(0);
    if (neighbours_ == 8) four_from(4);
  }

  // Calls `visit(k, basin)` for each earlier neighbour in another basin, unless both have labels.
  template <class Visit>
  PIXLANE_FUNCTION void each_crossing(const Place& place, u32 own, const Visit& visit) const {
    for (int k = 0; k < neighbours_; ++k) {
      const int neighbour = place.pixel + offset_of(k);
      if (!(place_of(neighbour) < place)) continue;
      const u32 other = basin_of(neighbour);
      if (other != own && (other & own) < labelled) visit(k, other);
    }
  }

  // Each pixel on the way then skips its parent.
  [[nodiscard]] PIXLANE_FUNCTION u32 basin_of(u32 pixel) const {
    u32 parent = load(parents_[pixel]);
    while (parent != pixel && parent < labelled) {
      const u32 next = load(parents_[parent]);
      if (next != parent) store(parents_[pixel], next);
      pixel = parent;
      parent = next;
    }
    return parent;
  }

  PIXLANE_FUNCTION void lower_pass(u32 basin, const Place& place) const {
    if (basin >= labelled) return;
    for (u32 pass = load(passes_[basin]); pass == no_pass || place < place_of(static_cast<int>(pass));) {
      const u32 found = replace(passes_[basin], pass, static_cast<u32>(place.pixel));
      if (found == pass) return;
      pass = found;
    }
  }

  // The chosen edges belong to the forest, so they never bring two labels together.
  PIXLANE_FUNCTION void unite(int pixel, int neighbour) const {
    while (true) {
      const u32 one = basin_of(pixel);
      const u32 other = basin_of(neighbour);
      const u32 lesser = ops::smaller(one, other);
      const u32 greater = ops::larger(one, other);
      if (lesser >= labelled) return;
      store(passes_[lesser], no_pass);
      if (lesser == greater) return;
      const bool gains_label = greater >= labelled;
      const u32 child = gains_label ? lesser : greater;
      if (replace(parents_[child], child, gains_label ? greater : lesser) == child) return;
    }
  }

  int pitch_;
  int pixels_;
  int neighbours_;
  u32 most_steps_;
  u64* keys_;
  u32* parents_;
  u32* passes_;  // For a basin without a label: the later pixel of its lowest edge.
  int* lists_;
  u8* choices_;
};

}  // namespace pixlane::objects
