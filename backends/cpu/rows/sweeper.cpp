// One thread's working memory for a group, and the loop that pushes a block's rows through it.
#include "backends/cpu/rows/sweeper.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "backends/cpu/executor/surfaces.hpp"
#include "backends/cpu/kernels/prefetch.hpp"
#include "pixlane/stop.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::cpu {
namespace {

constexpr std::size_t line = core::AlignedBuffer::alignment;

std::size_t left_bytes(const Ring& ring) {
  return core::round_up(static_cast<std::size_t>(ring.margin) * ring.value_bytes, line);
}

// An odd number of cache lines, so that the rows of a column fall in different cache sets.
std::size_t stride_of(const Ring& ring, int block_width) {
  const std::size_t right = (static_cast<std::size_t>(block_width) + ring.margin) * ring.value_bytes;
  const std::size_t slack = std::max(slack_bytes, 2 * strip_pixels * std::min(ring.value_bytes, 4 * max_channels));
  return (core::divide_up(left_bytes(ring) + right + slack, line) | 1) * line;
}

std::size_t memory_of(const RowPlan& plan, const Ring& ring, int block_width) {
  return stride_of(ring, block_width) * (plan.rows_of(ring) + (ring.has_fill_row ? 1 : 0));
}

// Fills a row's block and its margins.
void fill_row(std::byte* row, const Ring& ring, int width, const ValueBytes& value) {
  fill_values(row - std::ptrdiff_t{ring.margin} * ring.value_bytes, value.data(), ring.value_bytes,
              width + 2 * ring.margin);
}

}  // namespace

std::size_t Sweeper::memory_needed(const RowPlan& plan, int block_width) {
  std::size_t bytes = 0;
  for (const Ring& ring : plan.rings) bytes += memory_of(plan, ring, block_width);
  return bytes;
}

void Sweeper::follow(const RowPlan& plan, int block_width) {
  plan_ = &plan;
  block_width_ = block_width;
  rows_.resize(plan.rings.size());
  own_rows_.resize(plan.rings.size());
  in_place_.assign(plan.rings.size(), 0);
  rects_.resize(plan.steps.size());
  tasks_.assign(plan.steps.size(), {});
  taps_.resize(plan.taps);
}

int Sweeper::start(const Rect& block, std::span<const core::Surface> loads, std::span<const core::Surface> stores,
                   std::byte* memory) {
  block_ = block;
  loads_ = loads;
  stores_ = stores;
  stores_in_place_ = !stores.empty() &&
                     std::ssize(stores) == std::ranges::count_if(plan_->rings, [&](const Ring& ring) {
                       return ring.store >= 0 && has_plain_rows(stores[ring.store], ring.value_bytes, plan_->channels);
                     });
  stop_ = StopScope::flag();
  for (std::size_t id = 0; id < rows_.size(); ++id) {
    const Ring& ring = plan_->rings[id];
    rows_[id] = {.first = memory + left_bytes(ring),
                 .stride = static_cast<std::ptrdiff_t>(stride_of(ring, block_width_)),
                 .top = plan_->grown(block, ring.reach).y,
                 .count = plan_->rows_of(ring),
                 .height = plan_->size.height};
    own_rows_[id] = rows_[id].first;
    rows_[id].fill = rows_[id].first + (ring.has_fill_row ? rows_[id].count * rows_[id].stride : 0);
    memory += memory_of(*plan_, ring, block_width_);
  }
  int first_row = block.y;
  for (std::size_t index = 0; index < rects_.size(); ++index) {
    const Step& step = plan_->steps[index];
    Rect& rect = rects_[index] = plan_->grown(block, step.reach);
    first_row = std::min(first_row, rect.y - step.reach.y);
    if (step.kind == Step::Kind::across) {
      const Rect result = core::grow(block, step.result_reach, plan_->size);
      rect = {result.x, rect.y, result.width, rect.height};
    }
    if (step.state >= 0) {
      rows_[step.state].first -= left_bytes(plan_->rings[step.state]);
      rows_[step.state].top = 0;
    }
    if (step.kind != Step::Kind::load) continue;
    const RingId id = step.outputs[0];
    const Ring& ring = plan_->rings[id];
    const core::Surface& surface = loads[step.port];
    in_place_[id] = static_cast<char>(ring.may_be_source && holds(surface, rect) &&
                                      has_plain_rows(surface, ring.value_bytes, plan_->channels));
    if (in_place_[id] != 0) {
      rows_[id] = {.first = surface.at(block.x, rect.y),
                   .stride = surface.row_stride,
                   .top = rect.y,
                   .count = std::numeric_limits<int>::max(),
                   .height = plan_->size.height,
                   .fill = rows_[id].fill};
    }
  }
  for (const auto& [id, value] : plan_->constants) fill_row(rows_[id].first, plan_->rings[id], block.width, value);
  start_fill_rows();
  start_tasks();
  return block.y - core::round_up(block.y - first_row, plan_->batch);
}

