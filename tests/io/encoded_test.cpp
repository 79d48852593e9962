// Files and their bytes as the inputs of a run: results, notices and errors are those of reading them first.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <deque>
#include <fstream>
#include <future>

#include "tests/helpers/files.hpp"
#include "tests/helpers/graphs.hpp"
#include "tests/helpers/jpegs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Scans = JpegRecipe::Scans;

std::string_view text_in(const FileBytes& file) { return {reinterpret_cast<const char*>(file.data()), file.size()}; }

std::vector<EncodedImage> encoded(const std::vector<FileBytes>& files) { return {files.begin(), files.end()}; }

// JPEGs of every kind, and every seventh of another format. No side is under 40.
std::vector<FileBytes> mixed_files(Random& random, int count) {
  std::vector<FileBytes> files;
  for (int i = 0; i < count; ++i) {
    JpegRecipe recipe = JpegRecipe::draw(random, 120);
    recipe.width += 40;
    recipe.height += 40;
    if (i % 5 == 4) recipe.scans = i % 2 == 0 ? Scans::progressive : Scans::arithmetic;
    if (i % 11 == 10) recipe.colors = JpegRecipe::Colors::cmyk, recipe.sampling = {1, 1, 1, 1};
    files.push_back(i % 7 != 6 ? recipe.encode() : encode(read(recipe.encode()), i % 2 == 0 ? "png" : "tif"));
  }
  return files;
}

TEST(Bytes, AreThoseOfTheFile) {
  const Scratch folder;
  const Image image = apps::terrain({90, 70, rgb8}, 1);
  for (const std::string format : {"jpg", "png", "tif", "webp", "bmp", "ppm", "npy"}) {
    write(folder / ("a." + format), image, {.quality = 70});
    const FileBytes bytes = encode(image, format, {.quality = 70});
    EXPECT_EQ(text_in(bytes), content_of(folder / ("a." + format))) << format;
    EXPECT_TRUE(same(read(folder / ("a." + format)), read(bytes))) << format;
    EXPECT_TRUE(has_image_signature(bytes));
  }
  const FileBytes pages = encode_pages(std::vector<ImageView>{image, image}, ".TIF");
  EXPECT_EQ(read_pages(pages).size(), 2);
  EXPECT_TRUE(same(image, read_page(pages, 1)));
  EXPECT_THAT(message_of<FileError>([&] { return read(pages); }), HasSubstr("'<bytes>': it has 2 pages"));
  EXPECT_THAT(message_of<FileError>([&] { return encode(image, "jxl"); }), HasSubstr("'jxl' names no format"));
  EXPECT_THAT(message_of<FileError>([&] { return read(FileBytes()); }), HasSubstr("empty"));
}

TEST(Bytes, OfAnyPartOfAJpegAtAnyShrinkAreLibjpegs) {
  Random random(1);
  for (int i = 0; i < (small_cases_only() ? 300 : 4000); ++i) {
    JpegRecipe recipe = JpegRecipe::draw(random, 200);
    if (i % 4 == 0) recipe.scans = i % 8 == 0 ? Scans::progressive : Scans::arithmetic;
    const FileBytes file = recipe.encode();
    const int shrink = i % 3 == 0 ? 1 << random.between(1, 3) : 1;
    const Image whole = libjpeg_pixels(file, recipe.orientation, shrink);
    ASSERT_TRUE(same(whole, read(file, {.shrink = shrink}))) << recipe.text() << ", shrink " << shrink;
    const Rect part = random_part(random, whole.spec());
    const Image pixels({part.width, part.height, whole.format()});
    EncodedImage(file).decode(part, shrink, pixels);
    ASSERT_TRUE(same(whole.view().region(part), pixels))
        << recipe.text() << ", shrink " << shrink << ", from " << part.x << ", " << part.y;
  }
}

