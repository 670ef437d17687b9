"""The module extension that makes @rdcwrap_toolchain."""

load(":repositories.bzl", "TOOLCHAIN_ATTRS", "rdcwrap_toolchain")

def _rdcwrap_impl(ctx):
    # The machine's compilers are for the root module to choose.
    tags = [tag for module in ctx.modules if module.is_root for tag in module.tags.toolchain]
    if len(tags) > 1:
        fail("rdcwrap.toolchain() is called %d times; keep one" % len(tags))
    rdcwrap_toolchain(
        name = "rdcwrap_toolchain",
        **{name: getattr(tag, name) for tag in tags for name in TOOLCHAIN_ATTRS}
    )

rdcwrap = module_extension(
    implementation = _rdcwrap_impl,
    tag_classes = {"toolchain": tag_class(attrs = TOOLCHAIN_ATTRS)},
)
