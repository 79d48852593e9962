// The pinned memory in which many small images cross the bus together.
#include "backends/cuda/batch/parcels.hpp"

#include <algorithm>
#include <utility>

#include "api/image/views.hpp"
#include "backends/cuda/batch/streaming.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

// One thread copies this much in about as long as another takes to wake.
constexpr std::size_t part_bytes = 128 << 10;
constexpr std::size_t most_cached_bytes = 1 << 20;

// One each can be filling, uploading, downloading and emptying. Those without pixels are small, and let a caller queue
// as many calls without waiting.
constexpr std::size_t most_with_pixels = 4;
constexpr std::size_t most_parcels = 32;

bool has_arrived(const Parcel& parcel) {
  const cudaError_t status = cudaEventQuery(parcel.arrived.get());
  if (status != cudaErrorNotReady) check(status, "asking about the GPU");
  return status == cudaSuccess;
}

void deliver(Parcel& parcel, const core::Workers& workers) {
  parcel.arrived.wait();
  parcel.deliveries.run(workers);
}

}  // namespace

void HostCopies::add(const Images& from, const Images& to) {
  const ImageSpec spec = from[0].spec();
  const std::size_t together = std::max<std::size_t>(part_bytes / spec.bytes(), 1);
  const auto bands = static_cast<int>(std::max<std::size_t>(spec.bytes() / part_bytes, 1));
  const int rows = core::round_up(core::divide_up(spec.height, bands), spec.format.row_unit());
  for (std::size_t first = 0; first < from.size(); first += together) {
    for (int top = 0; top < spec.height; top += rows) {
      const auto part = [&](const Images& all) {
        return Images::stack(all[first].region({0, top, spec.width, std::min(rows, spec.height - top)}),
                             std::min(together, all.size() - first), all.step());
      };
      parts_.push_back({part(from), part(to)});
    }
  }
}

void HostCopies::run(const core::Workers& workers, bool for_gpu) {
  std::size_t bytes = 0;
  for (const Part& part : parts_) bytes += part.from.size() * part.from[0].spec().bytes();
  const std::size_t tasks = std::min(parts_.size(), core::divide_up(bytes, part_bytes));
  const auto copy = for_gpu && bytes > most_cached_bytes ? copy_past_caches : core::copy_on_host;
  workers.run(tasks, [&](std::size_t task, int /*slot*/) {
    for (std::size_t index = task * parts_.size() / tasks; index < (task + 1) * parts_.size() / tasks; ++index) {
      const Part& part = parts_[index];
      for (std::size_t i = 0; i < part.from.size(); ++i) copy(part.from[i], part.to[i]);
    }
  });
  parts_.clear();
}

Parcel& Parcels::take(bool holds_pixels, const core::Workers& workers) {
  const std::size_t most = holds_pixels ? most_with_pixels : most_parcels;
  const auto end = parcels_.begin() + static_cast<std::ptrdiff_t>(std::min(most, parcels_.size()));
  const auto found = std::find_if(parcels_.begin(), end, has_arrived);
  Parcel& parcel = found != end             ? *found
                   : parcels_.size() < most ? parcels_.emplace_back()
                                            : *std::ranges::min_element(parcels_.begin(), end, {}, &Parcel::turn);
  deliver(parcel, workers);
  parcel.turn = ++turns_;
  return parcel;
}

void Parcels::finish(const core::Workers& workers) {
  const auto place_in_line = [](const Parcel& parcel) { return std::pair(parcel.deliveries.empty(), parcel.turn); };
  while (!parcels_.empty()) {
    Parcel& oldest = *std::ranges::min_element(parcels_, {}, place_in_line);
    if (oldest.deliveries.empty()) return;
    deliver(oldest, workers);
  }
}

void Parcels::abandon() {
  for (Parcel& parcel : parcels_) parcel.deliveries.clear();
}

}  // namespace pixlane::gpu
