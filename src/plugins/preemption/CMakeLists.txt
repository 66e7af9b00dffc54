platoon_library(preemption SOURCES default_preemption.cc PUBLIC platoon::scheduler)
