// Moves that leave rows as rows: pads, flips and nearest resizes, of whole pixels where that can be.
#include <algorithm>
#include <numeric>
#include <vector>

#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/gathers/picks.hpp"

namespace pixlane::cpu {
namespace {

class MoveKernel final : public PatchKernel {
 public:
  explicit MoveKernel(const KernelSetup& setup)
      : PatchKernel(setup, Pixels::whole), move_(*node_.gather_as<ops::Move>()) {
    const int bytes = source_.value_bytes();
    // The most source columns from one result to the next.
    const int step = move_.scaled ? 2 * move_.columns.step + 2 : 1;
    const int width = setup.group.size.width;
    const int share = core::divide_up(width, core::divide_up(width, std::max(longest_row / bytes / step, 1)));
    set_patch({share > 64 ? core::round_up(share, 64) : share, 64});
    span_ = (patch_.width - 1) * step + 1 + 4 * Picks::width;
    const int from = setup.program.planes[node_.inputs[0]].size.width;
    const bool inside = std::min(move_.columns.at(0, move_.scaled), move_.columns.at(width - 1, move_.scaled)) >= 0 &&
                        std::max(move_.columns.at(0, move_.scaled), move_.columns.at(width - 1, move_.scaled)) < from;
    // Listing a row costs as much as copying many.
    if (keeps_order() || !inside || std::max(from, width) > most_listed_bytes / bytes ||
        setup.group.size.height < fewest_listed_rows)
      return;
    std::vector<int> sources(static_cast<std::size_t>(width) * bytes);
    for (int x = 0; x < width; ++x)
      std::iota(&sources[x * bytes], &sources[x * bytes] + bytes, move_.columns.at(x, move_.scaled) * bytes);
    picks_.emplace(setup.target, sources, from * bytes);
  }

 private:
  static constexpr int longest_row = 16 << 10;
  static constexpr int most_listed_bytes = 1 << 20;
  static constexpr int fewest_listed_rows = 8;
  // Room for what shuffles write before a row, which leaves that aligned.
  static constexpr int margin = 64;

  struct Memory {
    PlaneRows source, out;
  };

  [[nodiscard]] bool keeps_order() const { return !move_.scaled && move_.columns.step == 1; }

  Memory carve(Scratch& scratch) const {
    return {source_.room(scratch, {span_, picked_rows}),
            scratch.planes(source_.planes(), source_.value_bytes(), {patch_.width + 2 * margin, picked_rows})};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    picks_ ? pick_rows(*picks_, patch, memory) : copy_rows(patch, memory);
  }

  void copy_rows(const Part& patch, const Memory& memory) const {
    const Rect& rect = patch.rect;
    const int bytes = source_.value_bytes();
    const ops::Area area = move_.footprint(core::area_of(rect));
    for (int y = rect.y; y < rect.bottom(); ++y) {
      const int row = move_.rows.at(y, move_.scaled);
      const ops::Area read{area.left, row, area.right, row + 1};
      const std::optional<PlaneRows> there = source_.in_place(patch, read);
      const PlaneRows in = there ? *there : source_.load(patch, read, memory.source);
      const PlaneRows out = (keeps_order() ? in : memory.out).from(rect.x, y);
      for (int plane = 0; plane < source_.planes() && !keeps_order(); ++plane) {
        for (int x = rect.x; x < rect.right(); ++x)
          copy_value(out.value(plane, x, y, bytes), in.value(plane, move_.columns.at(x, move_.scaled), row, bytes),
                     bytes);
      }
      store(patch, out, y, y + 1);
    }
  }

  // The source rows of the next results, none twice but to fill up, and the first result that needs a further one.
  [[nodiscard]] std::pair<std::array<int, picked_rows>, int> rows_from(int y, int bottom) const {
    std::array<int, picked_rows> rows{};
    rows.fill(move_.rows.at(std::min(y, bottom - 1), move_.scaled));
    for (int last = 0; y < bottom; ++y) {
      const int row = move_.rows.at(y, move_.scaled);
      if (row != rows[last]) ++last;
      if (last == picked_rows) break;
      rows[last] = row;
    }
    return {rows, y};
  }

  void pick_rows(const Picks& picks, const Part& patch, const Memory& memory) const {
    const Rect& rect = patch.rect;
    const int bytes = source_.value_bytes();
    const Picks::Range range = picks.range(rect.x * bytes, rect.right() * bytes);
    ops::Area area = move_.footprint(core::area_of(rect));
    area.left = range.left / bytes;
    area.right = core::divide_up(range.right, bytes);
    const std::optional<PlaneRows> there = source_.in_place(patch, area);
    for (int y = rect.y; y < rect.bottom();) {
      const auto [needed, end] = rows_from(y, rect.bottom());
      const std::array<int, picked_rows> upcoming = rows_from(end, rect.bottom()).first;
      for (int i = 0; i < picked_rows && !there; ++i)
        source_.load(patch, {area.left, needed[i], area.right, needed[i] + 1}, memory.source.below(i));
      for (int plane = 0; plane < source_.planes(); ++plane) {
        PickedRows rows;
        for (int i = 0; i < picked_rows; ++i) {
          rows.in[i] = there ? there->row(0, needed[i]) : memory.source.row(plane, i);
          rows.upcoming[i] = there ? there->row(0, upcoming[i]) : rows.in[i];
          rows.out[i] = memory.out.value(plane, margin, i, bytes);
        }
        picks.run(range, rows, area.left * bytes);
      }
      for (; y < end; ++y) {
        const auto slot = static_cast<int>(std::ranges::find(needed, move_.rows.at(y, move_.scaled)) - needed.begin());
        store(patch, memory.out.from(rect.x - margin, y - slot), y, y + 1);
      }
    }
  }

  ops::Move move_;
  int span_ = 0;  // The most source pixels of a patch.
  std::optional<Picks> picks_;
};

}  // namespace

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Move& rule) {
  return rule.transposed ? make_transpose_kernel(setup) : std::make_unique<MoveKernel>(setup);
}

}  // namespace pixlane::cpu
