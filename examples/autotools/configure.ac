# The diamond of ../diamond as libtool convenience libraries in one library: nothing here knows of
# rdcwrap.
#
#   autoreconf -i && ./configure CXX=rdcwrap-c++ && make && ./app
AC_INIT([diamond], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
LT_INIT([disable-static])
AC_PROG_CXX

AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])
: "${NVCC=nvcc}" "${NVCCFLAGS=-arch=sm_80}"

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
