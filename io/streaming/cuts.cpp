// Cutting one pass into regions. Each size of region is judged by a few samples, and the best are then tried in full.
#include "io/streaming/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>

namespace pixlane::streaming {
namespace {

// Beyond this, going through a temporary file is faster than decoding blocks again.
constexpr double most_decoding = 3.5;
// Small regions under a wide window compute its halo again and again. Up to here that is better than a refusal.
constexpr double most_computing = 16;
// So much more memory is worth as much as the time of the whole pass.
constexpr double bytes_worth_a_pass = 640e6;
// Waking a thread for a region takes about as long as so many bytes.
constexpr double bytes_for_a_start = 100e3;
constexpr int narrowest_region = 64;
constexpr std::size_t most_tries = 8;

double area_of(const Rect& rect) { return 1.0 * rect.width * rect.height; }

class Cutter {
 public:
  Cutter(Passes& passes, std::size_t pass, const PageParts& parts, bool spooled, int threads)
      : passes_(passes),
        pass_(pass),
        image_(passes.all()[pass].spec),
        parts_(parts),
        spooled_(spooled),
        threads_(threads),
        is_in_order_(!spooled && parts.header().access == codecs::Access::rows_in_order),
        all_read_(passes.input_region(pass, codecs::whole(image_))) {}

  Cuts best(MemoryLimits limits) {
    std::vector<Size> sizes;
    const auto is_good = [&](const Size& size) { return size.memory <= limits.wanted && size.cost < 1.5; };
    for (int columns = 1; std::ranges::none_of(sizes, is_good); columns *= 2) {
      const int width = core::round_up(core::divide_up(image_.width, columns), 2);
      if (columns > 1 && (width < narrowest_region || image_.format.is_table())) break;
      add_sizes(std::min(width, image_.width), sizes);
    }
    std::ranges::sort(sizes, {}, &Size::cost);
    if (const std::optional<Cuts> found = first_within(limits.wanted, sizes)) return *found;
    Cuts lean = leanest(sizes);
    if (lean.memory >= limits.most) return lean;
    return first_within(std::clamp(lean.memory + lean.memory / 4, limits.wanted, limits.most), sizes)
        .value_or(std::move(lean));
  }

 private:
  struct Size {
    int width = 0;
    int height = 0;
    std::uint64_t memory = 0;
    double cost = 0;  // 1 is that of the whole image at once, if memory were free.
  };

  [[nodiscard]] Rect read_for(const Rect& region) const { return passes_.input_region(pass_, region); }

  // One band is written while the next is computed, and the writer may have to rearrange it.
  [[nodiscard]] std::uint64_t band_bytes(int rows) const {
    const Format format = image_.format;
    const bool is_rearranged =
        format.planes() > 1 || format.color == ColorModel::bgr || format.color == ColorModel::bgra;
    const int bands = passes_.all()[pass_].measures ? 1 : (rows < image_.height ? 2 : 1) + (is_rearranged ? 1 : 0);
    return bands * ImageSpec{image_.width, rows, format}.bytes();
  }

  void add_sizes(int width, std::vector<Size>& sizes) {
    for (int height = image_.format.row_unit();; height *= 2) {
      if (const std::optional<Size> size = judged(width, std::min(height, image_.height))) sizes.push_back(*size);
      if (height >= image_.height) return;
    }
  }

  // Whether the window keeps what it has on the way from one region to the other.
  [[nodiscard]] bool slides(const Rect& from, const Rect& to) const {
    const Rect first = read_for(from);
    const Rect second = read_for(to);
    if (first.empty() || second.empty()) return true;
    const Rect held = parts_.blocks_under(first, spooled_);
    const Rect next = parts_.blocks_under(second, spooled_);
    return next.x >= held.x && next.right() <= held.right() && next.y >= held.y;
  }

  [[nodiscard]] std::optional<Size> judged(int width, int height) const {
    const int columns = core::divide_up(image_.width, width);
    const int rows = core::divide_up(image_.height, height);
    const auto region = [&](std::int64_t index) {
      const auto left = static_cast<int>(index % columns * width);
      const auto top = static_cast<int>(index / columns * height);
      return Rect{left, top, std::min(width, image_.width - left), std::min(height, image_.height - top)};
    };
    const std::int64_t count = std::int64_t{columns} * rows;
    const std::int64_t middle = std::int64_t{(rows - 1) / 2} * columns + (columns - 1) / 2;
    Size size{width, height};
    for (const std::int64_t index : {std::int64_t{0}, middle, count - 1}) {
      const Rect read = read_for(region(index));
      const std::uint64_t window =
          read.empty() ? 0 : parts_.bytes_of(parts_.blocks_under(read, spooled_)) + parts_.turned_bytes(read);
      size.memory = std::max(size.memory, window + passes_.working_memory(pass_, region(index)) + band_bytes(height));
    }
    double computing = 1;
    double decoding = 1;
    if (const Rect read = read_for(region(middle)); count > 1 && !read.empty()) {
      const double regions = area_of(codecs::whole(image_)) / area_of(region(middle));
      const std::int64_t row_end = middle / columns * columns + columns - 1;
      computing = std::max(regions * area_of(read) / area_of(all_read_), 1.0);
      if (!slides(region(middle), region(middle + 1)) ||
          (row_end + 1 < count && !slides(region(row_end), region(row_end + 1))))
        decoding = regions * decoded_for(parts_.blocks_under(read, spooled_)) /
                   decoded_for(parts_.blocks_under(all_read_, spooled_));
    }
    // Bands end where blocks do, which samples cannot show.
    if (computing > most_computing || decoding > 2 * most_decoding * (spooled_ ? most_computing : 1))
      return std::nullopt;
    const auto bytes = static_cast<double>(image_.bytes() + parts_.bytes_of(all_read_));
    size.cost = (computing + decoding) / 2 + static_cast<double>(count) * threads_ * bytes_for_a_start / bytes +
                static_cast<double>(size.memory) / bytes_worth_a_pass;
    return size;
  }

