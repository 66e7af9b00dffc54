#include "cel/selector.h"

#include "support/matchers.h"

namespace platoon::cel {
namespace {

using test::HasSubstr;

Device a100() {
  return {.driver = "gpu.nvidia.com",
          .attributes = {{"gpu.nvidia.com/productName", "NVIDIA A100-SXM4-40GB"},
                         {"gpu.nvidia.com/index", int64_t{2}},
                         {"gpu.nvidia.com/healthy", true},
                         {"gpu.nvidia.com/driverVersion", Version{"570.86.15"}},
                         {"resource.kubernetes.io/pcieRoot", "pci0000:10"}},
          .capacity = {{"gpu.nvidia.com/memory", *parse_quantity("40Gi")}}};
}

// "true", "false" or the error.
std::string verdict(const std::string& expression, const Device& device = a100()) {
  const Result<Selector> selector = Selector::compile(expression);
  if (!selector) return "compile: " + selector.error().message;
  const Result<bool> result = selector->matches(device);
  if (!result) return result.error().message;
  return *result ? "true" : "false";
}

void expect_true(std::initializer_list<const char*> expressions) {
  for (const char* expression : expressions) EXPECT_EQ(verdict(expression), "true") << expression;
}

std::string repeat(const std::string& text, int count) {
  std::string repeated;
  for (int i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(Selector, TellsModelsAndIndexesApart) {
  const std::string even_a100 = R"(cel.bind(gpu, device.attributes['gpu.nvidia.com'],
      gpu.productName.lowerAscii().matches('a100') && gpu.index in [0, 2, 4, 6]))";
  Device device = a100();
  EXPECT_EQ(verdict(even_a100, device), "true");
  device.attributes["gpu.nvidia.com/index"] = int64_t{3};
  EXPECT_EQ(verdict(even_a100, device), "false");
  device = a100();
  device.attributes["gpu.nvidia.com/productName"] = "NVIDIA GB300";
  EXPECT_EQ(verdict(even_a100, device), "false");
}

TEST(Selector, WorksOnLists) {
  Device device = a100();
  device.attributes["x.io/numa"] = std::vector<Scalar>{int64_t{3}, int64_t{1}, int64_t{3}};
  device.attributes["x.io/cuda"] = std::vector<Scalar>{Version{"12.4.0"}};
  for (const std::string test :
       {"numa.includes(1)", "numa[0].includes(3)", "numa.exists(n, n < 2)", "numa.min() == 1",
        "numa.max() == 3", "numa.sum() == 7", "numa.sort() == [1, 3, 3]", "numa.sort().isSorted()",
        "numa.isSorted() == false", "numa.distinct().reverse() == [1, 3]",
        "numa.slice(1, 2) == [1]", "numa.includes(2) == false", "cuda.includes(semver('12.4.0'))"})
    EXPECT_EQ(verdict("device.attributes['x.io']." + test, device), "true") << test;
  for (const auto& [expression, error] : {std::pair("[].min() == 0", "the list is empty"),
                                          {"[1, 'a'].max() == 0", "no order"},
                                          {"[0.0 / 0.0, 1.0].sort() == []", "no order"},
                                          {"['a'].sum() == 0", "does not take"},
                                          {"[9223372036854775807, 1].sum() == 0", "overflow"},
                                          {"[1].slice(0, 2) == []", "not within"}})
    EXPECT_THAT(verdict(expression), HasSubstr(error));
}

TEST(Selector, ADriverTestOnEitherSideShieldsOtherDevices) {
  const std::string adapter = "device.attributes['dra.net'].pciDevice.contains('EFA')";
  const Device nic{.driver = "dra.net", .attributes = {{"dra.net/pciDevice", "Adapter (EFA)"}}};
  EXPECT_EQ(verdict("device.driver == 'dra.net' && " + adapter, nic), "true");
  EXPECT_EQ(verdict("device.driver == 'dra.net' && " + adapter), "false");
  EXPECT_EQ(verdict(adapter + " && device.driver == 'dra.net'"), "false");
  EXPECT_EQ(verdict(adapter + " || device.driver != 'dra.net'"), "true");
  EXPECT_EQ(verdict(adapter + " || false"), "1:30: no such key: \"pciDevice\"");
}

TEST(Selector, AMissingNameIsAnErrorUnlessGuarded) {
  EXPECT_EQ(verdict("true &&\n  device.attributes['gpu.nvidia.com'].profile == '1g.5gb'"),
            "2:39: no such key: \"profile\"");
  expect_true({
      "!has(device.attributes['gpu.nvidia.com'].profile)",
      "has(device.attributes['resource.kubernetes.io'].pcieRoot)",
      "!('profile' in device.attributes['gpu.nvidia.com'])",
      "device.attributes['gpu.nvidia.com'].?profile.orValue('whole') == 'whole'",
      "device.attributes['gpu.nvidia.com'].?healthy.orValue(false)",
      "device.attributes['other.example'] == {} && device.capacity['other.example'] == {}",
      "!('other.example' in device.attributes) && size(device.attributes) == 2",
      "cel.bind(unused, device.attributes['other.example'].name, true)",
  });
}

TEST(Selector, SeesWhetherADeviceIsShared) {
  EXPECT_EQ(verdict("device.allowMultipleAllocations"), "false");
  EXPECT_EQ(verdict("device.allowMultipleAllocations", {.allows_multiple_allocations = true}),
            "true");
}

TEST(Selector, ComparesQuantitiesByValue) {
  expect_true({
      "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('1Ti')) == -1",
      "device.capacity['gpu.nvidia.com'].memory == quantity('40960Mi')",
      "device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('40G'))",
      "!quantity('1k').isLessThan(quantity('1000')) && quantity('1k') != quantity('1Ki')",
      "quantity('1k').add(24).sub(quantity('1Ki')).sign() == 0 && sign(quantity('-1m')) == -1",
      "quantity('2Ki').asInteger() == 2048 && quantity('1500m').asApproximateFloat() == 1.5",
      "!quantity('1500m').isInteger() && !quantity('7Ei').add(quantity('7Ei')).isInteger()",
      "isQuantity('1e3') && !isQuantity('1 Gi') && !isQuantity(' 1') && !isQuantity('1K')",
  });
}

TEST(Selector, OrdersVersionsByPrecedence) {
  expect_true({
      "device.attributes['gpu.nvidia.com'].driverVersion.isGreaterThan(semver('570.9.0'))",
      "cel.bind(v, semver('1.2.3'), [v.major(), v.minor(), v.patch()] == [1, 2, 3])",
      ("cel.bind(rising, ['-2', '-10', '-a', '-a.1', '-a.b', '-b', ''].map(s, semver('1.0.0' + s)),"
       "  rising.all(i, a, rising.all(j, b, a.isLessThan(b) == (i < j))))"),
      "semver('1.0.0+a') == semver('1.0.0+b') && semver('v01.2', true) == semver('1.2.0')",
      "!['1.2', 'v1.2.3', '01.2.3', '1.2.3-', '1.2.3-01', '1.2.3+', ''].exists(s, isSemver(s))",
      "isSemver('v1', true) && !isSemver('1-rc', true)",
  });
}

TEST(Selector, HasFunctionsThatTheConformanceCasesLeaveOut) {
  expect_true({
      "sets.contains([1, 2], [2]) && !sets.contains([2], [1, 2])",
      "sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], [])",
      "sets.equivalent([1, 1], [1]) && !sets.equivalent([1, 2], [1])",
      "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(2) == -1",
      "{'a': 1, 'b': 2}.transformList(k, v, v > 1, k) == ['b'] && [5, 6].existsOne(i, v, i == 1)",
      "'mig-3g'.find('[0-9]+') == '3' && 'gpu'.find('[0-9]') == '' && 'ab'.matches('^' + 'a')",
      "'añb'.split('') == ['a', 'ñ', 'b'] && 'abc'.split('', 2) == ['a', 'bc']",
      "'añ'.replace('', '-') == '-a-ñ-'",
  });
}

TEST(Selector, ErrorsNameThePlaceAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"url('x').getHost() == ''", "compile: 1:1: the function \"url\" is not supported"},
      {"true || [1].flatten()", "compile: 1:13: the function \"flatten\" is not supported"},
      {"math.abs(1) == 1", "compile: 1:1: the function \"math.abs\" is not supported"},
      {"devise.driver == ''", "compile: 1:1: unknown variable \"devise\""},
      {"quantity()", "compile: 1:1: wrong number of arguments to \"quantity\""},
      {"(true", "compile: 1:6: expected \")\", found the end"},
      {"'é' = 1", "compile: 1:5: unexpected \"=\""},
      {"'a", "compile: 1:1: the string has no closing quote"},
      {"'\\q'", "compile: 1:1: invalid escape \\q"},
      {"9223372036854775808 > 0", "compile: 1:1: the number does not fit an int"},
      {"[1].all(1, true)", "compile: 1:9: expected a variable name"},
      {"has(device)", "compile: 1:1: has() takes one field, as in has(a.b)"},
      {"''.matches('(')", "compile: 1:12: invalid pattern: missing ): ("},
      {"quantity('1') < quantity('2')", "1:15: \"<\" does not take (quantity, quantity)"},
      {"quantity('lots').sign() > 0", "1:1: \"lots\" is no quantity"},
      {"device.driver", "the result has the type string, not bool"},
  };
  for (const auto& [expression, error] : cases) EXPECT_EQ(verdict(expression), error);
  EXPECT_EQ(verdict("true", {.attributes = {{"a/b", Version{"1.2"}}}}),
            "attribute \"a/b\": \"1.2\" is no semantic version");
}

