// Joins groups that rings cannot.
#include "backends/cpu/executor/segments.hpp"

#include <algorithm>
#include <optional>

#include "api/planner/grid.hpp"
#include "api/planner/regions.hpp"

namespace pixlane::cpu {
namespace {

using core::Group;
using core::Port;

// What a block's planes may take, to stay in the second-level cache beside the kernels' own rows.
constexpr double block_bytes = 512 << 10;
// Blocks load their halos again. Up to this much of that costs less than a trip through memory.
constexpr double most_waste = 1.6;
// Starting a row costs about as much as this many bytes of it.
constexpr double row_overhead_bytes = 256;
constexpr std::size_t most_groups = 8;

// A large median's own patches are larger than a block, and it spends too long on each to notice memory.
bool can_be_joined(const Group& group) {
  if (group.nodes.empty()) return true;
  const core::Node& node = group.nodes.back();
  constexpr int largest_median = 121;
  if (node.keeps_samples()) return node.stencil()->window.width * node.stencil()->window.height <= largest_median;
  return !node.is_indivisible();
}

bool is_plain_rows(const Group& group) {
  return group.sampler() == nullptr && !group.reduces() &&
         std::ranges::none_of(group.nodes, &core::Node::keeps_samples) &&
         std::ranges::all_of(group.loads, [](const Port& port) { return port.view.of == core::no_plane; });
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
      for (const Port& port : schedule.groups[index].loads) last_load_[program_.stored(port.any_plane())] = index;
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
    for (; last > first; --last) {
      if (const std::optional<core::Size> block = is_closed(first, last) ? best_block(first, last) : std::nullopt)
        return {first, last, *block};
    }
    return {first, first};
  }

 private:
  struct Cost {
    double loaded = 0;
    double kept = 0;  // Between the groups.
  };

  [[nodiscard]] bool is_closed(std::size_t first, std::size_t last) const {
    return std::ranges::all_of(std::span(schedule_.groups).subspan(first, last - first), [&](const Group& group) {
      return std::ranges::all_of(group.stores, [&](const Port& port) {
        return port.storage == Port::Storage::buffer && last_load_[port.planes[0]] <= last;
      });
    });
  }

  Cost cost_of(std::size_t first, std::size_t last, const Rect& block) {
    part_.update(first, last, block);
    const auto bytes = [](const Rect& rect, const Port& port) {
      return 1.0 * rect.width * rect.height * port.pixel_bytes();
    };
    Cost cost;
    for (std::size_t index = first; index <= last; ++index) {
      const Group& group = schedule_.groups[index];
      for (const Port& port : group.loads) {
        const Rect read = core::footprint(program_, group, port, part_.group(index));
        cost.loaded += bytes(read, port) + read.height * row_overhead_bytes;
      }
      for (const Port& port : group.stores) cost.kept += index < last ? bytes(part_.group(index), port) : 0;
    }
    return cost;
  }

  // How much more than the whole at once it takes.
  double waste_of(std::size_t first, std::size_t last, const core::Grid& grid, const Cost& at_once) {
    double loaded = 0;
    double pixels = 0;
    for (const Rect& block : grid.typical_blocks()) {
      const Cost cost = cost_of(first, last, block);
      if (cost.kept > block_bytes) return most_waste;
      loaded += cost.loaded;
      pixels += 1.0 * block.width * block.height;
    }
    const double idle =
        static_cast<double>(core::round_up(grid.blocks(), threads_)) / static_cast<double>(grid.blocks());
    return loaded / pixels / (at_once.loaded / grid.whole.width / grid.whole.height) * idle;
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

  std::optional<core::Size> best_block(std::size_t first, std::size_t last) {
    const Rect rect = whole_.group(last);
    const Cost at_once = cost_of(first, last, rect);
    if (at_once.kept <= block_bytes) return std::nullopt;  // It stays in cache as it is.
    std::optional<core::Size> best;
    double least = most_waste;
    constexpr int widest = 1 << 16;
    for (int columns = core::divide_up(rect.width, widest); columns <= rect.width; columns *= 2) {
      const int share = core::divide_up(rect.width, columns);
      for (const int height : {256, 128, 64, 32, 16, 8, 4, 2, 1}) {
        const core::Grid grid{rect, share > 64 ? core::round_up(share, 64) : share, height};
        if (const double waste = waste_of(first, last, grid, at_once); waste < least) {
          least = waste;
          best = {grid.width, grid.height};
        }
      }
    }
    return best && !has_outlier(first, last, {rect, best->width, best->height}) ? best : std::nullopt;
  }

  const core::Schedule& schedule_;
  const core::Program& program_;
  std::size_t threads_;
  core::Regions whole_;
  core::Regions part_;
  std::vector<std::size_t> last_load_;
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

Segments make_segments(core::Schedule& schedule, bool fusion, int threads) {
  Joiner joiner(schedule, threads);
  Segments segments;
  for (std::size_t first = 0; first < schedule.groups.size(); first = segments.list.back().last + 1)
    segments.list.push_back(fusion ? joiner.segment_from(first) : Segment{first, first});
  assign_buffers(schedule, segments, joiner);
  return segments;
}

}  // namespace pixlane::cpu