  // The pixels that it takes to get these from nothing.
  [[nodiscard]] double decoded_for(const Rect& blocks) const {
    return is_in_order_ ? 1.0 * blocks.width * blocks.bottom() : area_of(blocks);
  }

  // A band goes on until it would need another row of blocks, so that few rows have to be kept for the next.
  [[nodiscard]] int bottom_after(int top, const Size& size) const {
    const int unit = image_.format.row_unit();
    const auto bottom = [&](int units) { return std::min(top + units * unit, image_.height); };
    const int usual = core::divide_up(size.height, unit);
    if (spooled_ || parts_.header().block_height == 1 || size.width < image_.width || all_read_.empty() ||
        bottom(usual) == image_.height)
      return bottom(usual);
    const auto blocks = [&](int units) {
      return parts_.blocks_under(read_for({0, top, image_.width, bottom(units) - top}), false);
    };
    const int fewest = usual - usual / 4;
    const Rect first = blocks(fewest);
    const auto more = std::views::iota(fewest, usual + usual / 4 + 1);
    const auto same =
        std::ranges::partition_point(more, [&](int units) { return blocks(units) == first; }) - more.begin();
    return bottom(same < std::ssize(more) ? fewest + static_cast<int>(same) - 1 : usual);
  }

  // Nothing if it decodes too much.
  [[nodiscard]] std::optional<Cuts> tried(const Size& size) const {
    Cuts cuts{.bottoms = {}, .width = size.width};
    Rect held;
    double decoded = 0;
    std::uint64_t beside_window = 0;
    for (int top = 0; top < image_.height; top = cuts.bottoms.back()) {
      throw_if_stopped();
      const int bottom = cuts.bottoms.emplace_back(bottom_after(top, size));
      cuts.tallest = std::max(cuts.tallest, bottom - top);
      cuts.each_region(top, bottom, image_.width, [&](const Rect& region) {
        const Rect read = read_for(region);
        beside_window = std::max(beside_window, passes_.working_memory(pass_, region) + parts_.turned_bytes(read));
        if (read.empty()) return;
        const auto [rect, kept_rows] = parts_.window_after(held, read, spooled_);
        const bool starts_again = is_in_order_ && kept_rows == 0 && rect.y < held.bottom();
        decoded += starts_again ? decoded_for(rect) : 1.0 * rect.width * (rect.height - kept_rows);
        if (parts_.bytes_of(rect) > cuts.window_bytes)
          cuts.window_bytes = parts_.bytes_of(rect), cuts.costliest = region;
        held = rect;
      });
    }
    cuts.memory = cuts.window_bytes + beside_window + band_bytes(cuts.tallest);
    const bool is_wasteful =
        !spooled_ && decoded > 0 && decoded > most_decoding * decoded_for(parts_.blocks_under(all_read_, false));
    return is_wasteful ? std::nullopt : std::optional(std::move(cuts));
  }

  [[nodiscard]] std::optional<Cuts> first_within(std::uint64_t limit, const std::vector<Size>& sizes) const {
    std::size_t tries = 0;
    for (const Size& size : sizes) {
      if (size.memory > limit) continue;
      if (std::optional<Cuts> cuts = tried(size); cuts && cuts->memory <= limit) return cuts;
      if (++tries == most_tries) break;
    }
    return std::nullopt;
  }

  [[nodiscard]] Cuts leanest(std::vector<Size> sizes) const {
    std::ranges::stable_sort(sizes, {}, &Size::memory);
    Cuts lean = tried({image_.width, image_.height}).value();
    for (const Size& size : std::span(sizes).first(std::min(sizes.size(), most_tries))) {
      if (size.memory >= lean.memory) break;
      if (std::optional<Cuts> cuts = tried(size); cuts && cuts->memory < lean.memory) lean = std::move(*cuts);
    }
    return lean;
  }

  Passes& passes_;
  std::size_t pass_;
  ImageSpec image_;
  const PageParts& parts_;
  bool spooled_;
  int threads_;
  bool is_in_order_;
  Rect all_read_;
};

}  // namespace

Cuts cut_pass(Passes& passes, std::size_t pass, const PageParts& parts, bool spooled, MemoryLimits limits,
              int threads) {
  return Cutter(passes, pass, parts, spooled, threads).best(limits);
}

}  // namespace pixlane::streaming
