// The archive that `make image` writes, read by tools that did not write it and run in a chroot.

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "deploy/deploy_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Image : public DeployTest {
 protected:
  // Runs in the test's folder, and throws if it fails.
  std::string shell(const std::string& script) {
    return output_of({"/bin/sh", "-ec", "cd \"$0\"; " + script, folder.path(),
                      source_path("deploy/image/build.sh"), binary_path("")});
  }

  void build_twice() {
    shell(R"("$1" "$2" image.tar)");
    shell(R"(mkdir copy; cp "$2/platoon" "$2/platoon-agent" copy
             umask 077; TZ=Asia/Tokyo TMPDIR="$0/copy" "$1" copy again.tar)");
    EXPECT_TRUE(read_file(folder.path() + "/image.tar") == read_file(folder.path() + "/again.tar"));
    // A build in another folder would differ by that folder's name.
    EXPECT_EQ(shell("strip copy/platoon*; strings copy/platoon* | grep -F " + source_path("src/") +
                    " || true"),
              "");
  }

  void validate_and_unpack() {
    const std::string name =
        release->get("deployment/platoon", ".spec.template.spec.containers[0].image");
    // skopeo checks every digest, and oci-image-tool the schemas. Debian's build of that fails on
    // any archive, so it gets the folder.
    shell("mkdir extracted; tar -xf image.tar -C extracted");
    shell("skopeo --insecure-policy copy oci-archive:image.tar:" + name + " oci:layout:pushed");
    EXPECT_THAT(shell("oci-image-tool validate --type image --ref name=" + name + " extracted"),
                HasSubstr("Validation succeeded"));
    shell("umoci unpack --rootless --image layout:pushed bundle");
    config = Json::parse(shell("skopeo inspect --config oci-archive:image.tar")).at("config");
  }

  // What a kubelet adds for a pod of the account.
  void mount_account(const std::string& name) {
    const std::string account = "bundle/rootfs" + kube::Environment().service_account_dir;
    const std::string kubeconfig = cluster->plane().kubeconfig_for(release->ns(), name);
    folder.write(account + "/token", kube::load_connection(kubeconfig, {}).value().token);
    folder.write(account + "/ca.crt", read_file(cluster->plane().ca_file()));
    folder.write("bundle/rootfs/etc/hosts", "127.0.0.1 kubernetes.default.svc\n");
    folder.write("bundle/rootfs/etc/platoon/config.yaml", read_file(release->config_file()));
    shell("cd bundle/rootfs; chmod -R a+rX var/run etc/hosts etc/platoon; chmod a+rx .");
  }

  std::unique_ptr<Process> run_inside(const std::vector<std::string>& command) {
    const std::string user = config.at("User");
    const std::string root = folder.path() + "/bundle/rootfs";
    std::vector<std::string> whole = {
        "/usr/bin/env", "-i", "KUBERNETES_SERVICE_HOST=kubernetes.default.svc",
        fmt::format("KUBERNETES_SERVICE_PORT={}", cluster->plane().port())};
    if (geteuid() == 0) {
      whole.insert(whole.end(), {"/usr/sbin/chroot", "--userspec=" + user, root});
    } else {
      whole.insert(whole.end(), {"/usr/bin/unshare", "--map-user=" + user.substr(0, user.find(':')),
                                 "--root=" + root});
    }
    whole.insert(whole.end(), command.begin(), command.end());
    return std::make_unique<Process>(whole);
  }

  std::string command_of(const std::string& workload) {
    return release->get(workload, ".spec.template.spec.containers[0].command[0]");
  }

  void expect_nothing_spare() {
    EXPECT_EQ(config.at("User"), release->get("deployment/platoon",
                                              ".spec.template.spec.securityContext.runAsUser}:{"
                                              ".spec.template.spec.securityContext.runAsGroup"));
    EXPECT_EQ(config.at("Entrypoint"), Json::array({command_of("deployment/platoon")}));
    EXPECT_EQ(shell("cd bundle/rootfs; find . -type f -perm /111 ! -name '*.so*' | sort"),
              "./usr/bin/platoon\n./usr/bin/platoon-agent\n");
    EXPECT_EQ(shell("cd bundle/rootfs; find . -mindepth 1 ! -type l -perm /6022"), "./tmp\n");
  }

  void expect_a_gang_bound() {
    mount_account("platoon");
    // The chart's arguments, but for the numbers of the ports, which may be taken here.
    const int secure_port = free_port();
    std::vector<std::string> command = {command_of("deployment/platoon")};
    for (const std::string& argument : release->arguments()) {
      command.push_back(argument == "--listen=:10261" ? "--listen=:0"
                        : argument == "--secure-listen=:10262"
                            ? fmt::format("--secure-listen=:{}", secure_port)
                            : argument);
    }
    platoon = run_inside(command);
    cluster->add_nodes(2);
    cluster->add_gang("g", 2);
    ASSERT_TRUE(binds("g-", 2));
    EXPECT_THAT(platoon->errors(), AllOf(HasSubstr("leading as"), Not(HasSubstr("HTTP 403"))));
    const kube::Connection admin = {.server = {.host = "127.0.0.1", .port = secure_port},
                                    .insecure = true,
                                    .token = cluster->plane().connection().token};
    EXPECT_THAT(kube::Client::create(admin).value()->send({.path = "/metrics"}).body,
                HasSubstr("platoon_gpus"));
  }

  // With no GPU tool in the image, the agent withdraws the node's report.
  void expect_a_node_patched() {
    mount_account("platoon-agent");
    cluster->call("PATCH", "/api/v1/nodes/n1",
                  R"({"metadata": {"annotations": {"platoon.sched/gpus-in-use": "{}"}}})");
    const auto agent = run_inside(
        {command_of("daemonset/platoon-agent"), "--node=n1", "--pod-resources-socket=/absent"});
    EXPECT_TRUE(agent->logs("removed platoon.sched")) << agent->errors();
  }

  void expect_utf16_read() {
    shell("iconv -t UTF-16 " + source_path("examples/demo/packing/nodes.yaml") +
          " >bundle/rootfs/nodes.yaml; chmod a+r bundle/rootfs/nodes.yaml");
    const auto simulation = run_inside({"/usr/bin/platoon", "simulate", "/nodes.yaml"});
    EXPECT_EQ(simulation->wait(), 0) << simulation->errors();
  }

  Json config;
};

TEST_F(Image, IsReproducibleValidAndRunsAsTheChartRunsIt) {
  for (const char* tool : {"umoci", "skopeo", "oci-image-tool"}) REQUIRE_PROGRAM(tool);
  // The policy wants a token that is bound to a node, which only a kubelet's pod has.
  install("agent: {enabled: true, admissionPolicy: false}");
  build_twice();
  validate_and_unpack();
  expect_nothing_spare();
  ASSERT_NO_FATAL_FAILURE(expect_a_gang_bound());
  expect_a_node_patched();
  expect_utf16_read();
}

}  // namespace
}  // namespace platoon::test
