// The GPU's JPEG decoder by itself, and its steps on the host: what they decode is libjpeg-turbo's, and they decline
// the rest.
#include <gmock/gmock.h>

#include <deque>

#include "engine/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/jpeg_steps.hpp"
#include "tests/helpers/jpegs.hpp"
#include "tests/helpers/public_images.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using Content = JpegRecipe::Content;

FileBytes bytes_in(const std::filesystem::path& path) {
  const std::string text = content_of(path);
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

// The place of the code of the first such marker.
FileBytes::iterator marker_in(FileBytes& file, int code) {
  return std::ranges::search(file, std::array{std::byte{0xFF}, static_cast<std::byte>(code)}).begin() + 1;
}

// `cpu` stands for the steps on the host.
class JpegDecoder : public OnEachBackend {
 protected:
  struct File {
    FileBytes bytes;
    std::string name;
    SourceInfo info;
    Rect part;
    int shrink = 1;

    void shrink_by(int factor) {
      shrink = factor;
      part = {0, 0, (info.spec.width + factor - 1) / factor, (info.spec.height + factor - 1) / factor};
    }
  };

  File& add(FileBytes bytes, std::string name = {}) {
    const SourceInfo info = EncodedImage(bytes).info();
    return files_.emplace_back(
        File{std::move(bytes), std::move(name), info, {0, 0, info.spec.width, info.spec.height}});
  }

  // All in one call. A file that is declined gives an empty image.
  std::vector<Image> decode() {
    std::vector<core::JpegJob> jobs;
    for (const File& file : files_) {
      // As in a run, libjpeg has the first word on the header.
      const bool suits = file.info.coding == Coding::sequential_jpeg;
      jobs.push_back(
          {suits ? std::span(file.bytes) : std::span<const std::byte>(), &file.info, file.part, file.shrink});
    }
    if (GetParam() == Backend::cuda && !streams_)
      streams_ = engine::gpu_driver().start({}, std::make_shared<core::Workers>(2))->open();
    streams_ ? streams_->decode(jobs, std::nullopt) : steps_.decode(jobs);
    std::vector<Image> images(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (!jobs[i].pixels.empty()) copy(jobs[i].pixels, images[i] = Image(jobs[i].pixels.spec()));
    }
    return images;
  }

  // Of sound files. It returns the names of those that were declined, and forgets all.
  std::vector<std::string> compare() {
    const std::vector<Image> images = decode();
    std::vector<std::string> declined;
    for (std::size_t i = 0; i < images.size(); ++i) {
      const File& file = files_[i];
      if (images[i].empty()) {
        declined.push_back(file.name);
        continue;
      }
      EXPECT_TRUE(
          same(libjpeg_pixels(file.bytes, file.info.orientation, file.shrink).view().region(file.part), images[i]))
          << file.name << ", shrink " << file.shrink << ", from " << file.part.x << ", " << file.part.y;
    }
    files_.clear();
    return declined;
  }

  std::deque<File> files_;

 private:
  JpegSteps steps_;
  std::unique_ptr<core::StreamSet> streams_;
};
INSTANTIATE_TEST_SUITE_P(On, JpegDecoder, testing::Values(Backend::cpu, Backend::cuda),
                         testing::PrintToStringParamName());

TEST_P(JpegDecoder, GivesLibjpegsPixelsForThousandsOfKinds) {
  Random random(1);
  const int batches = small_cases_only() ? 2 : 36;
  constexpr int files_a_batch = 200;
  std::vector<std::string> declined;
  for (int batch = 0; batch < batches; ++batch) {
    for (int i = 0; i < files_a_batch; ++i) {
      const JpegRecipe recipe = JpegRecipe::draw(random, i % 20 == 0 ? 500 : 70);
      File& file = add(recipe.encode(), recipe.text());
      ASSERT_EQ(file.info.orientation, recipe.orientation);
      if (i % 3 == 1) file.shrink_by(1 << random.between(1, 3));
      if (i % 2 == 1) file.part = random_part(random, {file.part.width, file.part.height, gray8});
    }
    std::ranges::move(compare(), std::back_inserter(declined));
  }
  // Noise at the finest steps has no block that ends early, which is what brings a walk into step.
  EXPECT_THAT(declined, testing::Each(testing::ContainsRegex("^[0-9]{3}x[0-9]{3}, content 1.*quality 100")));
  EXPECT_LT(declined.size(), 5);
}

TEST_P(JpegDecoder, TakesEverySmallSizeAtEverySampling) {
  const int longest = small_cases_only() ? 6 : 18;
  for (const std::array sampling : {std::array{1, 1, 1, 1}, {2, 1, 1, 1}, {2, 2, 1, 1}, {1, 2, 1, 1}}) {
    for (int i = 0; i < longest * longest; ++i) {
      const JpegRecipe recipe{1 + i % longest, 1 + i / longest, Content::noise, {}, sampling};
      for (const int shrink : {1, 2, 4}) add(recipe.encode(), recipe.text()).shrink_by(shrink);
    }
  }
  EXPECT_THAT(compare(), testing::IsEmpty());
}

// They take several packets, and each file many chunks.
TEST_P(JpegDecoder, TakesLargeFilesTogether) {
  const int side = small_cases_only() ? 300 : 1500;
  Random random(2);
  for (int i = 0; i < 10; ++i) {
    JpegRecipe recipe = JpegRecipe::draw(random, 99);
    recipe.width += side;
    recipe.height += side / 2;
    recipe.content = i % 2 == 0 ? Content::noise : Content::terrain;
    recipe.quality = 91 + i;
    add(recipe.encode(), recipe.text());
  }
  for (const JpegRecipe& strip : {JpegRecipe{65500, 3}, JpegRecipe{2, 65500}}) add(strip.encode(), strip.text());
  EXPECT_THAT(compare(), testing::IsEmpty());
}

TEST_P(JpegDecoder, TakesThePublicFilesThatAreSequential) {
  if (!std::filesystem::exists(apps::public_images())) GTEST_SKIP() << "there are no public test images";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(apps::public_images())) {
    if (entry.path().extension() == ".jpg") add(bytes_in(entry.path()), entry.path().filename());
  }
  EXPECT_GE(files_.size(), 18);
  EXPECT_THAT(compare(), testing::UnorderedElementsAre("flower.png.im_q85_420_progr.jpg", "flower_small.cmyk.jpg",
                                                       "progressive_test.jpg"));
}

