#include "cli/output_format.h"
#include "codec/document.h"
#include "harness/process.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

struct Ended {
  int status;
  std::string output;
  std::string errors;
};

Ended run(std::vector<std::string> arguments, const std::string& program = "platoon") {
  arguments.insert(arguments.begin(), binary_path(program));
  Process process(arguments, {"KUBECONFIG=", "HOME=/nonexistent", "KUBERNETES_SERVICE_HOST="});
  return {process.wait().value(), process.output(), process.errors()};
}

TEST(Cli, SimulatePrintsTheSameJsonOnEveryRun) {
  const std::vector<std::string> command = {"simulate", source_path("examples/demo/packing"), "-o",
                                            "json"};
  const Ended ended = run(command);
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.errors, "");
  EXPECT_THAT(ended.output,
              AllOf(HasSubstr("\"fragmentation\": 0.25,"), HasSubstr("\"freeNodes\": 14")));
  EXPECT_EQ(run(command).output, ended.output);
}

TEST(Cli, JobsSelectsByLabelAsKubectlDoes) {
  const TempDir folder;
  std::string pods;
  for (const auto& [name, labels] :
       {std::pair("a", "{team: red, tier: '1'}"), {"b", "{team: blue}"}, {"c", "{}"}}) {
    pods += std::string("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: ml, name: ") +
            name + ", labels: " + labels +
            "}, spec: {schedulerName: platoon, containers: [{name: m}]}}\n";
  }
  const std::string file = folder.write("pods.yaml", pods);
  for (const auto& [selector, names] : {std::pair("team=red", "ml/a\n"),
                                        {"team!=red", "ml/b\nml/c\n"},
                                        {"team in (red, blue),!tier", "ml/b\n"},
                                        {"team notin (blue),tier", "ml/a\n"}}) {
    EXPECT_EQ(run({"jobs", file, "-l", selector, "-o", "name"}).output, names) << selector;
  }
  const Ended broken = run({"jobs", file, "-l", "team in (red"});
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.errors, HasSubstr("-l: "));
}

TEST(Cli, BashCompletesCommandsFlagsAndChoices) {
  const auto offers = [](const std::string& words) {
    return output_of({"/bin/bash", "-c",
                      R"sh(eval "$("$0" completion bash)"; COMP_WORDS=(platoon "$@"); COMP_CWORD=$#
                           _platoon "$0"; echo "${COMPREPLY[@]}")sh",
                      binary_path("platoon"), "jobs", "-o", words});
  };
  EXPECT_EQ(offers("w"), "wide\n");
  EXPECT_EQ(run({"__complete", "us"}).output, "usage\n:4\n");
  EXPECT_EQ(run({"__complete", "jobs", "--wa"}).output, "--watch\n:4\n");
}

void expect_same_value(const DocValue& yaml, const DocValue& json) {
  EXPECT_EQ(yaml.key, json.key);
  ASSERT_EQ(yaml.type, json.type) << json.key << ": " << json.describe();
  if (json.type == DocValue::Type::kNumber) {
    EXPECT_EQ(yaml.as_double(), json.as_double());
  } else {
    EXPECT_EQ(yaml.text, json.text);
  }
  ASSERT_EQ(yaml.children.size(), json.children.size()) << json.key;
  for (size_t i = 0; i < json.children.size(); ++i)
    expect_same_value(yaml.children[i], json.children[i]);
}

// libyaml reads the YAML, so the library that wrote it is not its judge.
void expect_same_document(const std::string& yaml, const std::string& json) {
  const auto from_yaml = parse_documents(yaml, "YAML");
  const auto from_json = parse_json_object(json, "JSON");
  ASSERT_TRUE(from_yaml) << from_yaml.error().message;
  ASSERT_TRUE(from_json) << from_json.error().message;
  ASSERT_THAT(*from_yaml, SizeIs(1));
  expect_same_value(from_yaml->front(), *from_json);
}

TEST(Cli, EachCommandsYamlHoldsTheValueOfItsJson) {
  const TempDir folder;
  const std::string deadlock = source_path("examples/demo/deadlock");
  const std::string jobs = folder.write(
      "jobs.csv", "name,submit,duration,members,gpus\nno,0,60,1,1\n1e3,0,60,1,8\n~,9,60,1,2\n");
  const std::string pods =
      folder.write("pods.csv",
                   "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,"
                   "creation_time,deletion_time,scheduled_time\n"
                   "p,1000,1024,1,300,,LS,Running,0,60,0\n");
  for (std::vector<std::string> command : std::vector<std::vector<std::string>>{
           {"simulate", deadlock},
           {"explain", "default/b", deadlock},
           {"queues", deadlock},
           {"replay", "--nodes", "1x8", "--trace", jobs},
           {"replay", "--nodes", "1x8", "--trace", pods, "--load", "50"}}) {
    SCOPED_TRACE(testing::PrintToString(command));
    command.insert(command.end(), {"-o", "json"});
    const Ended json = run(command);
    command.back() = "yaml";
    const Ended yaml = run(command);
    ASSERT_EQ(yaml.status, 0) << yaml.errors;
    EXPECT_THAT(yaml.output, Not(StartsWith("{")));
    expect_same_document(yaml.output, json.output);
  }
}

