// What a name that is not quite ours leads to.
#include <gmock/gmock.h>

#include "api/language/synonyms.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

std::string refusal(const std::string& text) {
  return message_of<PipelineError>([&] { return Pipeline(text).output_spec({8, 8, rgb8}); });
}

TEST(Suggestions, GoByMeaningAsWellAsBySpelling) {
  for (const auto& [name, meant] : {std::pair{"blur", "'gaussian' or 'box'"},
                                    {"sharpen", "'unsharp'"},
                                    {"grayscale", "'gray'"},
                                    {"GaussianBlur", "'gaussian'"},
                                    {"cvtColor", "'color' or 'gray'"},
                                    {"copy_make_border", "'pad'"},
                                    {"filter2D", "'correlate' or 'convolve'"},
                                    {"warpAffine", "'warp_affine'"},
                                    {"gausian", "'gaussian'"},
                                    {"treshold", "'threshold'"},
                                    {"flpi", "'flip'"}}) {
    for (const std::string& text : {std::string(name), std::string(name) + "(3)", "invert | " + std::string(name)})
      EXPECT_THAT(refusal(text), HasSubstr("did you mean " + std::string(meant) + "?")) << text;
  }
}

TEST(Suggestions, AreLeftOutWhenNothingIsNear) {
  for (const char* name : {"sepia", "fft", "emboss", "skeleton", "cat", "noise"})
    EXPECT_THAT(refusal(name), testing::AllOf(HasSubstr("lists the stages"), testing::Not(HasSubstr("did you mean"))));
}

TEST(Suggestions, NameOnlyStagesThatExist) {
  for (const core::Synonyms& each : core::all_synonyms()) {
    EXPECT_NO_THROW(find_stage(each.stage));
    EXPECT_NO_THROW(find_stage(each.other_stage.empty() ? each.stage : each.other_stage));
  }
}

TEST(FormatNames, MayBeFfmpegsWhereTheBytesAreTheSame) {
  for (const auto& [theirs, ours] : {std::pair{"gray", "gray8"},
                                     {"rgb24", "rgb8"},
                                     {"bgra", "bgra8"},
                                     {"gray16le", "gray16"},
                                     {"rgb48le", "rgb16"},
                                     {"rgba64le", "rgba16"},
                                     {"grayf32le", "gray32f"},
                                     {"yuv420p", "i420"},
                                     {"yuv420p-bt709", "i420-bt709"},
                                     {"yuvj420p", "i420-full"},
                                     {"yuyv422", "yuyv"},
                                     {"yuvj444p", "ycbcr8p"},
                                     {"rgb8", "rgb8"}})
    EXPECT_EQ(Format::parse(theirs).name(), ours);
  for (const char* lacking : {"rgb48be", "gbrp", "yuv440p", "yuv420p10be", "argb", "uyvy422"})
    EXPECT_THROW(Format::parse(lacking), ImageError) << lacking;
}

}  // namespace
}  // namespace pixlane::test
