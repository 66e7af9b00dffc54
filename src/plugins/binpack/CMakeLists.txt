platoon_library(binpack SOURCES binpack.cc spare_gpus.cc PUBLIC platoon::scheduler)
