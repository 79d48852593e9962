// Generating, compiling and caching fused kernels. Most of this needs NVRTC but no GPU.
#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "api/language/lowering.hpp"
#include "backends/cuda/compiler/compiler.hpp"
#include "backends/cuda/compiler/disk_cache.hpp"
#include "backends/cuda/fused/fused.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/graphs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

constexpr gpu::Architecture hopper{90, 227 << 10, 132};
constexpr gpu::Architecture turing{gpu::turing.compute_capability, gpu::turing.shared_bytes, 40};

gpu::FusedProgram fuse(const Pipeline& pipeline, Format format, Variant variant = Variant::automatic,
                       bool fusion = true) {
  return gpu::fuse(core::lower(pipeline, {2000, 1000, format}), fusion, variant, hopper);
}

std::vector<std::string> groups_of(const gpu::FusedProgram& fused) {
  std::vector<std::string> names;
  for (const core::Group& group : fused.schedule.groups) names.push_back(group.name());
  return names;
}

TEST(Fusion, MakesOneKernelOfPointsStencilsAndTiles) {
  for (const char* text : {"gray | gaussian(1, 5) | dilate(3) | threshold(128)", "unsharp(2)",
                           "blur = box(9); subtract(blur) | sobel | tile_median(32)", "jacobi(4, border=wrap)",
                           "gray | box(5) | invert", "convert(f32) | gamma(2) | color(hsv) | layout(planar)"}) {
    EXPECT_EQ(fuse(text, rgb8).kernels.size(), 1U) << text;
  }
}

TEST(Fusion, FoldsPointsAndCropsIntoResamplesMediansAndReductions) {
  for (const char* text : {"resize(shorter=256) | center_crop(224, 224) | normalize(0.45, 0.22) | layout(planar)",
                           "invert | crop(3, 5, 900, 700) | rotate(10) | gray",
                           "gray | crop(1, 1, 500, 500) | median(5) | center_crop(100) | gamma(2)",
                           "gray | crop(1, 1, 500, 500) | histogram", "invert | center_crop(900) | tile_mean(4)"}) {
    EXPECT_EQ(fuse(text, rgb8).kernels.size(), 1U) << text;
  }
  EXPECT_EQ(fuse("resize(scale=0.3)", rgba8).kernels.size(), 1U);
  // Counts, tables and a lookup, with no padded copy before them.
  EXPECT_EQ(fuse("clahe(2, 17)", gray8).kernels.size(), 3U);
  // What passes between these two is already small.
  EXPECT_THAT(
      groups_of(fuse("color(rgb) | letterbox(640, 640, fill=114) | convert(f16) | layout(planar)", {ColorModel::nv12})),
      ElementsAre("color | letterbox", "letterbox | convert"));
}

TEST(Fusion, CutsOnlyWhereItMust) {
  EXPECT_THAT(groups_of(fuse("gray | gaussian(30) | invert | erode", rgb8)),
              ElementsAre("gray", "gaussian", "invert | erode"));
  EXPECT_THAT(groups_of(fuse("gray | erode | box(3, border=wrap)", rgb8)), ElementsAre("gray | erode", "box"));
  EXPECT_THAT(groups_of(fuse("gray | erode | invert", rgb8, Variant::automatic, false)),
              ElementsAre("gray", "erode", "invert"));
}

TEST(Fusion, GivesAReductionThePointsThatLeadOnlyToItIfThatSparesMemory) {
  const Format floats{ColorModel::gray, SampleType::f32};
  const gpu::FusedProgram fused = fuse("unsharp(0.4) | colormap", floats);
  EXPECT_EQ(fused.schedule.groups[0].name(), "unsharp");
  EXPECT_EQ(fused.schedule.groups[0].stores.size(), 1U);
  // Here the reduction would load three channels in place of one.
  EXPECT_EQ(groups_of(fuse("a = erode; level = a | gray | measure(mean); a | subtract(level)", rgb8))[0],
            "erode | gray");
}

TEST(Fusion, LeavesWideWindowsToMarchesWithInterleavedBuffersBetweenThem) {
  const gpu::FusedProgram fused = fuse("invert | gaussian(2) | unsharp(2) | gamma(0.8)", rgb8);
  ASSERT_THAT(groups_of(fused), ElementsAre("invert", "gaussian", "unsharp | gamma"));
  EXPECT_EQ(fused.kernels[1]->kind_name(), "march");
  EXPECT_EQ(fused.kernels[2]->kind_name(), "march");
  EXPECT_EQ(fuse("gaussian(2) | unsharp(2)", rgb8, Variant::shared).kernels.size(), 1U);
}

