// `--set`, and several results, on the command line.
#include <gmock/gmock.h>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CommandsWithVariables : public testing::Test {
 protected:
  CommandsWithVariables() {
    write(folder_ / "a.png", image_);
    folder_.put(
        "p.px",
        "smooth = gray | gaussian($s)\nmask = smooth | otsu\ncounts = smooth | histogram\noutput(mask, counts)\n");
  }

  Scratch folder_;
  Image image_ = apps::noise({40, 30, rgb8}, 1);
};

TEST_F(CommandsWithVariables, TakeNumbersAndMatrices) {
  EXPECT_EQ(folder_
                .run("pixlane run 'linear($gain) | warp_affine($m)' a.png --set gain=1.2 --set 'm=[[1,0,3],[0,1,4]]' "
                     "-o b=c.png")
                .err,
            "");
  EXPECT_TRUE(same(reference_engine().run("linear(1.2) | warp_affine([[1, 0, 3], [0, 1, 4]])", image_),
                   read(folder_ / "b=c.png")));
}

TEST_F(CommandsWithVariables, RefuseWrongValuesAndWriteNothing) {
  for (const auto& [flags, message] : {std::pair{"", "--set s=VALUE"},
                                       {"--set s=1 --set t=2", "no such variable"},
                                       {"--set s=-1", "$s = -1"},
                                       {"--set s=1,5", "--set"},
                                       {"--set s", "NAME=VALUE"}}) {
    const Scratch::Outcome outcome = folder_.run(std::string("pixlane run @p.px a.png -o mask=m.png ") + flags);
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_THAT(folder_.names(), ElementsAre("a.png", "p.px"));
}

TEST_F(CommandsWithVariables, WriteTheResultsThatAreAskedFor) {
  EXPECT_EQ(folder_.run("pixlane run @p.px a.png --set s=2 -o mask=m.png -o 'counts={stem}.csv'").err, "");
  EXPECT_TRUE(same(reference_engine().run("gray | gaussian(2) | otsu", image_), read(folder_ / "m.png")));
  ASSERT_EQ(folder_.run("pixlane run 'gray | gaussian(2) | histogram' a.png -o alone.csv").status, 0);
  EXPECT_EQ(content_of(folder_ / "a.csv"), content_of(folder_ / "alone.csv"));
  // The other result would be refused, since its box is outside the image.
  EXPECT_EQ(folder_.run("pixlane run 'a = gray; b = crop(0, 0, 99, 99); output(a, b)' a.png -o a=g.png").err, "");
}

TEST_F(CommandsWithVariables, RefuseOutputsThatFitNoResult) {
  for (const auto& [flags, message] : {std::pair{"-o m.png", "mask"},
                                       {"-o maks=m.png", "no result 'maks'; use mask or counts"},
                                       {"-o mask=m.png -o mask=n.png", "twice"},
                                       {"-o mask=m.npy -o counts=m.npy", "m.npy"}}) {
    const Scratch::Outcome outcome = folder_.run(std::string("pixlane run @p.px a.png --set s=1 ") + flags);
    EXPECT_NE(outcome.status, 0) << flags;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_THAT(folder_.names(), ElementsAre("a.png", "p.px"));
}

TEST_F(CommandsWithVariables, ExplainVerifyAndTimeSeveralResults) {
  EXPECT_THAT(folder_.run("pixlane explain @p.px a.png --set s=2").out, HasSubstr("histogram"));
  for (const char* command : {"verify", "bench"}) {
    const Scratch::Outcome outcome = folder_.run(std::string("pixlane ") + command + " @p.px a.png --set s=2");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

}  // namespace
}  // namespace pixlane::test
