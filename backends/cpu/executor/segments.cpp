// Joins groups that rings cannot.
#include "backends/cpu/executor/segments.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "api/planner/grid.hpp"
#include "api/planner/regions.hpp"
#include "backends/cpu/executor/two_pass_kernel.hpp"

namespace pixlane::cpu {
namespace {

using core::Group;
using core::Port;

// What a block's planes may take, to stay in the second-level cache beside the kernels' own rows.
constexpr double block_bytes = 512 << 10;
// Blocks load their halos again. Up to this much of that costs less than a trip through memory.
constexpr double most_waste = 1.6;
// Memory matters more than that where the whole would take this much.
constexpr double burdensome_bytes = 256 << 20;
constexpr double most_waste_for_memory = 3;
// Starting a row costs about as much as this many bytes of it.
constexpr double row_overhead_bytes = 256;
constexpr std::size_t most_groups = 8;

bool can_be_joined(const Group& group) { return group.nodes.empty() || !group.nodes.back().is_indivisible(); }

// A large median's own patches are larger than a block, and it spends too long on each to notice memory.
bool is_large_median(const Group& group) {
  constexpr int most_taps = 121;
  if (group.nodes.empty() || !group.nodes.back().keeps_samples()) return false;
  const core::Size window = group.nodes.back().stencil()->window;
  return window.width * window.height > most_taps;
}

// Whether it gathers a row from many rows, as a transpose or a rotation does. Blocks then have to be nearly square, and
// their rows are short.
bool turns(const Group& group) {
  constexpr int row_length = 1024;
  constexpr int most_rows = 64;
  const core::Node* sampler = group.sampler();
  if (sampler == nullptr || sampler->as<core::Gather>() == nullptr) return false;
  const int y = group.size.height / 2;
  const ops::Area read = sampler->as<core::Gather>()->footprint({0, y, std::min(row_length, group.size.width), y + 1});
  return std::int64_t{read.bottom} - read.top > most_rows;
}

// The box round its footprint is up to twice what it reads, and the groups before it would compute all of that.
bool is_slanted_warp(const Group& group) { return turns(group) && group.sampler()->gather_as<ops::Warp>() != nullptr; }

bool is_plain_rows(const Group& group) {
  return group.sampler() == nullptr && !group.reduces() &&
         std::ranges::none_of(group.nodes, &core::Node::keeps_samples) &&
         std::ranges::all_of(group.loads, [](const Port& port) { return port.view.of == core::no_plane; });
}

bool stores_for(const core::Schedule& schedule, std::size_t index, const Port& load) {
  return load.storage == Port::Storage::buffer &&
         std::ranges::any_of(schedule.groups[index].stores,
                             [&](const Port& store) { return store.planes[0] == schedule.owner_of(load); });
}

class Joiner {
 public:
  Joiner(const core::Schedule& schedule, int threads)
      : schedule_(schedule),
        program_(*schedule.program),
        threads_(threads),
        whole_(schedule),
        part_(schedule),
        last_load_(program_.planes.size()) {
    whole_.update({0, 0, program_.output().spec.width, program_.output().spec.height});
    for (std::size_t index = 0; index < schedule.groups.size(); ++index) {
      for (const Port& port : schedule.groups[index].loads) {
        if (port.storage == Port::Storage::buffer) last_load_[schedule.owner_of(port)] = index;
      }
    }
  }

  [[nodiscard]] std::size_t last_load(core::PlaneId plane) const { return last_load_[plane]; }

  // The longest that pays.
  Segment segment_from(std::size_t first) {
    const std::vector<Group>& groups = schedule_.groups;
    std::size_t last = first;
    // Where rows in rings were cut from one another, there was a reason.
    while (last + 1 < std::min(groups.size(), first + most_groups) && can_be_joined(groups[last]) &&
           can_be_joined(groups[last + 1]) && !(is_plain_rows(groups[last]) && is_plain_rows(groups[last + 1])))
      ++last;
    Segment best{first, first};
    for (std::size_t end = last; end > first && best.last == first; --end) {
      if (is_closed(first, end)) best = join(first, end).value_or(best);
    }
    // Blocks that stay in cache cannot be bettered.
    for (std::size_t end = first + 1; end <= last; ++end) {
      if (end <= best.last && static_cast<double>(best.own_bytes) <= block_bytes) continue;
      const std::optional<Segment> banded = can_pass_twice(first, end) ? in_passes(first, end) : std::nullopt;
      if (banded && (end > best.last || 2 * bytes_of(*banded) < bytes_of(best))) return *banded;
    }
    return best;
  }

 private:
  struct Cost {
    double loaded = 0;
    double kept = 0;  // Between the groups.
  };

  struct Choice {
    core::Size block;
    double waste = HUGE_VAL;  // How much more than the whole at once it loads, or waits.
    double kept = 0;
  };

  [[nodiscard]] bool has(bool (*is_such)(const Group&), std::size_t first, std::size_t last) const {
    return std::ranges::any_of(std::span(schedule_.groups).subspan(first, last + 1 - first), is_such);
  }