TEST_P(JpegDecoder, DeclinesWhatIsLibjpegsAlone) {
  add(JpegRecipe{.scans = JpegRecipe::Scans::progressive}.encode(), "progressive");
  add(JpegRecipe{.scans = JpegRecipe::Scans::arithmetic}.encode(), "arithmetic");
  add(JpegRecipe{.colors = JpegRecipe::Colors::cmyk}.encode(), "inks");
  add(JpegRecipe{.sampling = {1, 1, 2, 2}}.encode(), "finer chroma");
  // The decoder's own reading of the markers must refuse them too.
  for (File& file : files_) file.info.coding = Coding::sequential_jpeg;

  const FileBytes sound = JpegRecipe{.content = Content::noise, .quality = 100, .restart_mcus = 2}.encode();
  const auto changed = [&](const char* name) -> FileBytes& { return add(sound, name).bytes; };
  std::fill_n(marker_in(changed("overflowing"), 0xDB) + 4, 64, std::byte{255});
  *marker_in(changed("restarts out of order"), 0xD1) = std::byte{0xD2};
  FileBytes& spare = changed("a spare byte");
  spare.insert(marker_in(spare, 0xD1) - 1, std::byte{7});
  FileBytes& twice = changed("another follows");
  twice.insert(twice.end(), sound.begin(), sound.end());
  changed("without its end").resize(sound.size() - 2);
  ++add(sound, "not as its header was").info.spec.width;

  FileBytes& filled = changed("fill before a marker, and a trailer");
  filled.insert(marker_in(filled, 0xD1), 3, std::byte{0xFF});
  filled.insert(filled.end(), 99, std::byte{0xFF});
  EXPECT_THAT(compare(), testing::ElementsAre("progressive", "arithmetic", "inks", "finer chroma", "overflowing",
                                              "restarts out of order", "a spare byte", "another follows",
                                              "without its end", "not as its header was"));
}

// Each has more code than the sweeps could follow from its start. The first block's colour decides the pattern's phase.
TEST_P(JpegDecoder, FindsItsPlaceInLongFlatStretches) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    JpegRecipe recipe{4000, small_cases_only() ? 100 : 1500, Content::flat};
    recipe.sampling = {seed % 4 == 0 ? 1 : 2, seed % 2 == 0 ? 1 : 2, 1, 1};
    recipe.seed = seed;
    add(recipe.encode(), recipe.text()).part = {3900, recipe.height - 50, 100, 50};
  }
  EXPECT_THAT(compare(), testing::IsEmpty());
}

// With optimised tables, each of a flat image's symbols is one bit, so no walk ever learns that it is out of step.
TEST_P(JpegDecoder, GivesUpOnCodeThatNeverFallsIntoStep) {
  if (small_cases_only()) GTEST_SKIP() << "it needs a large image";
  add(JpegRecipe{.width = 9000, .height = 9000, .content = Content::flat, .is_optimised = true}.encode(), "large");
  add(JpegRecipe{.width = 2000, .height = 2000, .content = Content::flat, .is_optimised = true}.encode(), "smaller");
  EXPECT_THAT(compare(), testing::ElementsAre("large"));
}

TEST_P(JpegDecoder, TakesADamagedFileOnlyIfLibjpegSeesNoDamageEither) {
  Random random(3);
  while (std::ssize(files_) < (small_cases_only() ? 500 : 4000)) {
    const JpegRecipe recipe = JpegRecipe::draw(random, files_.size() % 50 == 0 ? 400 : 60);
    try {
      if (add(damaged(recipe.encode(), random), recipe.text()).info.spec.bytes() > 1 << 20) files_.pop_back();
    } catch (const FileError&) {
      continue;
    }
  }
  for (File& file : files_) file.shrink_by(random.pick<int>({1, 1, 2, 4, 8}));
  const std::vector<Image> images = decode();
  for (std::size_t i = 0; i < images.size(); ++i) {
    const auto notice = [&](const std::string& message) { ADD_FAILURE() << files_[i].name << ": " << message; };
    if (!images[i].empty()) {
      EXPECT_TRUE(same(read(files_[i].bytes, {.notice = notice, .shrink = files_[i].shrink}), images[i]))
          << files_[i].name;
    }
  }
  const std::ptrdiff_t declined = std::ranges::count_if(images, &Image::empty);
  EXPECT_GT(declined, std::ssize(images) / 5);
  EXPECT_LT(declined, std::ssize(images) * 4 / 5);
}

}  // namespace
}  // namespace pixlane::test