// Sets what stays the same from row to row.
void Sweeper::start_tasks() {
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    const Step& step = plan_->steps[index];
    RowTask& task = tasks_[index];
    task.parameters = step.parameters;
    task.taps = taps_.data();
    task.channels = plan_->channels;
    task.prepared = step.prepared.get();
    if (step.kind != Step::Kind::down) continue;
    task.window = window_of(step, 0, rects_[index].x);
    if (step.state >= 0) task.state = rows_[step.state];
  }
}

// The rows of one of a stencil's inputs, with its border.
Rows Sweeper::window_of(const Step& step, int input, int x) const {
  Rows window = rows_from(step.inputs[input], x);
  window.border = step.stencil->border;
  window.repeats = plan_->repeats_rows(plan_->rings[step.inputs[0]].reach);
  window.fill = rows_from(step.inputs[0], x).fill;
  return window;
}

// A row above or below a constant border is all fill, and goes through the stencil's first pass like any other.
void Sweeper::start_fill_rows() {
  for (std::size_t index = 0; index < rects_.size(); ++index) {
    const Step& step = plan_->steps[index];
    const RingId id = step.outputs[0];
    if (!plan_->rings[id].has_fill_row) continue;
    if (step.kind == Step::Kind::pad) {
      fill_row(rows_[id].fill, plan_->rings[id], block_.width, step.fill);
      continue;
    }
    const Rect& rect = rects_[index];
    fill_row(rows_[step.inputs[0]].first, plan_->rings[step.inputs[0]], block_.width, step.fill);
    step.kernel({.parameters = step.parameters,
                 .in = {rows_from(step.inputs[0], rect.x).first},
                 .out = {rows_from(id, rect.x).fill},
                 .x = rect.x,
                 .count = rect.width});
  }
}

// It takes no rectangle, since reading one back whole would wait for the last piece's stores to reach memory.
void Sweeper::move_to(int x, int y, int width) {
  for (std::size_t id = 0; id < rows_.size(); ++id) {
    if (in_place_[id] != 0) rows_[id].first += std::ptrdiff_t{x - block_.x} * plan_->rings[id].value_bytes;
  }
  block_ = {x, y, width, 1};
  for (Rect& rect : rects_) rect = {x, y, width, 1};
}

Rows Sweeper::rows_from(RingId ring, int x) const {
  Rows rows = rows_[ring];
  const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(x - block_.x) * plan_->rings[ring].value_bytes;
  rows.first += offset;
  rows.fill += offset;
  return rows;
}

void Sweeper::advance(int output_row) {
  int strips = 0;
  for (std::size_t index = 0, end = 0; index < rects_.size(); index = end) {
    for (end = index + 1; end < rects_.size() && plan_->steps[end].shares_turn;) ++end;
    const Step& step = plan_->steps[index];
    if (step.goes_by_rows()) {
      advance_by_rows(index, end, output_row);
      continue;
    }
    const Rect& rect = rects_[index];
    const int top = std::max(output_row + step.reach.y, rect.y);
    const int bottom = std::min(output_row + step.reach.y + plan_->batch, rect.bottom());
    if (top >= bottom) continue;
    throw_if_stopped(stop_);
    if (step.kind == Step::Kind::strips) {
      compute_strips(step, {rect.x, top, rect.width, bottom - top}, top == rect.y, strips++, tasks_[index]);
    } else {
      copy_rows(step, rect, top, bottom);
    }
  }
}

