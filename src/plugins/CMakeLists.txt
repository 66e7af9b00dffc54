foreach(folder binpack devices gang health interpod noderules numa preemption topology vendors volumes)
  add_subdirectory(${folder})
endforeach()
