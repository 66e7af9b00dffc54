platoon_library(binpack SOURCES balanced_allocation.cc binpack.cc spare_gpus.cc PUBLIC platoon::scheduler)
