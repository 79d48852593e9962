// The classic lessons on when a GPU pays: docs/when-the-gpu-pays.md discusses them.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <tuple>

#include "backends/interface/workers.hpp"
#include "bench/cases.hpp"

namespace pixlane::bench {
namespace {

constexpr ImageSpec array{1 << 24, 1, gray32f};
constexpr ImageSpec gray_frame{frame_width, frame_height, gray8};
constexpr ImageSpec color_frame{frame_width, frame_height, rgb8};
constexpr const char* blur = "gaussian(1, 5)";

// From a call until its result is there, with a fresh image for each input.
Trial whole_run(const Case& each, Backend backend, Memory memory) {
  Plan plan = Engine({.backend = backend}).prepare(each.pipeline, each.input, each.with());
  return on_host([=, with = each.with(), rotation = Rotation(each.input, each.output(), memory)]() mutable {
    RunOptions options;
    for (const NamedSpec& further : with) options.with.push_back({further.name, rotation.next().input});
    const Rotation::Pair& pair = rotation.next();
    plan.run(pair.input, pair.output, options);
  });
}

// Uploads, runs `stages` stages one by one on the GPU, and downloads; nothing overlaps.
Trial kept_on_gpu(const ImageSpec& spec, int stages, Memory memory) {
  Plan plan = Engine({.backend = Backend::cuda}).prepare(blur, spec);
  const auto on_gpu = std::make_shared<std::array<Image, 2>>();
  for (Image& image : *on_gpu) image = Image(spec, {Memory::device});
  return on_host([=, rotation = Rotation(spec, spec, memory)]() mutable {
    const Rotation::Pair& pair = rotation.next();
    copy(pair.input, (*on_gpu)[0]);
    for (int i = 0; i < stages; ++i) plan.run((*on_gpu)[i % 2], (*on_gpu)[1 - i % 2]);
    copy((*on_gpu)[stages % 2], pair.output);
  });
}

Trial round_trips(int stages) {
  return [=, one = kept_on_gpu(gray_frame, 1, Memory::pinned)] {
    double seconds = 0;
    for (int i = 0; i < stages; ++i) seconds += one();
    return seconds;
  };
}

// Each thread runs a plan of its own on bands of rows. If the work is uneven, the last eighth has a wide blur.
Trial split_rows(int bands_a_thread, bool even) {
  const auto workers = std::make_shared<core::Workers>(0);
  const Engine one_thread({.backend = Backend::cpu, .threads = 1});
  std::vector light(workers->slots(), one_thread.prepare(blur, gray_frame));
  std::vector heavy(workers->slots(), one_thread.prepare(even ? blur : "gaussian(8, [97, 5])", gray_frame));
  return on_host([=, rotation = Rotation(gray_frame, gray_frame, Memory::pageable)]() mutable {
    const Rotation::Pair& pair = rotation.next();
    const auto run = [&](Plan& plan, int top, int bottom) {
      const Rect rows{0, top, frame_width, bottom - top};
      if (!rows.empty()) plan.run(pair.input, rows, pair.output.region(rows));
    };
    const int bands = workers->slots() * bands_a_thread;
    workers->run(bands, [&](std::size_t task, int slot) {
      const int band = bands - 1 - static_cast<int>(task);
      const int top = frame_height * band / bands;
      const int bottom = frame_height * (band + 1) / bands;
      const int change = std::clamp(frame_height / 8 * 7, top, bottom);
      run(light[slot], top, change);
      run(heavy[slot], change, bottom);
    });
  });
}

void add_everywhere(const std::string& prefix, const Case& each) {
  add(prefix + "cpu", [=] { return whole_run(each, Backend::cpu, Memory::pageable); });
  for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device}) {
    const std::string name = fmt::format("{}cuda/{}", prefix, to_string(memory));
    add(name, [=] { return whole_run(each, Backend::cuda, memory); });
    add(Target{name, prefix + "cpu"});
  }
}

// Many runs a trial, since one is too short for the clock.
Trial small_plan(const char* pipeline, Format format, Backend backend, Memory memory) {
  return [one = whole_run({pipeline, {64, 64, format}}, backend, memory)] {
    constexpr int runs = 200;
    double seconds = 0;
    for (int i = 0; i < runs; ++i) seconds += one();
    return seconds / runs;
  };
}

void add_all() {
  add_everywhere("lesson/increment/", {"add(1)", array});
  add_everywhere("lesson/add arrays/", {"add(other)", array});

  for (const int stages : {1, 2, 4, 8}) {
    const std::string prefix = fmt::format("lesson/chain of {}/", stages);
    add(prefix + "kept on the GPU", [=] { return kept_on_gpu(gray_frame, stages, Memory::pinned); });
    add(prefix + "a round trip each", [=] { return round_trips(stages); });
    add(Target{prefix + "a round trip each", prefix + "kept on the GPU"});
  }

  add_everywhere("lesson/overlap/", {blur, color_frame});
  for (const Memory memory : {Memory::pageable, Memory::pinned}) {
    const std::string name = fmt::format("lesson/no overlap/{}", to_string(memory));
    add(name, [=] { return kept_on_gpu(color_frame, 1, memory); });
    add(Target{name, fmt::format("lesson/overlap/cuda/{}", to_string(memory))});
  }
  add(Target{"lesson/overlap/cuda/pinned", "lesson/overlap/both ways at once", 1.15});

  for (const bool even : {true, false}) {
    const std::string prefix = fmt::format("lesson/{} rows/", even ? "even" : "uneven");
    add(prefix + "static", [=] { return split_rows(1, even); });
    add(prefix + "dynamic", [=] { return split_rows(8, even); });
    add(Target{prefix + "static", prefix + "dynamic"});
  }

  for (const auto& [backend, memory, limit] :
       {std::tuple{Backend::cpu, Memory::pageable, 10}, std::tuple{Backend::automatic, Memory::pageable, 10},
        std::tuple{Backend::cuda, Memory::device, 25}, std::tuple{Backend::cuda, Memory::pinned, 0}}) {
    for (const auto& [pipeline, format] : {std::pair{"gray | tile_median(32)", rgb8}, std::pair{blur, gray8}}) {
      const std::string name = fmt::format("small plan/{}/{}/{}", pipeline, to_string(backend), to_string(memory));
      add(name, std::bind_front(small_plan, pipeline, format, backend, memory));
      add(Target{name, "", static_cast<double>(limit)});
    }
  }
}

const Registration registration(add_all);

}  // namespace
}  // namespace pixlane::bench
