// Runs tasks whose main inputs have yet to be decoded.
#include "engine/dispatch/file_runner.hpp"

#include <algorithm>

#include "backends/interface/each_index.hpp"
#include "support/resources.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::engine {
namespace {

// The most that the decoded images of a round take on the GPU, and on the host.
constexpr std::size_t most_gpu_bytes = std::size_t{1} << 30;
constexpr std::size_t most_host_bytes = std::size_t{4} << 30;
// Less is not worth a look at what the system has left.
constexpr std::size_t harmless_bytes = std::size_t{64} << 20;
constexpr std::size_t cache_line = 64;
// Fewer are done sooner than another thread wakes.
constexpr std::size_t parts_a_task = 8;

}  // namespace

void FileRunner::make_items(std::span<const Task> tasks, bool on_gpu) {
  std::vector<Prepared*> programs;
  for (const Task& task : tasks) programs.push_back(task.prepared);
  std::ranges::sort(programs);
  programs.erase(std::unique(programs.begin(), programs.end()), programs.end());
  core::for_each_index(context_->workers(), programs.size(), parts_a_task,
                       [&](std::size_t index) { programs[index]->part_read(on_gpu); });

  const std::size_t inputs = tasks[0].job.inputs.size();
  items_.clear();
  patches_.resize(tasks.size() * inputs);
  for (const Task& task : tasks) {
    const std::span own = std::span(patches_).subspan(items_.size() * inputs, inputs);
    std::ranges::copy(task.job.inputs, own.begin());
    items_.push_back({task, task.prepared->part_read(on_gpu), own});
    items_.back().task.job.inputs = own;
  }
}

std::size_t FileRunner::host_budget(std::size_t wanted) {
  if (wanted <= harmless_bytes) return harmless_bytes;
  if (host_budget_ == 0) host_budget_ = std::clamp<std::size_t>(core::available_bytes() / 4, 1, most_host_bytes);
  return host_budget_;
}

bool FileRunner::fits_one_a_thread(std::span<const Item> items) {
  std::size_t largest = 0;
  for (const Item& item : items) largest = std::max(largest, item.spec().bytes());
  const std::size_t wanted = largest * std::min<std::size_t>(context_->workers().slots(), items.size());
  return wanted <= host_budget(wanted);
}

template <class Use>
void FileRunner::each_round(std::span<Item> items, std::size_t budget, const FirstFailure& failure, const Use& use) {
  // A decoder has the pixels twice, as components and as colours, and the file with an index of it.
  const auto bytes_of = [](const Item& item) {
    return 2 * (item.spec().bytes() + item.task.encoded->info.coded_bytes);
  };
  std::size_t all = 0;
  for (const Item& item : items) all += bytes_of(item);
  budget = std::min(budget, host_budget(all));
  while (!items.empty()) {
    std::size_t count = 1;
    for (std::size_t bytes = bytes_of(items[0]); count < items.size() && (bytes += bytes_of(items[count])) <= budget;)
      ++count;
    throw_if_stopped();
    // A later image cannot be the first to fail.
    if (failure.precedes(items[0].task.encoded->index)) return;
    use(items.first(count));
    items = items.subspan(count);
  }
}

bool FileRunner::decode(Item& item, std::byte* memory, FirstFailure& failure) {
  const Encoded& encoded = *item.task.encoded;
  const ImageView pixels(memory, item.spec());
  return failure.attempt(encoded.index, [&] {
    encoded.naming([&] { encoded.source->decode(item.part, item.task.prepared->program()->shrink, pixels); });
    item.take(pixels);
  });
}

void FileRunner::decode_together(const std::vector<Item*>& items, core::LargeBuffer& memory,
                                 FirstFailure& failure) const {
  std::vector<std::byte*> own;
  std::vector<std::size_t> offsets{0};
  for (const Item* item : items) {
    const std::size_t bytes = item->spec().bytes();
    own.push_back(item->task.encoded->source->memory_for(bytes));
    offsets.push_back(offsets.back() + (own.back() != nullptr ? 0 : core::round_up(bytes, cache_line)));
  }
  std::byte* shared = memory.reserve(offsets.back());
  context_->workers().run(items.size(), [&](std::size_t index, int /*slot*/) {
    decode(*items[index], own[index] != nullptr ? own[index] : shared + offsets[index], failure);
  });
}

// The pixels are still in the thread's cache when the pipeline reads them. `beside` takes one of the threads first.
void FileRunner::run_one_a_thread(std::span<Item> items, Backend backend, FirstFailure& failure, Timings& timings,
                                  const std::function<void()>& beside) {
  const core::Workers& threads = context_->workers();
  workers_.resize(threads.slots());
  for (Worker& worker : workers_) worker.decode_ms = worker.compute_ms = 0;
  threads.run(items.size() + 1, [&](std::size_t task, int slot) {
    if (task == 0) return beside ? beside() : void();
    Item& item = items[task - 1];
    Worker& worker = workers_[slot];
    const core::Stopwatch decoding;
    if (!decode(item, worker.memory.reserve(item.spec().bytes()), failure)) return;
    worker.decode_ms += decoding.milliseconds();
    const core::Stopwatch computing;
    if (const auto& program = item.task.prepared->program(); program.get() != worker.program) {
      worker.program = nullptr;
      worker.executable = context_->host(backend).prepare(program, {true, worker.executable.get()});
      worker.program = program.get();
    }
    worker.executable->run({&item.task.job, 1}, {});
    worker.compute_ms += computing.milliseconds();
  });
  const Worker& busiest = *std::ranges::max_element(
      workers_, {}, [](const Worker& worker) { return worker.decode_ms + worker.compute_ms; });
  timings.decode_ms += busiest.decode_ms;
  timings.compute_ms += busiest.compute_ms;
}