  [[nodiscard]] bool is_closed(std::size_t first, std::size_t last) const {
    return std::ranges::all_of(std::span(schedule_.groups).subspan(first, last - first), [&](const Group& group) {
      return std::ranges::all_of(group.stores, [&](const Port& port) {
        return port.storage == Port::Storage::buffer && last_load_[port.planes[0]] <= last;
      });
    });
  }

  [[nodiscard]] std::size_t bytes_of(const Segment& segment) const {
    return segment.own_bytes * threads_ + segment.between_bytes;
  }

  // One group makes all of a band, so that the rest can be worked back from that.
  [[nodiscard]] bool can_pass_twice(std::size_t first, std::size_t last) const {
    const Group& group = schedule_.groups[last];
    if (group.nodes.empty() || group.nodes[0].as<core::Resample>() == nullptr || group.weighted_sampler ||
        !is_closed(first, last))
      return false;
    for (const Port& load : group.loads) {
      if (load.view.enlarges()) return false;
      for (std::size_t index = first; index + 1 < last; ++index) {
        if (stores_for(schedule_, index, load)) return false;
      }
    }
    return std::ranges::any_of(group.loads, [&](const Port& load) { return stores_for(schedule_, last - 1, load); });
  }

  // The box round a slanted band's footprint says little of what a gather loads, so `by_results` counts those instead.
  Cost cost_of(std::size_t first, std::size_t last, const Rect& block, bool by_results = false) {
    part_.update(first, last, block);
    const auto bytes = [](const Rect& rect, const Port& port) {
      return 1.0 * rect.width * rect.height * port.pixel_bytes();
    };
    Cost cost;
    for (std::size_t index = first; index <= last; ++index) {
      const Group& group = schedule_.groups[index];
      for (const Port& port : group.loads) {
        const Rect read = by_results && port.sampled && group.sampler()->as<core::Gather>() != nullptr
                              ? part_.group(index)
                              : core::footprint(program_, group, port, part_.group(index));
        cost.loaded += bytes(read, port) + read.height * row_overhead_bytes;
      }
      for (const Port& port : group.stores) cost.kept += index < last ? bytes(part_.group(index), port) : 0;
    }
    return cost;
  }

  Choice choice_of(std::size_t first, std::size_t last, const core::Grid& grid, const Cost& at_once, double most_kept) {
    double loaded = 0;
    double pixels = 0;
    double kept = 0;
    for (const Rect& block : grid.typical_blocks()) {
      const Cost cost = cost_of(first, last, block);
      if (cost.kept > most_kept) return {};
      loaded += cost.loaded;
      pixels += 1.0 * block.width * block.height;
      kept = std::max(kept, cost.kept);
    }
    const double idle =
        static_cast<double>(core::round_up(grid.blocks(), threads_)) / static_cast<double>(grid.blocks());
    return {{grid.width, grid.height},
            loaded / pixels / (at_once.loaded / grid.whole.width / grid.whole.height) * idle,
            kept};
  }

  // Typical blocks can miss one that reads far more, as at the seam of a roll. A diagonal meets every row and column.
  bool has_outlier(std::size_t first, std::size_t last, const core::Grid& grid) {
    constexpr double most_over_typical = 4;
    const double typical = cost_of(first, last, grid.typical_blocks()[4]).loaded;
    const std::size_t columns = grid.columns();
    const std::size_t rows = grid.blocks() / columns;
    for (std::size_t i = 0; i < std::max(rows, columns); ++i) {
      const Cost cost = cost_of(first, last, grid.block(i % rows * columns + i % columns));
      if (cost.loaded > most_over_typical * typical && cost.loaded > block_bytes) return true;
    }
    return false;
  }

  Choice best_block(std::size_t first, std::size_t last, const Cost& at_once, double most_kept) {
    const Rect rect = whole_.group(last);
    Choice best;
    constexpr int widest = 1 << 16;
    const int tallest = most_kept > block_bytes ? 2048 : 256;
    for (int columns = core::divide_up(rect.width, widest); columns <= rect.width; columns *= 2) {
      const int share = core::divide_up(rect.width, columns);
      for (int height = tallest; height > 0; height /= 2) {
        const core::Grid grid{rect, share > 64 ? core::round_up(share, 64) : share, height};
        if (const Choice choice = choice_of(first, last, grid, at_once, most_kept); choice.waste < best.waste)
          best = choice;
      }
    }
    return best;
  }

  // Where wide halos rule out blocks that stay in cache, larger ones still save most of the memory.
  std::optional<Segment> join(std::size_t first, std::size_t last) {
    const Rect rect = whole_.group(last);
    const Cost at_once = cost_of(first, last, rect);
    if (at_once.kept <= block_bytes) return std::nullopt;  // It stays in cache as it is.
    const double affordable = at_once.kept / 2 / static_cast<double>(threads_);
    const bool has_median = has(is_large_median, first, last);
    if ((has_median || has(is_slanted_warp, first + 1, last)) && at_once.kept < burdensome_bytes) return std::nullopt;
    // Short rows wait longer for memory than larger blocks do for the third-level cache.
    const double least_kept = (has_median ? 8 : has(turns, first, last) ? 4 : 1) * block_bytes;
    Choice best = best_block(first, last, at_once, least_kept);
    for (std::int64_t times = 2; best.waste >= most_waste && static_cast<double>(times) * least_kept <= affordable;
         times *= 2)
      best = best_block(first, last, at_once, static_cast<double>(times) * least_kept);
    if (best.waste >= (at_once.kept < burdensome_bytes ? most_waste : most_waste_for_memory) ||
        has_outlier(first, last, {rect, best.block.width, best.block.height}))
      return std::nullopt;
    return Segment{first, last, best.block, static_cast<std::size_t>(best.kept)};
  }

