foreach(folder binpack devices gang interpod noderules preemption topology vendors volumes)
  add_subdirectory(${folder})
endforeach()
