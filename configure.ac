AC_PREREQ([2.69])
AC_INIT([Oarlock], [0.1.0], [], [oarlock])
AC_CONFIG_SRCDIR([include/oarlock/oarlock.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Autoconf deletes "core", meaning a core dump, and trips over our folder of that name.
rm () {
    for oar_word; do shift; test "$oar_word" = core || set -- "$@" "$oar_word"; done
    command rm "$@"
}

AS_CASE(["$prefix$exec_prefix$bindir$libdir"], [*' '*], [AC_MSG_ERROR(
    [libtool cannot install into a folder with a space; install elsewhere, and move the tree there])])

AC_PROG_CC
AC_ARG_VAR([CC_FOR_BUILD], [C compiler for programs that run during the build])
AS_IF([test $cross_compiling = yes], [: "${CC_FOR_BUILD:=cc}"], [: "${CC_FOR_BUILD:=$CC}"])
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

# In a cross build, the build machine's own pkg-config must not find that machine's packages.
AS_IF([test $cross_compiling = yes && test -z "$PKG_CONFIG_LIBDIR"], [
    AS_CASE([$PKG_CONFIG], [*"$host_alias"-*], [], [
        oar_root=`$CC -print-sysroot 2>/dev/null` oar_arch=`$CC -print-multiarch 2>/dev/null`
        export PKG_CONFIG_LIBDIR="$oar_root/usr/lib/$oar_arch/pkgconfig:$oar_root/usr/share/pkgconfig"])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# The core and the command.
AC_CHECK_HEADER([ltdl.h], [], [AC_MSG_ERROR([libltdl is missing (libltdl-dev)])])
AC_PATH_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing (protobuf-c-compiler)])])
# These versions brought json_object_update_new, XXH3 hashes that never change, and a limit on a
# JPEG's scans. Before 1.4.1, a crafted message could overflow protobuf-c's arithmetic.
PKG_CHECK_MODULES([CORE], [jansson >= 2.13 libxxhash >= 0.8 libprotobuf-c >= 1.4.1])
PKG_CHECK_MODULES([TOOL], [jansson >= 2.13 libexif libpng libturbojpeg >= 2.1])

# OAR_OPTIONAL(name, conditional, test): a part that is built if `test` sets found=yes.
AC_DEFUN([OAR_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $1 even if it is found])])
    found=no
    AS_IF([test "$with_$1" != no], [$3])
    AS_IF([test "$with_$1$found" = yesno], [AC_MSG_ERROR([--with-$1 was given, but it is missing])])
    have_$1=$found
    AM_CONDITIONAL([$2], [test $found = yes])])

# It takes OpenMP to keep oneDNN from starting threads of its own. On AArch64 it must be asked for:
# Debian's oneDNN has no products for NEON, so the plugin would decline nearly all.
AC_OPENMP
OAR_OPTIONAL([onednn], [HAVE_ONEDNN], [
    AS_IF([test -n "$OPENMP_CFLAGS" && test "$host_cpu$with_onednn" != aarch64], [
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
        #include <oneapi/dnnl/dnnl.h>
        _Static_assert(DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 206, "too old");
        _Static_assert(DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP || DNNL_CPU_RUNTIME == DNNL_RUNTIME_SEQ,
                       "it has threads of its own");]])],
        [AC_CHECK_LIB([dnnl], [dnnl_engine_create], [found=yes])])])])
OAR_OPTIONAL([avx], [HAVE_AVX], [AC_CHECK_DECL([__x86_64__], [found=yes])])
OAR_OPTIONAL([neon], [HAVE_NEON], [AC_CHECK_DECL([__AARCH64EL__], [found=yes])])
OAR_OPTIONAL([opencl], [HAVE_OPENCL], [PKG_CHECK_MODULES([OPENCL], [OpenCL >= 1.2], [found=yes], [:])])
OAR_OPTIONAL([check], [HAVE_CHECK], [PKG_CHECK_MODULES([CHECK], [check], [found=yes], [:])])

# OAR_PLUGIN(name, part): lists a plugin as built or not, as its optional part is.
AC_DEFUN([OAR_PLUGIN], [AS_IF([test $have_$2 = yes],
    [BUILT_PLUGINS="$BUILT_PLUGINS $1"], [UNBUILT_PLUGINS="$UNBUILT_PLUGINS $1"])])
AC_SUBST([BUILT_PLUGINS], [host])
AC_SUBST([UNBUILT_PLUGINS], [""])
OAR_PLUGIN([cpu_onednn], [onednn])
OAR_PLUGIN([x86_avx], [avx])
OAR_PLUGIN([arm_neon], [neon])
OAR_PLUGIN([opencl], [opencl])

AC_ARG_ENABLE([plugin-packages], [AS_HELP_STRING([--enable-plugin-packages],
    [each plugin will be in a package oarlock-plugin-NAME, which users may leave out])])
AS_IF([test "$enable_plugin_packages" = yes], [PLUGIN_PACKAGES=-DOAR_HAS_PLUGIN_PACKAGES])
AC_SUBST([PLUGIN_PACKAGES])

AC_CONFIG_FILES([Makefile packaging/oarlock.pc bindings/paddle_capi/paddle-capi.pc])
AS_IF([test $have_neon = yes],
    [AC_CONFIG_FILES([oarlock-qemu:tools/oarlock-qemu.in], [chmod +x oarlock-qemu])])
AC_OUTPUT

AC_MSG_NOTICE([

  Oarlock $PACKAGE_VERSION, to be installed in $prefix

  plugin host         yes
  plugin cpu_onednn   $have_onednn	(needs oneDNN 2.6 or 3.x, built for OpenMP; on AArch64, --with-onednn)
  plugin x86_avx      $have_avx	(needs an x86-64 target)
  plugin arm_neon     $have_neon	(needs an AArch64 target)
  plugin opencl       $have_opencl	(needs the OpenCL ICD loader)
  unit tests          $have_check	(need Check)
])