  // Each result of a large shrink reads so much of the source that blocks would be huge, and overlap. Bands of the
  // source do neither: their rows shrink one by one.
  std::optional<Segment> in_passes(std::size_t first, std::size_t last) {
    constexpr double harmless_waste = 1.25;
    constexpr int fewest_rows = 16;
    const core::Node& node = schedule_.groups[last].nodes[0];
    const Rect source = core::rect_of(core::footprint(*node.as<core::Resample>(), whole_.group(last)));
    Segment segment{first, last, {}, 0, true, TwoPassKernel::between_bytes(node, source.height)};
    const auto cost_of_band = [&](const Rect& rows) {
      const Rect band = band_of(schedule_, segment, rows);
      Cost cost = cost_of(first, last - 1, band, true);
      for (const Port& port : schedule_.groups[last - 1].stores)
        cost.kept += 1.0 * band.width * band.height * port.pixel_bytes();
      return cost;
    };
    const Cost at_once = cost_of_band(source);
    if (at_once.kept <= block_bytes) return std::nullopt;
    const bool burdensome = at_once.kept >= burdensome_bytes;
    if (has(is_large_median, first, last) && !burdensome) return std::nullopt;
    std::optional<Segment> best;
    // A large median starts its histograms again in each band.
    int height = has(is_large_median, first, last) ? 8 * fewest_rows : fewest_rows;
    while (at_once.kept / source.height * height < block_bytes / 4) height *= 2;
    for (; height < source.height; height *= 2) {
      const core::Grid grid{source, source.width, height};
      double kept = 0;
      for (std::size_t band = 0; band < grid.blocks(); ++band)
        kept = std::max(kept, cost_of_band(grid.block(band)).kept);
      segment.block = {source.width, height};
      segment.own_bytes = static_cast<std::size_t>(kept);
      if (2.0 * static_cast<double>(bytes_of(segment)) > at_once.kept) break;
      const double waste = cost_of_band(grid.typical_blocks()[4]).loaded / height / (at_once.loaded / source.height);
      if (waste < (burdensome ? most_waste_for_memory : most_waste)) best = segment;
      if (waste < (kept > 16 * block_bytes ? most_waste : harmless_waste)) break;
    }
    return best;
  }

  const core::Schedule& schedule_;
  const core::Program& program_;
  std::size_t threads_;
  core::Regions whole_;
  core::Regions part_;
  std::vector<std::size_t> last_load_;  // For the first channel of each buffer, a group.
};

// Blocks of a segment run side by side, so a shared buffer comes free only when the segment that last loads it ends.
void assign_buffers(core::Schedule& schedule, Segments& segments, const Joiner& joiner) {
  std::vector<std::size_t> busy_until;  // For each shared buffer, a group.
  for (const Segment& segment : segments.list) {
    for (const Port& port : schedule.groups[segment.last].stores) {
      if (port.storage != Port::Storage::buffer) continue;
      auto free = std::ranges::find_if(busy_until, [&](std::size_t group) { return group < segment.first; });
      if (free == busy_until.end()) free = busy_until.emplace(free);
      *free = joiner.last_load(port.planes[0]);
      schedule.buffer_of[port.planes[0]] = static_cast<int>(free - busy_until.begin());
    }
  }
  schedule.buffers = segments.shared_buffers = static_cast<int>(busy_until.size());
  for (const Segment& segment : segments.list) {
    int next = segments.shared_buffers;
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      for (const Port& port : schedule.groups[index].stores) schedule.buffer_of[port.planes[0]] = next++;
    }
    schedule.buffers = std::max(schedule.buffers, next);
  }
}

}  // namespace

Rect band_of(const core::Schedule& schedule, const Segment& segment, const Rect& source) {
  Rect band;
  for (const Port& load : schedule.groups[segment.last].loads) {
    if (stores_for(schedule, segment.last - 1, load))
      band = core::unite(band, {source.x + load.view.x, source.y + load.view.y, source.width, source.height});
  }
  return band;
}

Segments make_segments(core::Schedule& schedule, bool fusion, int threads) {
  Joiner joiner(schedule, threads);
  Segments segments;
  for (std::size_t first = 0; first < schedule.groups.size(); first = segments.list.back().last + 1)
    segments.list.push_back(fusion ? joiner.segment_from(first) : Segment{first, first});
  assign_buffers(schedule, segments, joiner);
  return segments;
}

std::size_t Segments::own_bytes() const { return std::ranges::max(list, {}, &Segment::own_bytes).own_bytes; }

}  // namespace pixlane::cpu
