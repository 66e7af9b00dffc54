foreach(folder binpack gang interpod noderules preemption topology volumes)
  add_subdirectory(${folder})
endforeach()