// At some of these, libjpeg-turbo 2.1 skips rows wrongly, or for ever.
TEST(Bytes, OfAPartAreThoseOfTheWholeAtEverySampling) {
  Random random(7);
  for (int kind = 0; kind < 256; ++kind) {
    const std::array sampling{1 + kind % 4, 1 + kind / 4 % 4, 1 + kind / 16 % 4, 1 + kind / 64};
    const auto divides = [](int a, int b) { return std::max(a, b) % std::min(a, b) == 0; };
    const int blocks = sampling[0] * sampling[1] + 2 * sampling[2] * sampling[3];
    if (blocks > 10 || !divides(sampling[0], sampling[2]) || !divides(sampling[1], sampling[3])) continue;
    for (int i = 0; i < (small_cases_only() ? 8 : 64); ++i) {
      JpegRecipe recipe{random.between(1, 90), random.between(1, 200), JpegRecipe::Content::noise, {}, sampling, 50};
      recipe.scans = static_cast<Scans>(random.between(0, 3));
      if (blocks <= 6 && i % 5 == 0) recipe.colors = JpegRecipe::Colors::cmyk;
      const FileBytes file = recipe.encode();
      const int shrink = 1 << i % 4;
      const Image whole = read(file, {.shrink = shrink});
      const Rect part = random_part(random, whole.spec());
      const Image pixels({part.width, part.height, whole.format()});
      EncodedImage(file).decode(part, shrink, pixels);
      ASSERT_TRUE(same(whole.view().region(part), pixels)) << recipe.text() << ", shrink " << shrink;
    }
  }
}

TEST(Bytes, OfOtherFormatsShrinkByAveraging) {
  const std::vector<std::uint8_t> samples{0, 20, 100, 100, 40, 60, 100, 200};
  const FileBytes file = encode({samples.data(), {4, 2, gray8}}, "png", {.metadata = {.x_dpi = 300, .y_dpi = 300}});
  EXPECT_THAT(read(file, {.shrink = 2}).bytes(), testing::ElementsAre(std::byte{30}, std::byte{125}));
  const PageInfo info = ImageReader(file, "", {.shrink = 8}).info();
  EXPECT_EQ(info.spec, (ImageSpec{1, 1, gray8}));
  EXPECT_EQ(info.metadata.x_dpi, 37.5);
  EXPECT_THAT(message_of<FileError>([&] { return read(file, {.shrink = 3}); }), HasSubstr("give 1, 2, 4 or 8"));
}

TEST(EncodedImages, ReadAPipeOnceAndNoticeAFileThatChanges) {
  const Scratch folder;
  const FileBytes file = JpegRecipe{}.encode();
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  auto writer = std::async(std::launch::async, [&] { std::ofstream(folder / "pipe") << text_in(file); });
  const EncodedImage piped(folder / "pipe");
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(same(read(file), Engine().run("input", piped)[0]));
  writer.get();

  const EncodedImage changing(folder.put("a.jpg", text_in(file)));
  EXPECT_EQ(Engine().info(changing)[0].coded_bytes, file.size());
  folder.put("a.jpg", text_in(JpegRecipe{.width = 99}.encode()));
  EXPECT_THAT(message_of<FileError>([&] { return Engine().run("invert", changing); }), HasSubstr("it has changed"));
}

class EncodedRuns : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::cuda || GetParam() == Backend::hybrid) {
      PIXLANE_NEED_GPU();
    }
    engine_.emplace(EngineOptions{.backend = GetParam(), .threads = 3, .compile = Compile::cached});
  }

  std::optional<Engine> engine_;
};
INSTANTIATE_TEST_SUITE_P(On, EncodedRuns,
                         testing::Values(Backend::reference, Backend::cpu, Backend::cuda, Backend::hybrid),
                         testing::PrintToStringParamName());

TEST_P(EncodedRuns, GiveWhatReadingFirstGives) {
  Random random(2);
  const std::vector<FileBytes> files = mixed_files(random, 33);
  for (const char* text :
       {"input", "crop(9, 17, 21, 20)", "invert | crop(30, 1, 5, 33) | resize(16, 16) | layout(planar)",
        "gaussian(2) | median(3) | crop(20, 22, 9, 8)", "resize(shorter=30) | center_crop(11)",
        "box(5, border=wrap) | crop(0, 0, 7, 7)", "rotate(20) | crop(3, 30, 10, 6)",
        "gray | equalize | crop(5, 5, 5, 5)", "a = crop(0, 0, 8, 8); crop(31, 30, 8, 8) | absdiff(a)",
        "crop(8, 8, 20, 20) | formula(v[3, -2] + x)", "crop(-4, 30, 20, 20, border=reflect101)",
        "crop(1, 2, 30, 20) | histogram"}) {
    // Many take another way than a few, and one alone a third.
    for (const std::size_t count : {files.size(), std::size_t{3}, std::size_t{1}}) {
      const std::vector<EncodedImage> sources = encoded(files);
      const std::vector<Image> results = engine_->run(text, std::span(sources).first(count));
      ASSERT_EQ(results.size(), count);
      for (std::size_t i = 0; i < count; ++i)
        ASSERT_TRUE(same(reference_engine().run(text, read(files[i])), results[i])) << text << ", image " << i;
    }
  }
  EXPECT_TRUE(engine_->run("invert", std::vector<EncodedImage>()).empty());
}