void FileRunner::run_on_host(std::span<const Task> tasks, Backend backend, Timings& timings) {
  make_items(tasks, false);
  FirstFailure failure;
  // With few images, threads would stand idle while the last ones are computed.
  const bool are_many = std::ssize(items_) >= std::ptrdiff_t{2} * context_->workers().slots();
  if (are_many && !touches_device(tasks) && fits_one_a_thread(items_)) {
    run_one_a_thread(items_, backend, failure, timings);
  } else {
    each_round(items_, most_host_bytes, failure, [&](std::span<Item> round) {
      std::vector<Item*> waiting;
      std::vector<Task> ready;
      for (Item& item : round) waiting.push_back(&item), ready.push_back(item.task);
      const core::Stopwatch stopwatch;
      decode_together(waiting, round_memory_, failure);
      timings.decode_ms += stopwatch.milliseconds();
      if (!failure.has_happened()) host_->run(ready, backend, timings);
    });
  }
  failure.rethrow();
}

void FileRunner::run_round_on_gpu(std::span<Item> items, const WithStreams& with_streams, const RunOptions& options,
                                  FirstFailure& failure, Timings& timings) {
  const core::Stopwatch stopwatch;
  std::vector<Item*> suited;
  std::vector<Item*> others;
  for (Item& item : items) (item.task.decodes_on_gpu() ? suited : others).push_back(&item);
  decode_together(others, round_memory_, failure);

  std::vector<core::JpegJob> jpegs(suited.size());
  contents_.resize(std::max(contents_.size(), suited.size()));
  core::for_each_index(context_->workers(), suited.size(), core::divide_up(suited.size() + 1, 64), [&](std::size_t i) {
    const Encoded& encoded = *suited[i]->task.encoded;
    // Each keeps its memory for the next call, unless that would add up to much more than a round needs.
    if (contents_[i].capacity() > 4 * encoded.info.coded_bytes) contents_[i] = std::vector<std::byte>();
    jpegs[i] = {encoded.source->content(contents_[i]), &encoded.info, suited[i]->part,
                suited[i]->task.prepared->program()->shrink};
  });

  with_streams([&](core::StreamSet& streams) {
    if (!jpegs.empty()) streams.decode(jpegs, options.stream);
    others.clear();
    for (std::size_t i = 0; i < jpegs.size(); ++i)
      jpegs[i].pixels.empty() ? others.push_back(suited[i]) : suited[i]->take(jpegs[i].pixels);
    decode_together(others, declined_memory_, failure);
    timings.decode_ms += stopwatch.milliseconds();
    if (failure.has_happened()) return;
    std::vector<core::GpuJob> jobs;
    for (const Item& item : items) jobs.push_back(item.task.prepared->gpu_job(item.task.job));
    streams.run(jobs, {options.stream, options.timings != nullptr ? &timings : nullptr});
  });
}

void FileRunner::run_rounds_on_gpu(std::span<Item> items, const WithStreams& with_streams, const RunOptions& options,
                                   FirstFailure& failure, Timings& timings) {
  const std::size_t limit = context_->options().gpu_memory;
  each_round(items, limit != 0 ? std::min(limit / 2, most_gpu_bytes) : most_gpu_bytes, failure,
             [&](std::span<Item> round) { run_round_on_gpu(round, with_streams, options, failure, timings); });
}

void FileRunner::run_on_gpu(std::span<const Task> tasks, const WithStreams& with_streams, const RunOptions& options,
                            Timings& timings) {
  make_items(tasks, true);
  FirstFailure failure;
  run_rounds_on_gpu(items_, with_streams, options, failure, timings);
  failure.rethrow();
}

void FileRunner::run_on_both(std::span<const Task> tasks, double cpu_share, const WithStreams& with_streams,
                             const RunOptions& options, Timings& timings) {
  make_items(tasks, true);
  const auto unsuited =
      std::ranges::stable_partition(items_, [](const Item& item) { return item.task.decodes_on_gpu(); });
  const std::size_t suited = items_.size() - unsuited.size();
  const std::size_t for_gpu = suited - static_cast<std::size_t>(cpu_share * static_cast<double>(suited));
  const std::span on_cpu = std::span(items_).subspan(for_gpu);
  if (on_cpu.empty() || !fits_one_a_thread(on_cpu)) return run_on_gpu(tasks, with_streams, options, timings);

  FirstFailure failure;
  Timings gpu;
  // Those that the GPU cannot decode are the slowest, and so start first.
  std::ranges::reverse(on_cpu);
  run_one_a_thread(on_cpu, Backend::cpu, failure, timings, [&] {
    run_rounds_on_gpu(std::span(items_).first(for_gpu), with_streams, {.timings = options.timings}, failure, gpu);
  });
  failure.rethrow();
  timings.upload_ms += gpu.upload_ms;
  timings.download_ms += gpu.download_ms;
  timings.decode_ms = std::max(timings.decode_ms, gpu.decode_ms);
  timings.compute_ms = std::max(timings.compute_ms, gpu.compute_ms);
}

std::size_t FileRunner::memory_held() const {
  std::size_t bytes = round_memory_.capacity() + declined_memory_.capacity() + items_.capacity() * sizeof(Item) +
                      patches_.capacity() * sizeof(core::Patch);
  for (const Worker& worker : workers_)
    bytes += worker.memory.capacity() + (worker.executable ? worker.executable->memory_held() : 0);
  for (const std::vector<std::byte>& content : contents_) bytes += content.capacity();
  return bytes;
}

}  // namespace pixlane::engine
