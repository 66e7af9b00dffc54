platoon_library(numa SOURCES topology_manager.cc topology_match.cc PUBLIC platoon::scheduler)
