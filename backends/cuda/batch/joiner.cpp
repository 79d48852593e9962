// Joins the recorded launches of many images.
#include "backends/cuda/batch/joiner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cuda/kernels/batch.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"

namespace pixlane::gpu {
namespace {

using ops::u64;

// A block that ends at once costs a nanosecond or two, so this many cost far more than further launches do.
constexpr double most_idle_blocks = 100e3;
constexpr double most_idle_share = 0.75;

constexpr std::size_t progression_words = (sizeof(kernels::EntryHead) + sizeof(Progression)) / sizeof(u64);

}  // namespace

void Joiner::join(std::span<Recorder* const> recorders) {
  takes_tables_ = recorders[0]->takes_tables();
  members_.clear();
  launches_.clear();
  cursors_.clear();
  for (const Recorder* recorder : recorders) {
    for (const Recorder::Recorded& launch : recorder->preparations) {
      members_.push_back({recorder, &launch, 1});
      if (!takes_tables_) add_launches(members_.size() - 1);
    }
    for (const Recorder::Script& script : recorder->scripts)
      cursors_.push_back({{recorder, &recorder->launches[script.first], script.images}, script.end - script.first});
  }
  if (takes_tables_ && !members_.empty()) add_launches(0);
  join_scripts();

  host_words_ = written_words_ = 0;
  for (const Joined& launch : takes_tables_ ? std::span(launches_) : std::span<Joined>()) {
    const std::size_t members = launch.end - launch.first;
    const std::size_t size = members_[launch.first].launch->size;
    const bool is_written = launch.images > members;
    host_words_ += members * (is_written ? 2 * size + progression_words : size);
    written_words_ += is_written ? launch.images * size : 0;
  }
}

// The longest script goes first, so that shorter ones which end in the same kernels can wait for it.
void Joiner::join_scripts() {
  while (!cursors_.empty()) {
    const void* kernel = std::ranges::max_element(cursors_, {}, &Cursor::left)->next.launch->start.kernel;
    const std::size_t first = members_.size();
    for (Cursor& cursor : cursors_) {
      if (cursor.next.launch->start.kernel != kernel) continue;
      members_.push_back(cursor.next);
      ++cursor.next.launch;
      --cursor.left;
    }
    add_launches(first);
    std::erase_if(cursors_, [](const Cursor& cursor) { return cursor.left == 0; });
  }
}

Joiner::Joined Joiner::joined(std::size_t first, std::size_t end) const {
  Joined launch{members_[first].launch->start, 0, first, first};
  for (; launch.end < end && launch.images + members_[launch.end].images <= most_images; ++launch.end) {
    const Start& own = members_[launch.end].launch->start;
    launch.start.columns = std::max(launch.start.columns, own.columns);
    launch.start.rows = std::max(launch.start.rows, own.rows);
    launch.start.threads = std::max(launch.start.threads, own.threads);
    launch.start.shared_bytes = std::max(launch.start.shared_bytes, own.shared_bytes);
    launch.images += members_[launch.end].images;
  }
  return launch;
}

// For the members from `first` on. Where a few large images would make the layers of many small ones nearly empty,
// grids of like size get a launch each.
void Joiner::add_launches(std::size_t first) {
  const auto blocks = [](const Start& start, std::size_t images) {
    return static_cast<double>(start.columns * start.rows) * static_cast<double>(images);
  };
  const std::span<Member> members = std::span(members_).subspan(first);
  const Joined all = joined(first, members_.size());
  double idle = blocks(all.start, all.images);
  for (const Member& member : members) idle -= blocks(member.launch->start, member.images);
  const bool by_size = idle > std::max(most_idle_blocks, most_idle_share * blocks(all.start, all.images));
  const auto size_class = [&](const Member& member) {
    const Start& start = member.launch->start;
    return std::pair(std::bit_width(start.columns) / 2, std::bit_width(start.rows) / 2);
  };
  if (by_size) std::ranges::sort(members, {}, size_class);
  for (; first < members_.size(); first = launches_.back().end) {
    std::size_t end = by_size ? first : members_.size();
    while (end < members_.size() && size_class(members_[end]) == size_class(members_[first])) ++end;
    launches_.push_back(joined(first, end));
  }
}

std::size_t Joiner::write(std::byte* host, std::byte* device) {
  u64* const begin = reinterpret_cast<u64*>(host);
  u64* next = begin;
  u64* written = reinterpret_cast<u64*>(device) + host_words_;
  const auto on_device = [&] { return reinterpret_cast<u64*>(device) + (next - begin); };
  const auto copy_entries = [&](Joined& launch) {
    launch.table = on_device();
    for (std::size_t i = launch.first; i < launch.end; ++i)
      next = std::copy_n(members_[i].entry(), members_[i].launch->size, next);
  };

  writers_.restart(1, true);
  for (Joined& launch : launches_) {
    if (launch.images == launch.end - launch.first) {
      copy_entries(launch);
      continue;
    }
    launch.table = written;
    for (const Member& member : std::span(members_).subspan(launch.first, launch.end - launch.first)) {
      const std::size_t size = member.launch->size;
      write_entries(
          {written, on_device(), on_device() + size, static_cast<ops::u32>(size), static_cast<ops::u32>(member.images)},
          writers_);
      written += member.images * size;
      next = std::copy_n(member.entry(), size, next);
      next = member.images == 1 ? std::fill_n(next, size, 0)
                                : std::copy_n(&member.recorder->words[member.launch->steps], size, next);
    }
  }

  const auto others = std::ssize(launches_);
  const std::size_t first = members_.size();
  for (const Recorder::Recorded& launch : writers_.launches) members_.push_back({&writers_, &launch, 1});
  if (first < members_.size()) add_launches(first);
  std::for_each(launches_.begin() + others, launches_.end(), copy_entries);
  std::rotate(launches_.begin(), launches_.begin() + others, launches_.end());
  return (next - begin) * sizeof(u64);
}

void Joiner::launch(cudaStream_t stream) const {
  for (const Joined& launch : launches_) {
    const void* own_argument = members_[launch.first].entry() + 1;
    launch_kernel(launch.start, launch.images, takes_tables_ ? static_cast<const void*>(&launch.table) : own_argument,
                  stream);
  }
}

}  // namespace pixlane::gpu
