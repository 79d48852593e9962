// The cost model's times for decoding.
#include <algorithm>

#include "engine/cost/model.hpp"

namespace pixlane::engine {

double Model::thread_time(const Decoding::Files& files, Coding coding) const {
  const double calls = files.count * costs_[Cost::cpu_file];
  if (coding == Coding::other) return calls + files.samples * costs_[Cost::cpu_file_sample];
  return calls + files.samples * costs_[Cost::cpu_jpeg_sample] +
         files.coded_bytes * costs_[coding == Coding::jpeg ? Cost::cpu_progressive_byte : Cost::cpu_jpeg_byte];
}

// A file has one thread, so the longest sets a floor.
double Model::host_decoding(bool with_suited, int threads) const {
  double total = 0;
  double longest = 0;
  double count = 0;
  for (const Coding coding : Decoding::codings) {
    if (coding == Coding::sequential_jpeg && !with_suited) continue;
    const auto& [all, largest] = decoding_.of(coding);
    total += thread_time(all, coding);
    longest = std::max(longest, thread_time(largest, coding));
    count += all.count;
  }
  return std::max(longest, total / speed_of(std::clamp<double>(count, 1, threads)));
}

double Model::gpu_decoding(int stagers) const {
  const auto [count, coded_bytes, samples] = decoding_.for_gpu();
  if (count == 0) return 0;
  const double staging = count * costs_[Cost::jpeg_file] + coded_bytes * costs_[Cost::jpeg_staged_byte];
  return costs_[Cost::jpeg_call] + staging / speed_of(std::min<double>(count, stagers)) +
         coded_bytes * costs_[Cost::jpeg_byte] + samples * costs_[Cost::jpeg_sample];
}

// One thread serves the GPU, and the others each take whole files.
Model::FileSplit Model::split_files(bool compiled) const {
  const double suited = decoding_.for_gpu().count / decoding_.images;
  const int others = std::max(threads_ - 1, 1);
  const double pipeline = cpu_time() * speed_of(threads_) / speed_of(others);
  const double unsuited = host_decoding(false, others) + (1 - suited) * pipeline;
  const double on_cpu =
      thread_time(decoding_.for_gpu(), Coding::sequential_jpeg) / speed_of(others) + suited * pipeline;
  const double on_gpu = gpu_decoding(1) + suited * gpu_time(compiled, 1).steady;
  if (threads_ == 1) return {0, unsuited + on_gpu};
  const bool file_ends_in_time =
      thread_time(decoding_.of(Coding::sequential_jpeg).largest, Coding::sequential_jpeg) < on_gpu;
  const double share = file_ends_in_time ? std::max(on_gpu - unsuited, 0.0) / (on_gpu + on_cpu) : 0;
  return {share, std::max(unsuited + share * on_cpu, (1 - share) * on_gpu)};
}

}  // namespace pixlane::engine
