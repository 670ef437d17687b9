#        top          Four static libraries with device calls along the lines. Each carries the
#       /   \         device-link object that lets it be used alone, and so covers those below
#    left   right     it too. Linked whole into one shared library, those objects collide;
#       \   /         rdcwrap replaces them with one device link. The program is built by plain
#        base         g++, and knows nothing of CUDA.
include $(dir $(firstword $(MAKEFILE_LIST)))../common.mk

LIBRARIES = libtop.a libleft.a libright.a libbase.a

app: main.cpp libdiamond.so
	$(CXX) $< -L. -ldiamond -Wl,-rpath,'$$ORIGIN' -o $@

libdiamond.so: $(LIBRARIES)
	$(LINK) -shared -Wl,--whole-archive $^ -Wl,--no-whole-archive -o $@

.PHONY: libraries
libraries: $(LIBRARIES)
$(LIBRARIES): lib%.a: %.o %_dlink.o
	$(AR) rcs $@ $^

left_dlink.o right_dlink.o: base.o
top_dlink.o: left.o right.o base.o
%_dlink.o: %.o
	$(NVCC) $(NVCCFLAGS) -dlink $^ -o $@
