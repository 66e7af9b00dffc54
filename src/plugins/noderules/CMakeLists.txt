platoon_library(noderules SOURCES node_rules.cc PUBLIC platoon::scheduler)
