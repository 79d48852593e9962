// The main job on three images in host memory, beside a plain parallel read of them.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <numeric>

#include "backends/interface/workers.hpp"
#include "bench/content.hpp"
#include "bench/harness.hpp"

namespace pixlane::bench {
namespace {

Trial job(Backend backend, const std::string& content, Memory memory, int size) {
  const std::array<ImageView, 3> inputs = three_pictures(content, memory);
  Plan plan = Engine({.backend = backend}).prepare(gray() | tile_median({size}), inputs[0].spec());
  const auto maps = std::make_shared<std::vector<Image>>();
  while (maps->size() < inputs.size()) maps->emplace_back(plan.output_spec(), Location{memory});
  return on_host([=, outputs = std::vector<ImageView>(maps->begin(), maps->end()), keep = maps]() mutable {
    plan.run(inputs, outputs);
  });
}

Trial plain_read(Memory memory) {
  const ImageView first = three_pictures("noise", memory)[0];
  const auto* words = reinterpret_cast<const std::uint64_t*>(first.address(0, 0));
  constexpr std::size_t task_words = 96'000;
  const std::size_t tasks = 3 * first.spec().bytes() / sizeof *words / task_words;
  return on_host([=, workers = std::make_shared<core::Workers>(0)] {
    workers->run(tasks, [&](std::size_t task, int /*slot*/) {
      std::uint64_t sum = std::accumulate(words + task * task_words, words + (task + 1) * task_words, std::uint64_t{0});
      benchmark::DoNotOptimize(sum);
    });
  });
}

const Registration registration([] {
  add("main/cpu/plain read", [] { return plain_read(Memory::pageable); });
  for (const char* content : contents) {
    for (const int size : tile_sizes) {
      const std::string name = fmt::format("main/cpu/{}/{}", content, size);
      add(name, [=] { return job(Backend::cpu, content, Memory::pageable, size); });
      add(name == "main/cpu/noise/32" ? Target{name, "main/cpu/plain read", 1.5}
                                      : Target{name, "main/cpu/noise/32", 3});
    }
  }
  for (const Memory memory : {Memory::pageable, Memory::pinned}) {
    const std::string name = fmt::format("main/cuda/{}", to_string(memory));
    add(name, [=] { return job(Backend::cuda, "noise", memory, 32); });
    add({name, "main/cuda/plain upload", memory == Memory::pinned ? 1.05 : 1.3});
  }
  // It should be a quarter faster than either side alone, or else come near the read.
  add("main/hybrid/cpu alone", [] { return job(Backend::cpu, "noise", Memory::pinned, 32); });
  add("main/hybrid/plain read", [] { return plain_read(Memory::pinned); });
  add("main/hybrid/pinned", [] { return job(Backend::hybrid, "noise", Memory::pinned, 32); });
  add({"main/hybrid/pinned", "main/hybrid/cpu alone", 1 / 1.25});
  add({"main/hybrid/pinned", "main/cuda/pinned", 1 / 1.25});
  add({"main/hybrid/pinned", "main/hybrid/plain read", 1.1});
  add("main/cuda/plain upload", [] {
    const ImageView first = three_pictures("noise", Memory::pinned)[0];
    const ImageView all(first.address(0, 0), {first.width(), 9 * first.height(), gray8},
                        {.location = first.location()});
    return on_host(
        [all, target = std::make_shared<Image>(all.spec(), Location{Memory::device})] { copy(all, *target); });
  });
});

}  // namespace
}  // namespace pixlane::bench
