// The sweeper's steps that work in strips. A batch of rows goes to the kernel in three pieces: the middle is read and
// written where it is, and only the ends, which need a border and room to overrun, pass through rings.
#include <array>
#include <cstring>

#include "backends/cpu/executor/surfaces.hpp"
#include "backends/cpu/rows/sweeper.hpp"

namespace pixlane::cpu {

// Between these columns, a stencil's strips keep within the rows that it is given, and need no border.
std::pair<int, int> Sweeper::middle_of(const Step& step) const {
  const Rect result = core::grow(block_, step.result_reach, plan_->size);
  const int radius = step.stencil->radius_x();
  const int last_end = result.right() - (step.ends_only ? radius + strip_pixels : 0);
  const bool at_edge = step.ends_only && result.x < radius;
  const int begin = result.x + (at_edge ? strip_pixels : 0);
  // A few strips are not worth a call of their own.
  if (last_end - begin < 2 * strip_pixels) return {result.x, result.x};
  return {begin, begin + (last_end - begin) / strip_pixels * strip_pixels};
}

void Sweeper::copy_rows(const Step& step, const Rect& rect, int top, int bottom) const {
  const auto [begin, end] = middle_of(step);
  const int radius = step.stencil->radius_x();
  const bool has_gap = step.ends_only && end - begin > 2 * radius;
  const std::ptrdiff_t bytes = plan_->rings[step.outputs[0]].value_bytes;
  const std::ptrdiff_t left = has_gap ? (begin + radius - rect.x) * bytes : 0;
  const std::ptrdiff_t right = has_gap ? (end - radius - rect.x) * bytes : 0;
  const Rows from = rows_from(step.inputs[0], rect.x);
  const Rows to = rows_from(step.outputs[0], rect.x);
  for (int y = top; y < bottom; ++y) {
    const std::byte* in = from.at(y);
    std::byte* out = to.at(y);
    std::memcpy(out, in, left);
    std::memcpy(out + right, in + right, rect.width * bytes - right);
    pad(step, rect, out);
  }
}

// Each step in strips takes, in its turn, the next plane's worth of some surfaces' rows from `y` on.
Upcoming Sweeper::share_of(std::span<const core::Surface> surfaces, int turn, int x, int y) const {
  if (surfaces.empty()) return {};
  const auto count = static_cast<int>(surfaces.size());
  const core::Surface& surface = surfaces[turn % count];
  const std::ptrdiff_t value_bytes = std::ptrdiff_t{plan_->sample_bytes} * plan_->channels;
  const std::ptrdiff_t planes = surface.pixel_stride / value_bytes;
  if (turn >= count * planes || !holds(surface, {block_.x, y, 1, 1})) return {};
  return {surface.at(block_.x, y) + (turn / count * block_.width + x - block_.x) * value_bytes, surface.row_stride};
}

void Sweeper::compute_strips(const Step& step, const Rect& batch, bool first, int turn, RowTask& task) const {
  const Ring& ring = plan_->rings[step.outputs[0]];
  const core::Surface* store = stores_in_place_ && ring.store >= 0 ? &stores_[ring.store] : nullptr;
  const auto [begin, end] = step.ends_only || store != nullptr ? middle_of(step) : std::pair(batch.x, batch.x);
  const std::array cuts{batch.x, begin, end, batch.right()};
  // The output rows of the next batch. Those below the block are another thread's.
  const int next = batch.bottom() - step.reach.y;
  const bool more = next < block_.bottom();
  task.y = batch.y;
  task.rows = batch.height;
  task.first_row = first;
  for (int piece = 0; piece < 3; ++piece) {
    const int x = cuts[piece];
    const int width = cuts[piece + 1] - x;
    if (width == 0) continue;
    task.x = x;
    task.count = width * plan_->channels;
    task.window = window_of(step, piece == 1 && step.ends_only ? 1 : 0, x);
    const bool in_place = store != nullptr && width % strip_pixels == 0;
    task.results = in_place ? Rows{store->at(x, batch.y), store->row_stride, batch.y, batch.height}
                            : rows_from(step.outputs[0], x);
    if (step.state >= 0) {
      task.state = rows_[step.state];
      task.state.first += std::ptrdiff_t{x - batch.x + piece * step.state_gap} * plan_->rings[step.state].value_bytes;
    }
    task.loads = more ? share_of(loads_, turn, x, next + plan_->reach.y) : Upcoming{};
    // What this step does not write itself is stored after it.
    task.stores = more || store == nullptr ? share_of(stores_, turn, x, store != nullptr ? next : next - batch.height)
                                           : Upcoming{};
    // With nothing to ask for, a kernel asks for what it has.
    for (Upcoming* rows : {&task.loads, &task.stores}) {
      if (rows->first == nullptr) *rows = {task.window.at(batch.y), 0};
    }
    step.kernel(task);
    for (int y = batch.y; y < batch.bottom() && store != nullptr && !in_place; ++y)
      std::memcpy(store->at(x, y), task.results.at(y), static_cast<std::size_t>(width) * ring.value_bytes);
  }
}

}  // namespace pixlane::cpu