TEST(Selector, LimitsLengthAndNesting) {
  EXPECT_EQ(verdict("true" + repeat(" ", 10236)), "true");
  EXPECT_THAT(verdict("true" + repeat(" ", 10237)), HasSubstr("longer than 10240 bytes"));
  EXPECT_EQ(verdict(repeat("false || ", 1000) + "true"), "true");
  EXPECT_EQ(verdict(repeat("(", 200) + "true" + repeat(")", 200)), "true");
  for (const std::string& deep :
       {repeat("(", 5000), repeat("[", 5000), repeat("!", 5000) + "true", repeat("1+", 5000) + "1",
        "device" + repeat(".a", 5000), repeat("true?1:", 1000) + "1"}) {
    EXPECT_THAT(verdict(deep), HasSubstr("nests more than 250 deep")) << deep.substr(0, 20);
  }
}

TEST(Selector, CountsTheCostOfALoopAsKubernetesDoes) {
  // There a turn costs 1 for each variable, 1 for the call and 3 for the macro.
  Budget budget;
  const auto selector = Selector::compile("[" + repeat("1, ", 1000) + "].all(i, i == i)");
  ASSERT_EQ(selector->matches(a100(), &budget), true);
  EXPECT_EQ(budget.spent(), 6 * 1000 + 1000 / 4);
}