void Sweeper::advance_by_rows(std::size_t first, std::size_t end, int output_row) {
  for (int row = output_row; row < output_row + plan_->batch; ++row) {
    for (std::size_t index = first; index < end; ++index) {
      const Step& step = plan_->steps[index];
      const Rect& rect = rects_[index];
      const int y = row + step.reach.y;
      if (y < rect.y || y >= rect.bottom()) continue;
      throw_if_stopped(stop_);
      step.kind == Step::Kind::load ? load(step, rect, y) : compute(step, rect, y, tasks_[index]);
    }
  }
}

// The steps of a long plan ask for the next piece in shares, so that memory works while they compute. In a short
// one, a kernel that computes colours can ask for it.
void Sweeper::advance_piece(int y, bool is_first, int right) {
  constexpr std::size_t fewest_steps_that_ask = 6;
  throw_if_stopped(stop_);
  struct Wanted {
    const std::byte* next;
    std::ptrdiff_t share;
  };
  std::array<Wanted, 6> wanted;
  std::size_t count = 0;
  const auto want = [&](const core::Surface& surface, int column, int row) {
    const std::ptrdiff_t bytes = surface.pixel_stride * std::min(block_width_, right - block_.right());
    if (count < wanted.size() && bytes > 0 && tasks_.size() >= fewest_steps_that_ask)
      wanted[count++] = {surface.at(column, row), bytes / std::ssize(tasks_)};
  };
  Upcoming next_pixels;
  for (const Step& step : plan_->steps) {
    if (step.kind != Step::Kind::load || !step.view.is_crop()) continue;
    const int column = step.view.column(block_.right());
    want(loads_[step.port], column, step.view.row(y));
    if (count == 0 && step.outputs.size() > 2) next_pixels.first = loads_[step.port].at(column, step.view.row(y));
  }
  for (const core::Surface& surface : stores_.first(stores_in_place_ ? stores_.size() : 0))
    want(surface, block_.right(), y);

  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    for (Wanted& each : std::span(wanted).first(count)) {
      prefetch_lines(each.next, each.share);
      each.next += each.share;
    }
    const Step& step = plan_->steps[index];
    tasks_[index].loads = next_pixels;
    step.kind == Step::Kind::load ? load_piece(step, y, is_first) : compute(step, block_, y, tasks_[index]);
  }
}

void Sweeper::compute(const Step& step, const Rect& rect, int y, RowTask& task) const {
  task.x = rect.x;
  task.count = rect.width * plan_->channels;
  task.y = y;
  task.first_row = y == rect.y;
  if (step.kind != Step::Kind::down) {
    for (std::size_t i = 0; i < step.inputs.size(); ++i) task.in[i] = rows_from(step.inputs[i], rect.x).at(y);
  }
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    const int store = stores_in_place_ ? plan_->rings[step.outputs[i]].store : -1;
    task.out[i] = store >= 0 ? stores_[store].at(rect.x, y) : rows_from(step.outputs[i], rect.x).at(y);
  }
  step.kernel(task);
  if (step.kind == Step::Kind::pad) pad(step, rect, task.out[0]);
}

// `row` holds the columns of `rect`, which stops at the image's edge. The stencil reads up to its radius further.
void Sweeper::pad(const Step& step, const Rect& rect, std::byte* row) const {
  const int width = plan_->size.width;
  if (step.stencil->border == Border::wrap || (rect.x > 0 && rect.right() < width)) return;
  const Rect result = core::grow(block_, step.result_reach, plan_->size);
  const int bytes = plan_->rings[step.outputs[0]].value_bytes;
  const auto at = [&](int x) { return row + static_cast<std::ptrdiff_t>(x - rect.x) * bytes; };
  const auto extend = [&](int begin, int end) {
    for (int x = begin; x < end; ++x) {
      const int source = ops::source_index(x, width, step.stencil->border);
      copy_value(at(x), source < 0 ? step.fill.data() : at(source), bytes);
    }
  };
  extend(result.x - step.stencil->radius_x(), 0);
  extend(width, result.right() + step.stencil->radius_x());
}

}  // namespace pixlane::cpu