TEST(Yaml, TextThatAnyReaderTakesForAnotherTypeIsQuoted) {
  for (const std::string text : {"true", "no", "Y", "OFF", "null", "~", "", "1e3", "0x10", "0o17",
                                 "1_000", ".inf", "2026-01-01", "1:30", "<<", "=", "a: b", "a #"}) {
    const std::string quoted = '"' + text + '"';
    const std::string member = (quoted + ": ").append(quoted);
    EXPECT_EQ(json_to_yaml('{' + member + '}'), member + '\n');
  }
  EXPECT_EQ(json_to_yaml(R"({"pod": "ml/train-0", "job": "训练"})"),
            "pod: ml/train-0\njob: \"训练\"\n");
}

TEST(Yaml, ControlCharactersAndLineBreaksSurvive) {
  const std::string json = R"({"a": ["\u0000\u0001\t\r\n\u001b\\\"", "\u007f", "\u0085 \u00a0",
    "a \u2028 b \u2029 🚀", "\ufeff", " a ", "a\n"], "b\n\u007f": [[], {}, null, true]})";
  expect_same_document(json_to_yaml(json), json);
}

TEST(Yaml, NumbersKeepTheirValue) {
  EXPECT_EQ(json_to_yaml("[18446744073709551615, -3, 2.0, 0.30000000000000004, 1e-7, -1e22]"),
            "- 18446744073709551615\n- -3\n- 2.0\n- 0.30000000000000004\n- 1.0e-07\n- -1.0e+22\n");
}

TEST(Cli, PendingPodsAreAResult) {
  const Ended ended =
      run({"simulate", source_path("examples/demo/deadlock"), "--timing", "-o", "json"});
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.output, AllOf(HasSubstr("2 of 8 pods fit"), HasSubstr("\"decide\"")));
}

TEST(Cli, TheExampleJobRuns) {
  const Ended ended = run({"simulate", source_path("examples/demo/packing/nodes.yaml"),
                           source_path("examples/job.yaml"), "-o", "json"});
  EXPECT_THAT(ended.output,
              AllOf(HasSubstr("\"gpusAllocated\": 32"), HasSubstr("\"pending\": []")));
}

TEST(Cli, BadInputAndUsageExitWithTwoAndPrintNoResult) {
  const TempDir folder;
  const std::string racing =
      folder.write("racing.yaml",
                   "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, "
                   "profiles: [{schedulerName: default-scheduler}]}");
  for (const auto& [arguments, cause] : std::map<std::vector<std::string>, std::string>{
           {{}, "Usage"},
           {{"simulat"}, "simulat"},
           {{"simulate"}, "FILE"},
           {{"simulate", "absent.yaml"}, "absent.yaml"},
           {{"simulate", racing, "-o", "xml"}, "xml"},
           {{"simulate", racing, "--now", "noon"}, "noon"},
           {{"config", "check", folder.write("bad.yaml", "kind: [")}, "bad.yaml:"},
           {{"run"}, "kubeconfig"},
           {{"run", "--config", racing}, "--allow-default-scheduler"}}) {
    const Ended ended = run(arguments);
    EXPECT_EQ(ended.status, 2) << cause;
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, HasSubstr(cause));
  }
}

TEST(Cli, EachCommandWarnsOnceOfAQueueThatCannotWork) {
  const TempDir folder;
  const std::string deadlock = source_path("examples/demo/deadlock");
  const std::string jobs = folder.write("jobs.csv", "name,submit,duration,members,gpus\na,0,9,1,1");
  const std::string config = folder.write("c.yaml", R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig:
  - {name: Queues, args: {queues: [{name: a, minRuntime: 2d, maxRuntime: 1d, guaranteed: {cpu: 1}}]}})");
  const std::string child =
      folder.write("queue.yaml",
                   "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: b}, "
                   "spec: {parent: a, deserved: {cpu: 2}}}");
  for (std::vector<std::string> command : std::vector<std::vector<std::string>>{
           {"simulate"}, {"explain", "default/b"}, {"queues"}, {"replay", "--trace", jobs}}) {
    command.insert(command.end(), {deadlock, child, "--config", config});
    const Ended ended = run(command);
    EXPECT_EQ(ended.status, 0) << command[0];
    for (const char* fault : {"above its maxRuntime", "below it add up to 2"}) {
      EXPECT_THAT(ended.errors, HasSubstr(fault)) << command[0];
      EXPECT_EQ(ended.errors.find(fault), ended.errors.rfind(fault)) << command[0];
    }
  }
}

TEST(Cli, TheDefaultConfigurationPassesItsOwnCheck) {
  const TempDir folder;
  const Ended ended =
      run({"config", "check", folder.write("config.yaml", run({"config", "default"}).output)});
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.errors, "");
}

TEST(Cli, AnOutsidersPluginIsConfiguredLikeTheOthers) {
  const std::vector<std::string> plain = {"simulate", source_path("examples/demo/packing"), "-o",
                                          "json"};
  std::vector<std::string> configured = plain;
  configured.push_back("--config=" + source_path("examples/plugin/config.yaml"));
  EXPECT_THAT(run(plain, "platoon-with-plugin").output, HasSubstr("\"freeNodes\": 14"));
  EXPECT_THAT(run(configured, "platoon-with-plugin").output, HasSubstr("\"freeNodes\": 12"));
  EXPECT_THAT(run(configured).errors, HasSubstr("unknown plugin \"GpuPodLimit\""));
}

}  // namespace
}  // namespace platoon::test
