IMAGE_ARCHIVE := $(BUILD)/podprof-image.tar
# What `make deploy` applies: manifests, one of its overlays, or an overlay of your own.
MANIFESTS ?= manifests

# kubectl's plugin is for the user's own machine.
IMAGE_PROGRAMS := $(filter-out %/kubectl-podprof,$(PROGRAMS))
ASSEMBLE = deploy/image/assemble $(BUILD)/image $(IMAGE_PROGRAMS)

.PHONY: image image-root push deploy demo-cluster

image: setup-image
	@$(MAKE) -j$(JOBS) $(IMAGE_ARCHIVE)

$(IMAGE_ARCHIVE): $(IMAGE_PROGRAMS) $(shell find deploy/image -type f)
	@$(ASSEMBLE)
	@deploy/image/pack $@ localhost/podprof:$(VERSION) \
		"$$(sed 's/@VERSION@/$(VERSION)/' deploy/image/config.json)" $(BUILD)/image
	@echo "IMAGE $@: localhost/podprof:$(VERSION), $$(du -h $@ | cut -f1)"

# The image's files alone, for the Containerfile.
image-root: $(IMAGE_PROGRAMS)
	@$(ASSEMBLE)

push: image setup-deploy
	@deploy/image/push $(IMAGE_ARCHIVE) '$(IMAGE)' $(PUSH_FLAGS)

deploy: image setup-deploy
	@deploy/image/deploy $(IMAGE_ARCHIVE) '$(IMAGE)' '$(MANIFESTS)' $(PUSH_FLAGS)

test-e2e-full: $(IMAGE_ARCHIVE)

demo-cluster: image setup-cluster
	@mkdir -p $(BUILD)/demo-cluster
	@tests/lab/sealed env PODPROF_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests:tests/e2e \
		$(PYTHON) -B -m lab.demo $(BUILD)/demo-cluster
