// The small images of a call, and those with new values, in rounds.
#include "backends/cuda/batch/batch.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "api/planner/bands.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

// Fewer are bound sooner than another thread wakes.
constexpr std::size_t items_a_task = 8;
// A larger device image hides its own launches, and gains more from kernels that are made for it alone.
constexpr std::size_t largest_device_bytes = std::size_t{32} << 20;
// A larger host image that comes alone is copied sooner in bands.
constexpr std::size_t largest_lone_crossing = 256 << 10;
constexpr std::size_t most_round_bytes = std::size_t{512} << 20;

std::size_t bytes_of(const core::Job& job) {
  return job.inputs[0].view.spec().bytes() + job.output.view.spec().bytes();
}

bool may_join(const core::GpuJob& job, std::size_t images) {
  if (images == 1 && !job.has_variables) return false;
  return job.kept == nullptr || bytes_of(job.job) <= largest_device_bytes || !job.job.every_view(core::on_device);
}

}  // namespace

// Textures are made for one image at a time.
bool Batch::needs_own_launches(const core::Program& program) const {
  return std::ranges::any_of(program.nodes, [&](const core::Node& node) {
    return uses_texture_unit(node) || (resources_.options.variant != Variant::automatic && has_variants(node));
  });
}

// The images of a stack that lie alike on the grid of alignments make one item.
void Batch::add_items(const core::GpuJob& each) {
  const core::Job& job = each.job;
  std::size_t period = 1;
  std::ptrdiff_t longest = 0;
  for (std::size_t i = 0; i < job.inputs.size() + job.outputs() && job.images > 1; ++i) {
    const core::Patch& patch = i < job.inputs.size() ? job.inputs[i] : job.result(i - job.inputs.size());
    if (!core::on_device(patch.view)) continue;
    period = std::max<std::size_t>(period, Recorder::step_unit / std::gcd(patch.step, Recorder::step_unit));
    longest = std::max(longest, std::abs(patch.step));
  }
  if (longest * static_cast<std::ptrdiff_t>(period) > Recorder::longest_step) period = job.images;
  for (std::size_t first = 0; first < std::min(period, job.images); ++first)
    items_.push_back({&each, first, period, core::divide_up(job.images - first, period)});
}

void Batch::leave_all_alone(std::span<const core::GpuJob> jobs) {
  plan({}, false, false);
  for (const core::GpuJob& job : jobs) lone_.push_back(&job);
}

void Batch::plan(std::span<const core::GpuJob> jobs, bool wait, bool asynchronous) {
  lone_.clear();
  items_.clear();
  placed_.clear();
  task_ends_.clear();
  rounds_.clear();
  std::size_t images = 0;
  for (const core::GpuJob& job : jobs) images += job.job.images;
  for (const core::GpuJob& job : jobs) may_join(job, images) ? add_items(job) : lone_.push_back(&job);
  if (items_.empty()) return;

  takes_tables_ = images > 1;
  const std::size_t tasks = core::divide_up(items_.size(), items_a_task);
  while (binders_.size() < (takes_tables_ ? static_cast<std::size_t>(workers_.slots()) : 1))
    binders_.emplace_back(resources_.classes);
  for (Binder& binder : binders_) binder.start_call({takes_tables_, wait, asynchronous});
  workers_.run_at_home(tasks, [&](std::size_t task, int slot) {
    for (std::size_t i = task * items_a_task; i < std::min((task + 1) * items_a_task, items_.size()); ++i) {
      if (!needs_own_launches(*items_[i].job->program)) binders_[slot].measure(items_[i]);
    }
  });
  make_rounds(images);
}

void Batch::make_rounds(std::size_t images) {
  std::size_t all_bytes = 0;
  for (const Item& item : items_) all_bytes += item.count * item.each.total();
  // Each slot may hold a round.
  const std::size_t most_bytes =
      std::min(most_round_bytes, resources_.pool.limit(std::min(all_bytes, most_round_bytes)) / (core::most_slots + 1));
  const auto is_too_large = [&](const Item& item) {
    return item.each.total() > most_bytes ||
           item.crossing > (images == 1 ? largest_lone_crossing : core::largest_batched_bytes);
  };
  for (auto first = items_.begin(), end = first; first != items_.end(); first = end) {
    end = std::find_if(first, items_.end(), [&](const Item& item) { return item.job != first->job; });
    if (first->sequence == nullptr || std::any_of(first, end, is_too_large)) {
      lone_.push_back(first->job);
    } else {
      std::for_each(first, end, [&](const Item& item) { place(item, most_bytes); });
    }
  }
}

