// An output's name means what it means to `open`, and writing it loses nothing else.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* access_acl = "system.posix_acl_access";

class Outputs : public testing::Test {
 protected:
  Outputs() { folder_.put("in.pgm", picture_); }

  void write_to(const char* name) const { write(folder_ / name, flat({1, 1, gray8}, 'x')); }
  [[nodiscard]] std::string content(const char* name) const { return content_of(folder_ / name); }

  [[nodiscard]] std::string attribute(const char* file, const char* name) const {
    std::string value(256, '\0');
    value.resize(std::max<ssize_t>(getxattr((folder_ / file).c_str(), name, value.data(), value.size()), 0));
    return value;
  }
  bool set_attribute(const char* file, const char* name, const std::string& value) const {
    return setxattr((folder_ / file).c_str(), name, value.data(), value.size(), 0) == 0;
  }

  // The owner and user 4321 may read and write, and the owning group nothing.
  const std::string acl_ = "\2\0\0\0\1\0\6\0\xFF\xFF\xFF\xFF\2\0\6\0\xE1\x10\0\0\4\0\0\0\xFF\xFF\xFF\xFF"s +
                           "\x10\0\6\0\xFF\xFF\xFF\xFF\x20\0\0\0\xFF\xFF\xFF\xFF"s;
  const std::string picture_ = "P5\n1 1\n255\nx";
  Scratch folder_;
};

TEST_F(Outputs, ThatNameADescriptorAreWrittenThroughIt) {
  fs::create_symlink("/dev/stdout", folder_ / "link");
  for (const char* name : {"/dev/stdout", "/dev/fd/3", "/proc/self/fd/3", "link"}) {
    folder_.put("log", "precious");
    const std::string command = fmt::format("pixlane run input in.pgm --to pgm --skip-existing -o {} 3>&1", name);
    EXPECT_EQ(folder_.run(fmt::format("{{ {0}; printf middle; {0}; }} >>log", command)).err, "");
    EXPECT_EQ(content("log"), "precious" + picture_ + "middle" + picture_) << name;
    EXPECT_EQ(folder_.run(fmt::format("{{ printf first; {}; printf last; }} >log", command)).err, "");
    EXPECT_EQ(content("log"), "first" + picture_ + "last") << name;
  }
  EXPECT_THAT(folder_.run("pixlane run input in.pgm --to pgm -o /dev/fd/3 3<log").err,
              HasSubstr("Bad file descriptor"));
  EXPECT_THAT(content("log"), HasSubstr("first"));
  ASSERT_EQ(folder_.run("pixlane run input in.pgm --to tif -o /dev/stdout >out.tif").err, "");
  EXPECT_TRUE(same(read(folder_ / "in.pgm"), read(folder_ / "out.tif")));
}

TEST_F(Outputs, FollowLinksToFilesThatAreNotThereYet) {
  fs::create_directory(folder_ / "deep");
  fs::create_symlink("deep/second.pgm", folder_ / "first.pgm");
  fs::create_symlink("../real.pgm", folder_ / "deep/second.pgm");
  write_to("first.pgm");
  EXPECT_TRUE(fs::is_symlink(folder_ / "first.pgm") && fs::is_symlink(folder_ / "deep/second.pgm"));
  EXPECT_EQ(content("real.pgm"), picture_);
  fs::create_symlink("loop.pgm", folder_ / "loop.pgm");
  EXPECT_THAT(message_of<FileError>([&] { write_to("loop.pgm"); }), HasSubstr("symbolic links"));
}

TEST_F(Outputs, ReachEveryHardLinkAndStayAsTheyWereOnFailure) {
  const std::string old(100, 'o');
  fs::create_hard_link(folder_.put("a.pbm", old), folder_ / "b.pgm");
  EXPECT_THROW(write_to("a.pbm"), FileError);
  EXPECT_EQ(content("b.pgm"), old);
  write_to("b.pgm");
  EXPECT_EQ(content("a.pbm"), picture_);
  EXPECT_THAT(folder_.names(), ElementsAre("a.pbm", "b.pgm", "in.pgm"));
}

TEST_F(Outputs, ThatAreOneFileUnderTwoNamesAreRefused) {
  for (const char* linking : {"touch out/in.pgm && ln out/in.pgm out/also.pgm", "ln -s in.pgm out/also.pgm"}) {
    const Scratch::Outcome outcome = folder_.run(fmt::format(
        "rm -rf out && mkdir out && cp in.pgm also.pgm && {} && pixlane run input in.pgm also.pgm -o out/", linking));
    EXPECT_THAT(outcome.err, HasSubstr("would both be written")) << linking;
  }
}

