// The cost model.
#include "engine/cost/model.hpp"

#include <algorithm>
#include <cmath>

#include "api/planner/bands.hpp"
#include "backends/interface/pieces.hpp"

namespace pixlane::engine {
namespace {

constexpr double block_pixels = core::fewest_block_pixels;
constexpr double chunk_bytes = core::chunk_bytes;
constexpr double shared_copy_bytes = core::least_shared_copy_bytes;
constexpr double ring_bytes = 2 * core::chunks_a_ring * core::chunk_bytes;  // Of both rings.

// The time of two things that go on together. It is the longer one's, and more when they are near, as each then
// stalls the other at times.
double together(double a, double b) { return std::sqrt(a * a + b * b); }
double closely_together(double a, double b) { return std::sqrt(together(a * a, b * b)); }

// The time of two steps, where each of `pieces` goes through one and then the other.
double in_turn(double a, double b, double pieces) { return std::max(a, b) + std::min(a, b) / std::max(pieces, 1.0); }

double uploaded_bytes(const Load& load) {
  if (load.input == Memory::device) return 0;
  return load.work->input_bytes - (load.decoded_on_gpu ? load.work->main_input_bytes : 0);
}

}  // namespace

Model::Model(const Costs& costs, int threads, std::span<const Load> loads, const Decoding& decoding)
    : costs_(costs),
      threads_(threads),
      loads_(loads),
      decoding_(decoding),
      pageable_bytes_(decoding.for_gpu().coded_bytes) {
  for (const Load& load : loads) {
    images_ += load.images;
    if (load.input == Memory::pageable) pageable_bytes_ += load.images * load.share * uploaded_bytes(load);
    if (load.output == Memory::pageable) pageable_bytes_ += load.images * load.share * load.work->output_bytes;
  }
}

double Model::speed_of(double threads) const { return 1 + (threads - 1) * costs_[Cost::cpu_scaling]; }

double Model::cpu_time() const {
  double total = 0;
  for (const Load& load : loads_) {
    for (const Pass& pass : load.work->passes) {
      const double blocks = std::max(1.0, load.share * pass.pixels / block_pixels) * images_;
      const double team = std::min<double>(threads_, blocks);
      const double cuts = threads_ == 1 ? 0 : std::max(std::min(blocks, 2.0 * threads_) / images_ - 1, 0.0);
      const double alone = load.share * (costs_.of(pass, Doer::thread) + pass.bytes * costs_[Cost::cpu_byte]) *
                           (1 + costs_[Cost::cpu_halo] * pass.halo * cuts);
      const double tail = costs_[Cost::cpu_tail] * (1 - 1 / team) * alone / std::min(blocks, 16.0 * threads_);
      total +=
          load.images * (costs_[Cost::cpu_pass] + costs_[Cost::cpu_wake] * std::log2(team) / images_ + tail +
                         together(alone / speed_of(team), load.share * pass.bytes * costs_[Cost::cpu_shared_byte]));
    }
  }
  return costs_[Cost::cpu_call] + total;
}

double Model::copy_time(double bytes, double bands, int threads, Cost shared) const {
  const double alone = bytes * costs_[Cost::copy_byte];
  if (threads == 1 || bytes / bands < shared_copy_bytes) return alone;
  return std::max(bands, bytes / chunk_bytes) * costs_[Cost::copy_wake] +
         together(alone / speed_of(threads), bytes * costs_[shared]);
}

Model::GpuTime Model::gpu_time(bool compiled, int copiers) const {
  GpuTime all;
  for (Load load : loads_) {
    const Work& work = *load.work;
    // Small images go in rounds, each of which is priced as one image.
    const double staged = load.share * (uploaded_bytes(load) + (load.output == Memory::device ? 0 : work.output_bytes));
    const double joined =
        staged > core::largest_batched_bytes
            ? 1
            : std::clamp(core::batch_round_bytes / std::max(staged, 1.0), 1.0, std::max(images_, 1.0));
    load.images /= joined;
    load.share *= joined;
    const double up_bytes = load.share * uploaded_bytes(load);
    const double down_bytes = load.output == Memory::device ? 0 : load.share * work.output_bytes;
    const double bands = joined > 1 ? 1 : std::min(core::ideal_band_count(up_bytes, down_bytes), work.most_bands);

    double kernels = bands * (compiled ? work.compiled_launches : work.prebuilt_launches) * costs_[Cost::gpu_launch];
    for (Pass pass : work.passes) {
      pass[Effort::window] /= joined;
      kernels += load.share * together(pass.bytes * costs_[Cost::gpu_byte],
                                       costs_.of(pass, compiled ? Doer::compiled : Doer::prebuilt));
    }
    const double bus_up = up_bytes * costs_[Cost::bus_up];
    const double bus_down = down_bytes * costs_[Cost::bus_down];
    const double copy_up = load.input == Memory::pageable ? copy_time(up_bytes, bands, copiers, Cost::copy_up) : 0;
    const double copy_down =
        load.output == Memory::pageable ? copy_time(down_bytes, bands, copiers, Cost::copy_down) : 0;
    const double upload = in_turn(copy_up, bus_up, up_bytes / bands / chunk_bytes);
    const double download = in_turn(copy_down, bus_down, down_bytes / bands / chunk_bytes);

    const double bus = std::max(bus_up, bus_down) + costs_[Cost::bus_duplex] * std::min(bus_up, bus_down);
    const double contention = costs_[Cost::copy_contention] * std::min(copy_up, copy_down);
    const double copies = copy_up + copy_down + contention;
    const double serial = upload + kernels + download + contention;
    const double steady = std::min(serial, closely_together(closely_together(bus, copies), kernels));
    const double alone = steady + (serial - steady) / bands;
    const bool crosses = up_bytes + down_bytes > 0;
    all.upload += load.images * std::min(upload, alone);
    all.compute += load.images * kernels;
    all.download += load.images * std::min(download, alone);
    all.steady += load.images * (steady + (crosses ? bands * costs_[Cost::bus_band] : 0));
    all.open = std::max(all.open, (serial - steady) / bands + (crosses ? costs_[Cost::bus_call] : 0));
  }
  return all;
}

double Model::hybrid_time(bool compiled) const {
  if (decoding_.images > 0) return costs_[Cost::hybrid_call] + split_files(compiled).time * costs_[Cost::hybrid_files];
  double bytes = 0;
  for (const Load& load : loads_)
    bytes += load.images * load.share * (load.work->input_bytes + load.work->output_bytes);
  const double cpu = cpu_time();
  const double perfect = 1 / (1 / cpu + 1 / gpu_time(compiled, 1).steady);
  // Both sides read and write the same memory.
  const double bounded = std::max(perfect, std::min(cpu, bytes * costs_[Cost::cpu_shared_byte]));
  return costs_[Cost::hybrid_call] +
         bounded * costs_[pageable_bytes_ > 0 ? Cost::hybrid_pageable : Cost::hybrid_pinned];
}

Timings Model::time(Backend backend, bool compiled) const {
  if (backend == Backend::cuda) {
    const GpuTime gpu = gpu_time(compiled, threads_);
    const double on_host = host_decoding(false, threads_);
    const double decoding = gpu_decoding(threads_);
    const double turns = std::max(1.0, static_cast<double>(decoding_.callers) / most_gpu_callers);
    return {backend,
            gpu.upload / ns_a_ms,
            gpu.compute / ns_a_ms,
            gpu.download / ns_a_ms,
            (on_host + turns * (decoding + costs_[Cost::gpu_call] + gpu.steady + gpu.open)) / ns_a_ms,
            (on_host + decoding) / ns_a_ms};
  }
  if (backend == Backend::hybrid) return {.backend = backend, .total_ms = hybrid_time(compiled) / ns_a_ms};
  Timings time{
      .backend = backend, .compute_ms = cpu_time() / ns_a_ms, .decode_ms = host_decoding(true, threads_) / ns_a_ms};
  for (const Load& load : loads_) {
    const auto crossing = [&](double bytes, Cost cost) {
      return load.images * (costs_[Cost::bus_call] + bytes * costs_[cost]) / ns_a_ms;
    };
    if (load.input == Memory::device) time.download_ms += crossing(load.work->input_bytes, Cost::bus_down);
    if (load.output == Memory::device) time.upload_ms += crossing(load.share * load.work->output_bytes, Cost::bus_up);
  }
  time.total_ms = time.decode_ms + time.upload_ms + time.compute_ms + time.download_ms;
  return time;
}

double Model::unaided_gpu_ms(bool compiled) const { return gpu_time(compiled, 1).steady / ns_a_ms; }

double Model::pinning_ms() const { return std::min(pageable_bytes_, ring_bytes) * costs_[Cost::copy_pin] / ns_a_ms; }

bool Model::can_split() const {
  if (decoding_.images > 0) return decoding_.images > 1 && decoding_.for_gpu().count > 0;
  return images_ > 1 || (!loads_.empty() && loads_[0].work->most_bands >= 4);
}

}  // namespace pixlane::engine
