# A thin front to CMakePresets.json. Each target first installs the Debian packages that it lacks.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
WERROR ?= OFF

CONFIGURE = cmake --preset release --log-level=WARNING -DPLATOON_WERROR=$(WERROR)
BUILD = cmake --build build -j $(JOBS)

.PHONY: all demo test install deb image bench lint format clean configure configure-tests
.NOTPARALLEL:

all: configure
	$(BUILD)

demo: configure
	@scripts/install-packages.sh demo
	$(BUILD) --target platoon
	@scripts/demo.sh build/bin/platoon

test: configure-tests
	$(BUILD)
	@scripts/test.sh build $(JOBS)

install: all
	cmake --install build --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

deb: all
	@scripts/install-packages.sh deb
	cd build && cpack

image: all
	@scripts/install-packages.sh image
	@deploy/image/build.sh build/bin build/platoon-image.tar

bench: configure-tests
	$(BUILD) --target platoon_bench
	KUBEBUILDER_ASSETS=$$(scripts/control-plane.sh) build/bin/platoon_bench $(ARGS)

lint: configure-tests
	@scripts/install-packages.sh format lint
	@scripts/lint.sh build $(JOBS)

format:
	@scripts/install-packages.sh format
	@scripts/format.sh -i

clean:
	rm -rf build

configure:
	@scripts/install-packages.sh build
	$(CONFIGURE) -DPLATOON_TESTS=OFF

configure-tests:
	@scripts/install-packages.sh build demo image test
	$(CONFIGURE) -DPLATOON_TESTS=ON