TEST(Selector, KnowsWhatItCanRead) {
  const auto reads = [](const std::string& expression, const char* name) {
    return Selector::compile(expression)->reads().includes(name);
  };
  for (const char* expression :
       {"device.attributes['d'].a == 1", "has(device.attributes.d.a)", "'a' in device.capacity.d",
        "device.?attributes[?'d'].?a.hasValue()", "device.attributes[device.driver].a",
        "cel.bind(x, device.attributes, cel.bind(y, x.d, [1].all(i, y['a'] == i)))",
        "'e' in device.attributes && [1].all(device, device == 1) && device.attributes.d.a"}) {
    EXPECT_TRUE(reads(expression, "d/a")) << expression;
    EXPECT_FALSE(reads(expression, "d/b")) << expression;
  }
  for (const char* expression :
       {"size(device.attributes.d) == 1", "device.attributes.d.exists(k, k == 'b')",
        "device.attributes.d[device.driver]", "[device].all(x, x.attributes.d.a)",
        "device.attributes[?'d'].orValue({}).a", "device['attr' + 'ibutes'].d.a",
        "cel.bind(x, device.attributes.d, x) == {}", "(true ? device.attributes.d : {}).a"}) {
    EXPECT_TRUE(reads(expression, "d/b")) << expression;
  }
}

TEST(Selector, NothingAbsorbsTheCostLimit) {
  const auto loops = [](int depth) {
    return repeat("[0,1,2,3,4,5,6,7,8,9].all(i, ", depth) + "true" + repeat(")", depth);
  };
  EXPECT_EQ(verdict(loops(4)), "true");
  EXPECT_THAT(verdict(loops(20) + " || true"), HasSubstr("the cost limit of 1000000 is exceeded"));
}

TEST(Selector, LimitsTheSizeOfPatterns) {
  const std::string large = "''.matches('" + repeat(".{999}", 4) + "') || ";
  EXPECT_EQ(verdict(repeat(large, 2) + "true"), "true");
  EXPECT_THAT(verdict(repeat(large, 200) + "true"), HasSubstr("the patterns are too large"));
}

TEST(Selector, LimitsTheSizeOfValues) {
  const auto grow = [](const std::string& step, int count) {
    return "cel.bind(x, 'ab', " + repeat("cel.bind(x, " + step + ", ", count) + "x == x" +
           repeat(")", count + 1);
  };
  for (const char* step : {"x + x", "[x, x]", "x.replace('', x)", "{1: [[[[[[[x]]]]]]]}"}) {
    EXPECT_EQ(verdict(grow(step, 2)), "true") << step;
    EXPECT_THAT(verdict(grow(step, 60)), HasSubstr("the value is too large")) << step;
  }
}

}  // namespace
}  // namespace platoon::cel