// A source of any format, which gives no pixel that it is not asked for.
class Pixels final : public ImageSource {
 public:
  explicit Pixels(const Image& image) : image_(image) {}

  [[nodiscard]] SourceInfo info() const override { return {image_.spec()}; }
  void decode(const Rect& part, int /*shrink*/, const ImageView& to) const override { copy(image_.region(part), to); }
  [[nodiscard]] std::span<const std::byte> content(std::vector<std::byte>& /*room*/) const override { return {}; }

 private:
  ImageView image_;
};

TEST_P(EncodedRuns, DecodeAllThatARandomGraphReads) {
  for (int seed = 0; seed < (small_cases_only() ? 12 : 150); ++seed) {
    Random random(seed);
    const Graph graph = draw_graph(random);
    const ImageSpec whole = graph.pipeline.output_spec(graph.input, graph.with);
    if (whole.format.is_table() || whole.format.is_camera() || whole.format.type == SampleType::f16) continue;
    const Rect part = random_part(random, whole);
    const Image input = random.image(graph.input);
    std::deque<Image> others;
    RunOptions options;
    for (const NamedSpec& further : graph.with)
      options.with.push_back({further.name, others.emplace_back(random.image(further.spec))});
    const Image expected = reference_engine().run(graph.pipeline | crop(part), input, options);
    EXPECT_TRUE(same(expected, engine_->run(graph.pipeline | crop(part), Pixels(input), options)[0])) << seed;
    options.each = {{"left", {0, part.x}}};
    const Pipeline moving = graph.pipeline | crop(variable("left"), part.y, part.width, part.height);
    EXPECT_TRUE(same(expected, engine_->run(moving, std::vector(2, Pixels(input)), options)[1])) << seed;
  }
}

TEST_P(EncodedRuns, TakeVariablesFurtherInputsAndSeveralResults) {
  Random random(3);
  const Scratch folder;
  const std::vector<FileBytes> files = mixed_files(random, 20);
  std::vector<EncodedImage> sources;
  std::vector<int> lefts;
  for (const FileBytes& file : files) {
    sources.emplace_back(folder.put(std::to_string(sources.size()), text_in(file)));
    lefts.push_back(random.between(0, 20));
  }
  const Pipeline pipeline = "a = color(rgb) | crop($x, 9, 20, 30); b = a | subtract(dark); output(a, b)";
  const Image dark = apps::noise({20, 30, rgb8}, 1);
  const Location location{GetParam() == Backend::cuda ? Memory::device : Memory::pageable};
  const Image a({20, 30 * 20, rgb8}, location);
  const Image b({20, 30 * 20, rgb8});
  const auto stack = [](const Image& all) { return Images::stack(all.view().region({0, 0, 20, 30}), 20); };
  Timings timings;
  engine_->run_into(pipeline, sources, {{"a", stack(a)}, {"b", stack(b)}},
                    {.with = {{"dark", dark}}, .timings = &timings, .each = {{"x", lefts}}});
  EXPECT_EQ(timings.backend, GetParam());
  EXPECT_GT(timings.decode_ms, 0);
  const Image first = a.to({});
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Results expected =
        reference_engine().results(pipeline, read(files[i]), {.with = {{"dark", dark}}, .values = {{"x", lefts[i]}}});
    EXPECT_TRUE(same(expected.at("a"), stack(first)[i])) << i;
    EXPECT_TRUE(same(expected.at("b"), stack(b)[i])) << i;
  }
}

