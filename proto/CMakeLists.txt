platoon_proto(api meta.proto core.proto storage.proto controllers.proto groups.proto
              workloads.proto operators.proto owners.proto resource.proto)
if(PLATOON_AGENT)
  platoon_proto(podresources podresources.proto)
endif()