TEST(Fusion, LeavesWindowsThatOutgrowAMarchToPrebuiltKernels) {
  for (const char* text : {"dilate(11, disk)", "gaussian(5)", "unsharp(20)"}) {
    const gpu::FusedProgram fused = fuse(text, rgb8);
    ASSERT_EQ(fused.kernels.size(), 1U) << text;
    EXPECT_EQ(fused.kernels[0], nullptr) << text;
  }
  EXPECT_NE(fuse("gaussian(5)", rgb8, Variant::constant).kernels[0], nullptr);
}

TEST(Fusion, GeneratesTheSameSourceForOtherValues) {
  EXPECT_EQ(fuse("linear(2, 3) | gaussian(1, 5) | threshold(9)", rgb8).kernels[0]->source(),
            fuse("linear(5, 7) | gaussian(2, 5, fill=4) | threshold(99)", rgb8).kernels[0]->source());
}

class FusedKernels : public testing::TestWithParam<int> {};

TEST_P(FusedKernels, OfRandomGraphsCompile) {
  PIXLANE_NEED_NVRTC();
  Random random(GetParam());
  const gpu::Architecture architecture = GetParam() % 3 == 2 ? turing : hopper;
  for (int compiled = 0; compiled < 6;) {
    const Graph graph = draw_graph(random);
    gpu::FusedProgram fused;
    try {
      fused = gpu::fuse(core::lower(graph.pipeline, graph.input, graph.with), true, static_cast<Variant>(GetParam()),
                        architecture);
    } catch (const VariantError&) {
      continue;
    }
    for (const std::unique_ptr<gpu::Generated>& kernel : fused.kernels) {
      if (!kernel) continue;
      const gpu::Nvrtc::Result result =
          gpu::Nvrtc::instance().compile(kernel->source(), architecture.compute_capability);
      ASSERT_FALSE(result.code.empty()) << result.log << kernel->source();
      ++compiled;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(InEachVariant, FusedKernels, testing::Range(0, 7));

TEST(Fusion, CutsEveryGraphToTuringsSharedMemory) {
  Random random(75);
  for (int drawn = 0; drawn < 3000; ++drawn) {
    const Graph graph = draw_graph(random);
    EXPECT_NO_THROW(gpu::fuse(core::lower(graph.pipeline, graph.input, graph.with), true, Variant::automatic, turing))
        << graph.input.name() << ' ' << graph.pipeline.text();
  }
}

TEST(Nvrtc, MakesPtxForAGpuThatIsNewerThanItself) {
  PIXLANE_NEED_NVRTC();
  const std::string source = fuse("invert", gray8).kernels.at(0)->source();
  EXPECT_THAT(gpu::Nvrtc::instance().compile(source, 990).code, testing::HasSubstr(".entry pixlane_fused"));
}

TEST(Fusion, CompilesAMarchBeforeATableOfBytesForABatch) {
  PIXLANE_NEED_NVRTC();
  const std::string source = fuse("gaussian(1) | gamma(2) | invert", gray8).kernels.at(0)->source(true);
  ASSERT_THAT(source, testing::AllOf(testing::HasSubstr("Marcher"), testing::HasSubstr("ByteTable")));
  const gpu::Nvrtc::Result result = gpu::Nvrtc::instance().compile(source, hopper.compute_capability);
  EXPECT_FALSE(result.code.empty()) << result.log;
}

TEST(Fusion, CompilesTheOperationsOnLabels) {
  PIXLANE_NEED_NVRTC();
  const gpu::FusedProgram fused = fuse("labels = convert(i32) | clamp(0, 99); overlay(labels)", gray8);
  int compiled = 0;
  for (const std::unique_ptr<gpu::Generated>& kernel : fused.kernels) {
    if (!kernel) continue;
    const gpu::Nvrtc::Result result = gpu::Nvrtc::instance().compile(kernel->source(), hopper.compute_capability);
    ASSERT_FALSE(result.code.empty()) << result.log;
    ++compiled;
  }
  EXPECT_GT(compiled, 0);
}

TEST(MachineCode, ShowsEachVariantsOwnLoads) {
  PIXLANE_NEED_NVRTC();
  const Scratch folder;
  if (folder.run("nvdisasm --version").status != 0) return without_cuda("nvdisasm is not on the path");
  const auto code_of = [&](const Pipeline& pipeline, Variant variant) {
    folder.put("kernel.cubin",
               gpu::compile(fuse(pipeline, gray8, variant).kernels[0]->source(), 90, gpu::Urgency::now)->code());
    return folder.run("nvdisasm --print-code kernel.cubin").out;
  };
  const auto count = [](const std::string& code, std::string_view word) {
    int found = 0;
    for (std::size_t at = 0; (at = code.find(word, at)) != std::string::npos; at += word.size()) ++found;
    return found;
  };
  const Pipeline blur = "gaussian(1, 5)";
  const std::string global = code_of(blur, Variant::global);
  const std::string readonly = code_of(blur, Variant::readonly);
  const std::string constant = code_of(blur, Variant::constant);
  EXPECT_GT(count(global, " LDG."), count(constant, " LDG."));  // It loads the weights too.
  EXPECT_GT(count(constant, " LDG."), 0);
  EXPECT_EQ(count(global + constant, ".CONSTANT "), 0);
  EXPECT_GT(count(readonly, " LDG."), 0);
  EXPECT_EQ(count(readonly, ".CONSTANT "), count(readonly, " LDG."));
  EXPECT_EQ(count(global + readonly + constant, " LDS") + count(global + readonly + constant, " SHFL"), 0);
  const std::string shared = code_of(blur, Variant::shared);
  EXPECT_GT(count(shared, " LDS.64"), 0);
  EXPECT_EQ(count(shared, " LDS "), 0);  // Single words, eight bytes apart, would conflict in the banks.
  EXPECT_GT(count(code_of(blur, Variant::warp), " SHFL"), 0);
  const std::string texture = code_of(blur, Variant::texture);
  EXPECT_GT(count(texture, " TEX"), 0);
  EXPECT_EQ(count(texture, " LDG."), 0);
}

TEST(DiskCache, GivesBackOnlyWhatIsWholeAndItsOwn) {
  const Scratch folder;
  const gpu::DiskCache cache(folder.path());
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.keep("key", "some machine code");
  EXPECT_EQ(cache.find("key"), "some machine code");
  ASSERT_EQ(folder.names().size(), 1U);
  const std::string name = folder.names()[0];
  const std::string whole = content_of(folder / name);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      folder.put(name, damaged);
      ASSERT_EQ(cache.find("key"), std::nullopt);
    }
  }
  const Scratch other;
  gpu::DiskCache(other.path()).keep("another key", "other code");
  folder.put(name, content_of(other / other.names()[0]));
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST(DiskCache, DeletesWhatWasUsedLongestAgoToKeepWithinItsLimit) {
  const Scratch folder;
  folder.put("notes.txt", std::string(5000, 'x'));
  const gpu::DiskCache cache(folder.path(), 3500);
  const std::string code(1000, 'x');
  for (const char* key : {"a", "b", "c", "d"}) {
    cache.keep(key, code);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_EQ(cache.find("a"), code);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_EQ(cache.find("b"), std::nullopt);
  EXPECT_EQ(cache.find("c"), code);
  EXPECT_EQ(folder.names().size(), 4U);
}

TEST(KernelsInMemory, AreDroppedPastTheLimitUnlessTheyAreInUse) {
  PIXLANE_NEED_NVRTC();
  const auto kernel = [](const char* text) {
    return gpu::compile(fuse(text, gray16).kernels[0]->source(), 75, gpu::Urgency::now);
  };
  const std::weak_ptr<gpu::Compilation> unused = kernel("invert");
  const std::shared_ptr<gpu::Compilation> used = kernel("add(1)");
  EXPECT_FALSE(unused.expired());
  const std::size_t usual = gpu::limit_unused_kernels(0);
  kernel("minimum(7) | absdiff(9)");
  gpu::limit_unused_kernels(usual);
  EXPECT_TRUE(unused.expired());
  EXPECT_EQ(kernel("add(1)"), used);
}

TEST(DiskCache, ThatCannotBeWrittenIsNoError) {
  const Scratch folder;
  const gpu::DiskCache cache(folder.put("a file", "") / "kernels");
  cache.keep("key", "code");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST(DiskCache, MissingDamagedOrWithoutNvrtcTheResultIsTheSame) {
  PIXLANE_NEED_GPU();
  const Scratch folder;
  const Image input = apps::noise({300, 100, rgb8}, 1);
  write(folder / "in.npy", input);
  const std::string text = "gray | box(3) | invert";
  const auto check = [&](const std::string& setting) {
    const Scratch::Outcome outcome = folder.run(
        fmt::format("{} pixlane run '{}' in.npy -o out.npy --backend cuda && mv out.npy done.npy", setting, text));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(same(reference_engine().run(text, input), read(folder / "done.npy"))) << setting;
  };
  const auto verify = [&](const char* cache) {
    return folder
        .run(
            fmt::format("PIXLANE_CACHE_DIR={} pixlane verify '{}' in.npy --backend cuda --variant shared", cache, text))
        .status;
  };
  check("PIXLANE_NVRTC=off");
  check("PIXLANE_NVRTC=/no/such/library.so");
  check("PIXLANE_CACHE_DIR=cache");
  EXPECT_FALSE(fs::exists(folder / "cache"));
  EXPECT_EQ(verify("in.npy/unwritable"), 0);
  EXPECT_EQ(verify("cache"), 0);
  ASSERT_FALSE(fs::is_empty(folder / "cache/kernels"));
  check("PIXLANE_CACHE_DIR=cache");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "cache/kernels"))
    fs::resize_file(entry, entry.file_size() / 2);
  check("PIXLANE_CACHE_DIR=cache");
  EXPECT_EQ(verify("cache"), 0);
}

// Otherwise NVRTC looks for them on the library path, where a Python environment's are not.
TEST(Nvrtc, HasItsBuiltinsLoadedBeforeItCompiles) {
  PIXLANE_NEED_NVRTC();
  std::string version;
  std::istringstream(gpu::Nvrtc::instance().identity(90)) >> version >> version;
  EXPECT_NE(dlopen(("libnvrtc-builtins.so." + version).c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST(Nvrtc, ThatDoesNotWorkGivesOneNoticeUnlessItWasSwitchedOff) {
  PIXLANE_NEED_GPU();
  const Scratch folder;
  folder.put("frames.raw", std::string(3 * 64, 'a'));
  const auto notices_with = [&](const char* library) {
    return folder
        .run(fmt::format("PIXLANE_NVRTC={} pixlane run invert frames.raw --size 8x8 --format gray8 -o out.raw "
                         "--backend cuda",
                         library))
        .err;
  };
  EXPECT_EQ(notices_with("/no/such/library.so"),
            "notice: NVRTC (/no/such/library.so) could not be loaded; set PIXLANE_NVRTC to its path; the GPU runs its "
            "prebuilt kernels instead, which are slower\n");
  EXPECT_EQ(notices_with("off"), "");
}

TEST(BackgroundCompiling, LetsAProgramExitCleanlyAtAnyMoment) {
  PIXLANE_NEED_NVRTC();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const int milliseconds : {0, 20, 100, 300}) {
    const auto compile_and_exit = [&] {
      setenv("PIXLANE_CACHE_DIR", "/dev/null", 1);
      for (const char* text : {"gaussian(2) | erode", "box(7)"})
        gpu::compile(fuse(text, rgb8).kernels[0]->source(), 90, gpu::Urgency::background);
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      std::exit(0);
    };
    EXPECT_EXIT(compile_and_exit(), testing::ExitedWithCode(0), "");
  }
}

TEST(Compiling, OnOtherThreadsLetsTheProcessEndCleanly) {
  PIXLANE_NEED_NVRTC();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto compile_for_ever = [](int thread) {
    const std::string source = fuse("gaussian(2) | dilate(5)", gray8).kernels[0]->source();
    for (int round = 0;; ++round) gpu::compile(fmt::format("{}// {} {}", source, thread, round), 90, gpu::Urgency::now);
  };
  for (const int milliseconds : {100, 400, 900}) {
    const auto compile_and_exit = [&] {
      setenv("PIXLANE_CACHE_DIR", "/dev/null", 1);
      // A slow handler gives the threads time to use what NVRTC's own have destroyed.
      std::atexit([] { std::this_thread::sleep_for(std::chrono::milliseconds(300)); });
      for (const int thread : {0, 1}) std::thread(compile_for_ever, thread).detach();
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      std::exit(0);
    };
    EXPECT_EXIT(compile_and_exit(), testing::ExitedWithCode(0), "");
  }
}

TEST(BackgroundCompiling, ChangesNoResultWhenItEnds) {
  PIXLANE_NEED_GPU();
  PIXLANE_NEED_NVRTC();
  const Pipeline pipeline = "gray | box([5, 9]) | erode([9, 3]) | gamma(3)";
  const Image input = apps::noise({2000, 1000, rgb8}, 1);
  const Image expected = Engine({.backend = Backend::cpu}).run(pipeline, input);
  const Engine engine({.backend = Backend::cuda});
  EXPECT_TRUE(same(expected, engine.run(pipeline, input)));
  EXPECT_EQ(engine.prepare(pipeline, input.spec()).output_spec(), expected.spec());  // This waits for the kernel.
  EXPECT_TRUE(same(expected, engine.run(pipeline, input)));
}

}  // namespace
}  // namespace pixlane::test
