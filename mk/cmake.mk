# The CMake files, laid out under $(BUILD) as they are installed, so that they can be used from there.

CMAKE_PACKAGE := $(BUILD)/share/cmake/rdcwrap
CMAKE_FILES := $(BUILD)/share/rdcwrap/rdcwrap.cmake $(CMAKE_PACKAGE)/rdcwrap-config-version.cmake \
	$(patsubst configs/cmake/%,$(CMAKE_PACKAGE)/%,$(wildcard configs/cmake/rdcwrap-*.cmake))

all: $(CMAKE_FILES)

$(BUILD)/share/rdcwrap/%.cmake: configs/cmake/%.cmake
	install -Dm644 $< $@

$(CMAKE_PACKAGE)/%.cmake: configs/cmake/%.cmake
	install -Dm644 $< $@

$(CMAKE_PACKAGE)/%.cmake: configs/cmake/%.cmake.in $(BUILD)/flags
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@
