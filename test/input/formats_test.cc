// What platoon adds to the libraries that read encodings, times and URLs.

#include "codec/document.h"
#include "codec/timestamp.h"
#include "kubeclient/url.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

std::string utf16_bytes(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto low = static_cast<char>(unit);
    const auto high = static_cast<char>(unit >> 8);
    bytes += little_endian ? std::string{low, high} : std::string{high, low};
  }
  return bytes;
}

// The value of the key `a`, or the error.
std::string value_in_file(const std::string& bytes) {
  const TempDir folder;
  const auto documents = read_documents(folder.write("in.yaml", bytes));
  return documents ? std::string(documents->at(0).text_of("a")) : documents.error().message;
}

TEST(Utf16, IsReadInBothByteOrdersWithOrWithoutAMark) {
  for (const bool little_endian : {true, false}) {
    EXPECT_EQ(value_in_file(utf16_bytes(u"\uFEFFa: é训🚀", little_endian)), "é训🚀");
    EXPECT_EQ(value_in_file(utf16_bytes(u"a: é训🚀", little_endian)), "é训🚀");
  }
}

TEST(Utf16, ACharacterMayStraddleTwoPiecesOfAFile) {
  const size_t filler = (1 << 19) - 4;  // The first piece ends between the two surrogates.
  const std::string value =
      value_in_file(utf16_bytes(u"a: " + std::u16string(filler, u'x') + u"🚀y", true));
  EXPECT_EQ(value.substr(std::min(filler, value.size())), "🚀y");
}

TEST(Utf16, AnErrorNamesTheFileAndTheCause) {
  const std::string start = utf16_bytes(u"\uFEFFa: 1\nb: ", true);
  const std::string high = "\x3D\xD8";
  EXPECT_THAT(value_in_file(start + high + utf16_bytes(u"x\n", true)),
              AllOf(HasSubstr("in.yaml:"), EndsWith("the UTF-16 text is damaged")));
  EXPECT_THAT(value_in_file(start + high), EndsWith("the UTF-16 text is truncated"));
  EXPECT_THAT(value_in_file(start + 'x'), EndsWith("the UTF-16 text is truncated"));
}

TEST(InvalidYaml, AStrayCharacterIsNamed) {
  EXPECT_THAT(value_in_file("a:\n\tb: 1\n"),
              EndsWith("in.yaml:2:1: invalid YAML: found a tab; indent with spaces"));
  EXPECT_THAT(value_in_file("```yaml\na: 1\n```\n"),
              EndsWith("in.yaml:1:1: invalid YAML: a key or a value cannot start with \"`\""));
}

TEST(Text, ControlCharactersAndInvalidUtf8AreEscaped) {
  EXPECT_EQ(printable("é训🚀 a\n\t\x7f\u0085"), R"(é训🚀 a\n\x09\x7f\xc2\x85)");
  // An overlong form, a surrogate, and a character that is cut short.
  EXPECT_EQ(printable("\xc0\xaf \xed\xa0\x80 \xe8\xae"), R"(\xc0\xaf \xed\xa0\x80 \xe8\xae)");
}

TEST(Text, IsShortenedBetweenCharacters) {
  EXPECT_EQ(shortened("训训训训", 12), "训训训训");
  EXPECT_EQ(shortened("训训训训", 10), "训训 ...");
  EXPECT_EQ(shortened("训训训训", 9), "训 ...");
}

TEST(Timestamp, FollowsRfc3339) {
  const Time noon(std::chrono::seconds(1'740'830'400));
  for (const char* text : {"2025-03-01T12:00:00Z", "2025-03-01t12:00:00z",
                           "2025-03-01 12:00:00+00:00", "2025-03-01T06:30:00-05:30"}) {
    EXPECT_EQ(parse_timestamp(text), noon) << text;
  }
  EXPECT_EQ(parse_timestamp("2025-03-01T12:00:00.123456789Z"), noon + Duration(123'456));
  for (const char* text :
       {"", "2025-03-01", "2025-03-01T12:00:00", "25-03-01T12:00:00Z", "2025-02-30T12:00:00Z",
        "2025-03-01T24:00:00Z", "999999999-03-01T12:00:00Z", "infinite-future"}) {
    EXPECT_EQ(parse_timestamp(text), std::nullopt) << text;
  }
}

TEST(Url, IsTakenApart) {
  for (const auto& [text, whole] : std::map<std::string, std::string>{
           {"api.example", "https://api.example:443"},
           {"api.example:6443", "https://api.example:6443"},
           {"http://10.0.0.1/", "http://10.0.0.1:80"},
           {"https://[fd00::1]:6443/k8s/c%2D1/", "https://[fd00::1]:6443/k8s/c%2D1"}}) {
    EXPECT_EQ(kube::parse_url(text).value_or(kube::Url()).text(), whole);
  }
  const kube::Url proxy = kube::parse_url("http://m%65:p%40s:s+@proxy:3128").value_or(kube::Url());
  EXPECT_EQ(proxy.user, "me");
  EXPECT_EQ(proxy.password, "p@s:s+");
  for (const char* text : {"", "https://", "socks5://proxy", "https://a b", "https://host:65536",
                           "https://host:port", "https://::1", "https://host/?watch=1"}) {
    EXPECT_FALSE(kube::parse_url(text).has_value()) << text;
  }
}

TEST(Url, EscapingKeepsTextWithinOneSegment) {
  EXPECT_EQ(kube::url_escape("a-1._/b c+=&é"), "a-1._%2Fb%20c%2B%3D%26%C3%A9");
  EXPECT_EQ(kube::url_escape(""), "");
}

}  // namespace
}  // namespace platoon::test