// What does not fit into the last round goes into further ones.
void Batch::place(Item item, std::size_t most_bytes) {
  const auto fitting = [&](const Round& round) {
    const auto within = [](std::size_t limit, std::size_t used, std::size_t each) {
      return used > limit ? 0 : each == 0 ? Joiner::most_images : (limit - used) / each;
    };
    return std::min(
        {item.count, Joiner::most_images - round.images, within(most_bytes, round.bytes.total(), item.each.total()),
         within(core::batch_round_bytes, round.crossing + item.constants.uploaded + Areas::alignment, item.crossing)});
  };
  while (item.count > 0) {
    if (rounds_.empty() || fitting(rounds_.back()) == 0) rounds_.push_back({task_ends_.size()});
    Round& round = rounds_.back();
    const std::size_t task_start = task_ends_.size() < 2 ? 0 : task_ends_[task_ends_.size() - 2];
    const bool starts_task = round.tasks == 0 || placed_.size() - task_start == items_a_task;
    if (starts_task) ++round.tasks, task_ends_.emplace_back();

    Item own = item;
    own.count = std::max<std::size_t>(fitting(round), 1);
    own.shares_constants =
        !starts_task && placed_.back().job->program == item.job->program && placed_.back().sequence == item.sequence;
    if (!own.shares_constants) {
      own.constants_at = {round.bytes.upload, round.bytes.working};
      const std::size_t uploaded = core::round_up(item.constants.uploaded, Areas::alignment);
      round.crossing += uploaded;
      round.bytes.upload += uploaded;
      round.bytes.working += core::round_up(item.constants.computed, Areas::alignment);
    }
    own.at = round.bytes;
    for (std::size_t Areas::* area : {&Areas::upload, &Areas::download, &Areas::working})
      round.bytes.*area += own.count * own.each.*area;
    round.crossing += own.count * own.crossing;
    round.images += own.count;
    round.has_host_images = round.has_host_images || own.crossing > 0;
    placed_.push_back(own);
    task_ends_.back() = placed_.size();
    item.first += own.count * item.stride;
    item.count -= own.count;
  }
}

bool Batch::uses_own_memory() const {
  return std::ranges::any_of(rounds_, [&](const Round& round) { return takes_tables_ || round.bytes.total() > 0; });
}

void Batch::record(const Round& round, const RoundMemory& memory) {
  recorders_.clear();
  for (std::size_t slot = 0; slot < (round.tasks > 1 ? binders_.size() : 1); ++slot) {
    binders_[slot].start_round(round.images);
    recorders_.push_back(&binders_[slot].recorder);
  }
  workers_.run_at_home(round.tasks, [&](std::size_t own, int slot) {
    const std::size_t task = round.first_task + own;
    for (std::size_t i = task == 0 ? 0 : task_ends_[task - 1]; i < task_ends_[task]; ++i)
      binders_[slot].record(placed_[i], memory);
  });
  joiner_.join(recorders_);
}

void Batch::transfer(bool uploads, const Route& route) const {
  for (std::size_t slot = 0; slot < recorders_.size(); ++slot) {
    for (const Binder::Transfer& each : binders_[slot].transfers) {
      for (std::size_t i = 0; i < each.host.size() && each.is_upload == uploads; ++i) {
        uploads ? route.transfers.upload(each.host[i], each.device[i], route.stream)
                : route.transfers.download(each.device[i], each.host[i], route.stream);
      }
    }
  }
}

void Batch::queue(std::size_t index, const Route& route) {
  const Range range("batch");
  const Round& round = rounds_[index];
  const Areas& bytes = round.bytes;
  const int device = resources_.options.device;
  const auto copy = [&](std::byte* to, const std::byte* from, std::size_t count) {
    if (route.captured != nullptr) return route.captured->fill(to, {from, count});
    check(cudaMemcpyAsync(to, from, count, cudaMemcpyDefault, route.stream), "copying a batch");
  };

  RoundMemory memory{.label_fault = route.label_fault};
  memory.upload = route.slot.working(0, with_room_to_grow(bytes.total()));
  memory.download = memory.upload + bytes.upload;
  memory.working = memory.download + bytes.download;
  if (route.captured != nullptr && bytes.upload > 0) memory.upload = route.captured->allocate(bytes.upload);
  Parcel* parcel = nullptr;
  if (takes_tables_ || bytes.upload + bytes.download > 0) {
    parcel = &parcels_.take(bytes.upload + bytes.download > largest_lone_crossing, workers_);
    memory.host_upload = parcel->upload.reserve(bytes.upload, device);
    memory.host_download = parcel->download.reserve(bytes.download, device);
  }

  record(round, memory);
  for (std::size_t slot = 0; slot < recorders_.size() && parcel != nullptr; ++slot) {
    if (slot > 0) binders_[0].uploads.add(binders_[slot].uploads);
    parcel->deliveries.add(binders_[slot].deliveries);
  }
  binders_[0].uploads.run(workers_, true);
  if (round.crossing > 0) {
    route.timeline.time(round.has_host_images ? Timeline::Part::upload : Timeline::Part::compute, route.stream, [&] {
      if (bytes.upload > 0) copy(memory.upload, memory.host_upload, bytes.upload);
      transfer(true, route);
    });
  }

  route.timeline.time(Timeline::Part::compute, route.stream, [&] {
    if (takes_tables_) {
      std::byte* host = parcel->tables.reserve(joiner_.host_bytes(), device);
      std::byte* tables = route.captured != nullptr ? route.captured->allocate(joiner_.device_bytes())
                                                    : route.slot.working(1, with_room_to_grow(joiner_.device_bytes()));
      copy(tables, host, joiner_.write(host, tables));
    }
    // The gaps between the results come back with them.
    if (bytes.download > 0)
      check(cudaMemsetAsync(memory.download, 0, bytes.download, route.stream), "clearing a batch");
    joiner_.launch(route.stream);
  });

  if (round.crossing > bytes.upload) {
    route.timeline.time(Timeline::Part::download, route.stream, [&] {
      if (bytes.download > 0) copy(memory.host_download, memory.download, bytes.download);
      transfer(false, route);
    });
  }
  if (parcel != nullptr && route.captured == nullptr) parcel->arrived.record(route.stream);
}

}  // namespace pixlane::gpu
