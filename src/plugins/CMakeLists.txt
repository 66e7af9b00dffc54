foreach(folder binpack devices gang interpod noderules preemption topology volumes)
  add_subdirectory(${folder})
endforeach()
