platoon_proto(api meta.proto core.proto storage.proto controllers.proto groups.proto
              workloads.proto operators.proto owners.proto resource.proto numa.proto)
platoon_proto(manifests manifests.proto)
target_link_libraries(platoon_manifests PUBLIC platoon::api)
if(PLATOON_AGENT)
  platoon_proto(podresources podresources.proto)
endif()
