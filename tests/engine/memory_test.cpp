// What plans allocate. This file replaces the global `operator new` to count it.
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/helpers/validation.hpp"

namespace {

std::atomic<std::size_t> allocated_bytes{0};
std::atomic<std::ptrdiff_t> live_bytes{0};
std::atomic<std::ptrdiff_t> most_live_bytes{0};

void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
  allocated_bytes += bytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(static_cast<std::size_t>(alignment), sizeof(void*)), bytes) != 0) return nullptr;
  const std::ptrdiff_t live = live_bytes += static_cast<std::ptrdiff_t>(malloc_usable_size(memory));
  if (live > most_live_bytes) most_live_bytes = live;
  return memory;
}

void release(void* memory) noexcept {
  live_bytes -= static_cast<std::ptrdiff_t>(malloc_usable_size(memory));
  std::free(memory);
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

// Each form is out of line, so that the compiler does not take its `free` for a mismatch with `new`.
[[gnu::noinline]] void* operator new(std::size_t bytes) { return or_throw(allocate(bytes)); }
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(allocate(bytes, alignment));
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment,
                                     const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, alignment);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { release(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(memory);
}

namespace pixlane::test {
namespace {

template <class Action>
std::size_t bytes_allocated_by(const Action& action) {
  const std::size_t before = allocated_bytes;
  action();
  return allocated_bytes - before;
}

class Allocation : public OnEachBackend {};

// Every device or pinned allocation makes an owner on the host, so this sees those too.
TEST_P(Allocation, StopsAfterAPlansFirstRun) {
  std::vector<Memory> memories{Memory::pageable};
  if (GetParam() == Backend::cuda) memories = {Memory::pageable, Memory::pinned, Memory::device};
  const ImageSpec spec =
      GetParam() == Backend::cuda && !small_cases_only() ? ImageSpec{4001, 3000, rgb8} : ImageSpec{500, 200, rgb8};
  // compute-sanitizer allocates for each thread that first calls CUDA, and a worker may not do so until a later run.
  const Engine own =
      GetParam() == Backend::cuda && small_cases_only() ? Engine({.backend = Backend::cuda, .threads = 1}) : engine();
  for (const Memory memory : memories) {
    for (const char* text :
         {"gray | tile_median(32)", "subtract(dark) | gaussian(1) | gaussian(6, border=wrap) | tile_mean(3) | gamma(2)",
          "invert | resize(scale=0.9) | rotate(5) | gray | median(13) | clahe | canny(9, 30) | statistics"}) {
      // The reference makes its weights and its lists as it goes.
      if (GetParam() == Backend::reference && std::string_view(text).ends_with("statistics")) continue;
      const Image input = apps::noise(spec, 1).to({memory});
      Timings timings;
      const RunOptions options{.with = {{"dark", input}}, .timings = &timings};
      std::optional<Plan> plan;
      Image output;
      EXPECT_GT(bytes_allocated_by([&] {
                  plan = own.prepare(text, spec, {{"dark", spec}});
                  output = Image(plan->output_spec(), {memory});
                  plan->run(input, output, options);
                }),
                0U);
      EXPECT_EQ(bytes_allocated_by([&] {
                  for (int i = 0; i < 3; ++i) plan->run(input, output, options);
                }),
                0U)
          << text << " in " << to_string(memory);
    }
  }
}

PIXLANE_ON_EACH_BACKEND(Allocation);

// The inputs are pages of zeros that take no memory, so that they can be large.
TEST(CpuMemory, StaysUnder32MegabytesWhateverTheImage) {
  const Engine engine({.backend = Backend::cpu});
  const std::vector<std::pair<const char*, ImageSpec>> cases{
      {"gray | tile_median(32)", {8000, 8000, rgb8p}},
      {"gray | tile_median(32)", {20'000'000, 3, rgb8}},
      {"gray | tile_median(100000)", {8000, 5000, rgb8}},
      {"invert | resize(shorter=4000) | center_crop(3500) | invert | normalize(0, 1) | layout(planar)",
       {8000, 5000, rgb8}},
      {"color(rgb) | letterbox(640, 640) | convert(f16) | layout(planar)", {7680, 4320, {ColorModel::nv12}}},
      {"gray | median(5) | flip(x) | crop(1, 1, 7000, 4900) | abs", {8000, 5000, rgb8}},
      {"gray | invert | histogram(2, high=600)", {8000, 5000, rgb8}},
      {"tile_mean(50000000)", {40'000'000, 1, gray8}},
      {"blur = box(5); subtract(blur) | dilate(3) | gamma(2) | erode(9)", {8000, 5000, gray8}}};
  for (const auto& [text, spec] : cases) {
    if (small_cases_only() && spec.height > 3) continue;
    void* zeros = mmap(nullptr, spec.bytes(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(zeros, MAP_FAILED);
    const Image output(Pipeline(text).output_spec(spec));
    EXPECT_LT(bytes_allocated_by([&] { engine.prepare(text, spec).run(ImageView(zeros, spec), output); }), 32'000'000U)
        << text;
    EXPECT_EQ(output.bytes().back(), std::byte{0});
    munmap(zeros, spec.bytes());
  }
}

TEST(WorkingMemory, IsKnownBeforeAnyOfItIsTaken) {
  const Engine engine({.backend = Backend::cpu, .threads = 2});
  const Image image = flat({500, 500, gray8}, 0);
  for (const char* text : {"resize(scale=8) | histogram", "resize(scale=8) | canny(1, 2) | tile_max(64)"}) {
    std::size_t predicted = 0;
    const std::size_t asking = bytes_allocated_by([&] { predicted = engine.working_memory(text, image.spec()); });
    EXPECT_LT(asking, predicted / 10) << text;
    const auto taken = static_cast<double>(bytes_allocated_by([&] { std::ignore = engine.run(text, image); }));
    EXPECT_NEAR(static_cast<double>(predicted), taken, taken / 10) << text;
  }
}

TEST(WorkingMemory, ThatIsNotThereIsRefusedAndNotTaken) {
  const Engine engine({.backend = Backend::cpu});
  const Pipeline huge = "convert(f32) | resize(250000, 250000) | statistics";
  if (available_memory() > engine.working_memory(huge, {8, 8, rgb8})) GTEST_SKIP() << "this machine has that much";
  EXPECT_NE(message_of<Error>([&] { return engine.run(huge, flat({8, 8, rgb8}, 0)); }).find("MiB are available"),
            std::string::npos);
}

// The most that an engine holds between the calls of `run(engine, index)`.
template <class Run>
std::ptrdiff_t most_kept_over(int calls, const Run& run) {
  const Engine engine({.backend = Backend::cpu, .threads = 2});
  const std::ptrdiff_t before = live_bytes;
  std::ptrdiff_t most = 0;
  for (int index = 0; index < calls; ++index) {
    run(engine, index);
    most = std::max(most, live_bytes - before);
  }
  return most;
}

TEST(AnEngine, KeepsABoundedNumberOfBytesWhateverItIsGiven) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  const Image image = flat({500, 100, gray8}, 0);
  const auto part = [&](int index) { return image.view().region({0, 0, 100 + index, 100}); };
  constexpr std::ptrdiff_t bound = 150'000'000;
  EXPECT_LT(most_kept_over(40,
                           [&](const Engine& engine, int i) {
                             std::ignore = engine.run("resize(2000, 2000) | histogram",
                                                      std::vector{part(2 * i), part(2 * i + 1)});
                           }),
            bound);
  EXPECT_LT(most_kept_over(8, [&](const Engine& engine,
                                  int i) { std::ignore = engine.run("resize(7000, 7000) | histogram", part(i)); }),
            bound);
}

class Seen : public OnEachBackend {};

// A stream or a block of GPU memory has an owner on the host, so this sees those too.
TEST_P(Seen, SizesAndValuesLeaveNothingBehind) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  const Engine own({.backend = GetParam(), .threads = 2, .compile = Compile::never});
  const Location place{GetParam() == Backend::cuda ? Memory::device : Memory::pageable};
  const Image image = flat({60, 250, gray8}, 9).to(place);
  const Image output({4, 4, gray8}, place);
  const Pipeline pipeline = "linear($gain) | resize(4, 4)";
  const auto most_while = [&](int first) {
    std::ptrdiff_t most = 0;
    for (int i = first; i < first + 3000; ++i) {
      own.run(pipeline, image.view().region({0, 0, 60 - i % 40, 250 - i / 40}), output,
              {.values = {{"gain", 1 + i * 1e-6}}});
      most = std::max<std::ptrdiff_t>(most, live_bytes);
    }
    return most;
  };
  const std::ptrdiff_t early = most_while(0);
  most_while(3000);
  EXPECT_LT(most_while(6000) - early, 2'000'000);
  EXPECT_TRUE(same(flat(output.spec(), 9), output.to({})));
}

TEST_P(Seen, AMillionImagesInOneCallTakeBoundedMemory) {
  if (small_cases_only() || GetParam() == Backend::reference) GTEST_SKIP() << "the images are many";
  constexpr int count = 1'000'000;
  const Location place{GetParam() == Backend::cuda ? Memory::device : Memory::pageable};
  const Image pixels = flat({count, 1, gray8}, 9).to(place);
  const Image results(pixels.spec(), place);
  const auto stack = [](const Image& image) { return Images::stack(image.view().region({0, 0, 1, 1}), count, 1); };
  const Engine own({.backend = GetParam(), .threads = 2, .compile = Compile::never});
  // With a value for each image, a sanitizer would take minutes over them all.
  const RunOptions options{.each = {{"n", std::vector(count / 10, 3)}}};
  const std::ptrdiff_t before = most_live_bytes = live_bytes.load();
  own.run_batch("box(3) | invert", stack(pixels), stack(results));
  own.run_batch("add($n)", stack(pixels).slice(0, count / 10), stack(results).slice(0, count / 10), options);
  EXPECT_LT(most_live_bytes - before, 60'000'000);
  EXPECT_TRUE(same(generate(pixels.spec(), [](int x, int, int) { return x < count / 10 ? 12 : 246; }), results.to({})));
}

PIXLANE_ON_EACH_BACKEND(Seen);

TEST(CpuMemory, StaysUnder32MegabytesWhateverTheWindow) {
  const Engine engine({.backend = Backend::cpu, .threads = 2});
  for (const ImageSpec& spec : {ImageSpec{64, 64, gray32f}, ImageSpec{3000, 8, gray32f}}) {
    const Image image = flat(spec, 0);
    for (const std::string stage : {"box(32767", "dilate(32767", "erode(32767, disk", "gaussian(2000"}) {
      for (const char* border : {")", ", border=wrap)"}) {
        EXPECT_LT(bytes_allocated_by([&] { EXPECT_TRUE(same(image, engine.run(stage + border, image))); }), 32'000'000U)
            << stage << border;
      }
    }
  }
}

}  // namespace
}  // namespace pixlane::test
