# Edit, build, test: small device links, and one cache for all of your build folders.
format: 1

# Leaves out the archive members that nothing refers to, self-registering ones included.
members: needed

cache-dir: ~/.cache/rdcwrap-links
cache-size: 20G
