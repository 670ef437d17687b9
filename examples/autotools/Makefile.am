VPATH = $(srcdir):$(srcdir)/../diamond

noinst_LTLIBRARIES = libbase.la libleft.la libright.la libtop.la
libbase_la_SOURCES = base.cu
libleft_la_SOURCES = left.cu
libright_la_SOURCES = right.cu
libtop_la_SOURCES = top.cu

lib_LTLIBRARIES = libdiamond.la
libdiamond_la_SOURCES =
libdiamond_la_LIBADD = $(noinst_LTLIBRARIES)

bin_PROGRAMS = app
app_SOURCES = main.cpp
app_LDADD = libdiamond.la

# Automake does not know CUDA, so it is told how to link and to compile.
LINK = $(CXXLINK)

# libtool adds -fPIC, which nvcc has to be told to pass on.
.cu.lo:
	$(LIBTOOL) --tag=CXX --mode=compile $(NVCC) -forward-unknown-to-host-compiler $(NVCCFLAGS) \
		-rdc=true -c $< -o $@
