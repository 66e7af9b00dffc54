platoon_library(binpack
  SOURCES balanced_allocation.cc best_fit.cc binpack.cc gpu_yield.cc least_fragmented.cc
          pod_kind.cc pod_mix.cc spare_gpus.cc
  PUBLIC platoon::devices platoon::scheduler)