TEST_F(Outputs, KeepTheirAclAndAttributesAndGainNoneFromTheFolder) {
  folder_.put("shared.pgm", "old");
  folder_.put("private.pgm", "old");
  if (!set_attribute("shared.pgm", access_acl, acl_) || !set_attribute("shared.pgm", "user.origin", "scanner"))
    GTEST_SKIP() << "the temporary folder has no ACLs or extended attributes";
  ASSERT_TRUE(set_attribute(".", "system.posix_acl_default", acl_));
  write_to("shared.pgm");
  write_to("private.pgm");
  EXPECT_EQ(attribute("shared.pgm", access_acl), acl_);
  EXPECT_EQ(attribute("shared.pgm", "user.origin"), "scanner");
  EXPECT_EQ(attribute("private.pgm", access_acl), "");
}

TEST_F(Outputs, KeepTheirOwnerAndGroupWhoeverWritesThem) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make another user's file";
  const fs::path path = folder_.put("theirs.pgm", "old");
  ASSERT_EQ(chown(path.c_str(), 4321, 4322), 0);
  fs::permissions(path, fs::perms::all);
  for (const auto& [user, folder] : {std::pair{0, 0777}, {4000, 0777}, {4000, 0755}}) {
    folder_.put("theirs.pgm", "old");
    fs::permissions(folder_.path(), static_cast<fs::perms>(folder));
    ASSERT_EQ(seteuid(user), 0);
    EXPECT_NO_THROW(write_to("theirs.pgm"));
    ASSERT_EQ(seteuid(0), 0);
    struct stat status{};
    ASSERT_EQ(stat(path.c_str(), &status), 0);
    EXPECT_EQ(std::pair(status.st_uid, status.st_gid), std::pair(4321U, 4322U));
    EXPECT_EQ(content("theirs.pgm"), picture_);
  }
}

TEST_F(Outputs, GetNoMessagesWhenTheCommandsStreamsAreClosed) {
  EXPECT_EQ(folder_.run("pixlane run input in.pgm -o out.pgm --timings <&- >&- 2>&-").status, 0);
  EXPECT_EQ(content("out.pgm"), picture_);
  EXPECT_EQ(folder_.run("pixlane run input in.pgm -o - >&-").status, 1);
  EXPECT_EQ(folder_.run("pixlane run input in.pgm --to pgm -o /dev/stdout >&-").status, 1);
  EXPECT_EQ(folder_.run("pixlane run input - -o out.pgm <&-").status, 1);
}

// Replacing a file takes a temporary name for a moment, so among many tiny files a signal often comes just then.
TEST_F(Outputs, LeaveNoTemporaryFileWhenASignalEndsTheRun) {
  fs::create_directory(folder_ / "in");
  for (int i = 0; i < 600; ++i) folder_.put(fmt::format("in/{}.pgm", i), picture_);
  const std::string command = "pixlane run invert in -o out/ --threads 2";
  ASSERT_EQ(folder_.run(command).status, 0);
  int ended = 0;
  for (int i = 0; i < 60; ++i) {
    const auto& [name, status] = i % 2 == 0 ? std::pair{"INT", 130} : std::pair{"TERM", 143};
    const std::string timeout = fmt::format("timeout --preserve-status -s {} 0.{:03} ", name, 30 + i);
    ended += folder_.run(timeout + command).status == status ? 1 : 0;
    ASSERT_EQ(folder_.run("ls -A out | grep tmp").out, "");
  }
  EXPECT_GT(ended, 0);
}

TEST_F(Outputs, ThatFailEndAVideoWhoseInputIsSilent) {
  const Scratch::Outcome outcome = folder_.run(
      "mkfifo pipe && exec 3<>pipe && printf abcdefg >&3 && "
      "timeout 20 pixlane run invert - --size 2x2 --format gray8 -o - <pipe >/dev/full");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST_F(Outputs, NeverTakeTheNumberOfAClosedStandardStream) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto write_beside_messages = [&] {
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO}) ::close(descriptor);
    ImageWriter writer(folder_ / "out.pgm");
    writer.add(flat({1, 1, gray8}, 'x'));
    const bool lost = ::write(STDIN_FILENO, "?", 1) < 0 && ::write(STDOUT_FILENO, "?", 1) < 0;
    writer.commit();
    const bool whole = content("out.pgm") == picture_;
    fs::remove_all(folder_.path());
    std::_Exit(lost && whole ? 0 : 1);
  };
  EXPECT_EXIT(write_beside_messages(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace pixlane::test