// The crop lies above nearly all of the damage.
TEST_P(EncodedRuns, GiveTheNoticesAndErrorsOfReading) {
  Random random(4);
  int failures = 0;
  int noticed = 0;
  for (int i = 0; i < (small_cases_only() ? 120 : 600); ++i) {
    const FileBytes file = damaged(JpegRecipe::draw(random, 90).encode(), random);
    std::vector<std::string> notices;
    const ReadOptions options{.max_pixels = 1 << 20,
                              .notice = [&](const std::string& text) { notices.push_back(text); }};
    const Pipeline pipeline = "crop(0, 0, 1, 1)";
    Image expected;
    Image actual;
    const std::string error =
        message_of<FileError>([&] { expected = reference_engine().run(pipeline, read(file, options)); });
    const std::vector<std::string> of_reading = std::exchange(notices, {});
    EXPECT_EQ(
        message_of<FileError>([&] { actual = std::move(engine_->run(pipeline, EncodedImage(file, options))[0]); }),
        error)
        << i;
    EXPECT_EQ(notices, of_reading) << i;
    EXPECT_TRUE(expected.empty() || same(expected, actual)) << i;
    failures += expected.empty() ? 1 : 0;
    noticed += notices.empty() ? 0 : 1;
  }
  EXPECT_GT(failures, 20);
  EXPECT_GT(noticed, 0);
}

TEST_P(EncodedRuns, NameTheFirstBadFile) {
  Random random(5);
  std::vector<FileBytes> files = mixed_files(random, 30);
  for (const int index : {3, 24}) files[index].resize(files[index].size() - 30);
  const auto message = [&] { return message_of<Error>([&] { return engine_->run("invert", encoded(files)); }); };
  EXPECT_EQ(message(), "image 3: cannot read '<bytes>': the file is truncated");
  // Headers come first.
  files[29].assign(9, std::byte{1});
  EXPECT_THAT(message(), StartsWith("image 29: cannot read '<bytes>': unsupported format"));
}

TEST_P(EncodedRuns, ShrinkOnLoadLeavesAFirstResizeAFactorOfTwo) {
  const FileBytes jpeg = JpegRecipe{.width = 333, .height = 499, .orientation = 6}.encode();
  const FileBytes png = encode(read(jpeg), "png");
  struct Case {
    const char* text;
    int shrink;
    const char* afterwards;
  };
  for (const auto& [text, shrink, afterwards] :
       std::initializer_list<Case>{{"resize(width=126)", 1, "resize(126, 84)"},
                                   {"resize(width=124)", 2, "resize(124, 83)"},
                                   {"resize(scale=0.1) | invert", 4, "resize(50, 33) | invert"},
                                   {"resize(shorter=7, filter=cubic)", 8, "resize(10, 7, filter=cubic)"},
                                   {"resize(9, 100)", 1, "resize(9, 100)"},
                                   {"resize(shorter=40) | center_crop(30)", 4, "resize(59, 40) | center_crop(30)"},
                                   {"letterbox(60, 60)", 4, "resize(60, 40) | crop(0, -10, 60, 60, fill=0)"},
                                   {"invert | resize(9, 9)", 1, "invert | resize(9, 9)"},
                                   {"resize(9, 9) | resize(like=input)", 1, "resize(9, 9) | resize(like=input)"}}) {
    const std::vector<Image> results = engine_->run(text, encoded({jpeg, png}), {.shrink_on_load = true});
    EXPECT_TRUE(same(reference_engine().run(afterwards, libjpeg_pixels(jpeg, 6, shrink)), results[0])) << text;
    EXPECT_TRUE(same(reference_engine().run(text, read(png)), results[1])) << text;
    EXPECT_TRUE(same(results[1], engine_->run(text, EncodedImage(jpeg))[0])) << text;
  }
  const std::vector<Image> each =
      engine_->run("resize($w, 9)", encoded({jpeg, jpeg}), {.each = {{"w", {100, 20}}}, .shrink_on_load = true});
  EXPECT_TRUE(same(reference_engine().run("resize(100, 9)", libjpeg_pixels(jpeg, 6, 2)), each[0]));
  EXPECT_TRUE(same(reference_engine().run("resize(20, 9)", libjpeg_pixels(jpeg, 6, 8)), each[1]));
}

TEST_P(EncodedRuns, ServeManyThreadsAtOnce) {
  Random random(6);
  const std::vector<FileBytes> files = mixed_files(random, 9);
  const std::vector<EncodedImage> sources = encoded(files);
  std::vector<std::future<std::vector<Image>>> calls(8);
  for (auto& call : calls)
    call = std::async(std::launch::async, [&] { return engine_->run("invert", sources, {.callers = 8}); });
  for (auto& call : calls) {
    const std::vector<Image> results = call.get();
    for (std::size_t i = 0; i < files.size(); ++i)
      EXPECT_TRUE(same(reference_engine().run("invert", read(files[i])), results[i]));
  }
}

}  // namespace
}  // namespace pixlane::test
