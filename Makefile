SHELL := bash
.DEFAULT_GOAL := help

# The modules pin different Kubernetes versions, which a workspace would merge.
export GOWORK := off

FUZZTIME ?= 10s
CONTROLLERS ?= 1.6 1.8 1.9
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: help test test-real test-controllers unit tools lint demo recordings bench fuzz image-test examples-test gitlab-test cross

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1 /p' Makefile | while read -r name text; do printf '  %-17s %s\n' "$$name" "$$text"; done

# One package at a time: each starts its own clusters, and scenarios measure time.
test: tools unit ## Run the unit tests, then the live tests on a local cluster
	cd e2e && go test -count=1 -p 1 -timeout 45m ./...

test-real: ## Run the scenarios that need a real kubelet, or ONLY=real-NAME (needs root, Debian 12, micromamba)
	cd e2e && go test -tags real ./scenarios -count=1 -timeout 45m -run '^TestReal/$(if $(ONLY),^$(ONLY)$$)'

# From the package's own folder, go test shows which scenarios a version cannot run, and why.
test-controllers: ## Run the live scenarios on each of CONTROLLERS
	cd e2e && go run ./cmd/setup -controllers
	@cd e2e/scenarios; failed=; for version in $(CONTROLLERS); do \
		echo "Argo Rollouts $$version"; \
		go test -count=1 -timeout 45m -controller $$version || failed+=" $$version"; \
	done; \
	[ -z "$$failed" ] || { echo "failed on:$$failed"; exit 1; }

# The race detector needs cgo, and so a C compiler, everywhere but on macOS.
RACE = $(if $(filter 1 darwin,$(shell go env CGO_ENABLED GOOS)),-race,$(warning no C compiler: testing without the race detector))

unit: ## Run the tests that need no cluster
	go test $(RACE) ./...

tools: ## Build the programs that the live tests run (slow the first time)
	cd e2e && go run ./cmd/setup

lint: ## Build, vet and lint both modules
	go build ./... && go vet ./...
	cd e2e && go build ./... && go vet -tags image,examples,gitlab,real ./...
	lint=$$(cd e2e && go run ./cmd/toolpath golangci-lint) && { "$$lint" run; root=$$?; cd e2e && "$$lint" run && exit $$root; }

demo: ## On a local cluster, gate a good release, and catch a bad one in the soak
	cd e2e && go run ./cmd/demo

# A recording is called SCENARIO or SCENARIO.SITUATION.
recordings: tools ## Capture the recordings again, or ONLY=NAME, and update the golden files
ifdef ONLY
	rm -f gate/testdata/recordings/*/$(ONLY).{golden,jsonl} examples/recordings/$(ONLY).jsonl
	cd e2e && go test ./scenarios -count=1 $(if $(filter real-%,$(ONLY)),-tags real) -run '$(if $(filter real-%,$(ONLY)),^TestReal)/^$(basename $(ONLY))$$' -capture -capture-only $(ONLY)
	@test -f gate/testdata/recordings/*/$(ONLY).golden || { echo "no scenario records $(ONLY)"; exit 1; }
else
	rm -rf $(filter-out %/format-1,$(wildcard gate/testdata/recordings/*)) examples/recordings/*.jsonl
	cd e2e && go test ./scenarios -count=1 -timeout 45m -capture
	cd e2e && go test -tags real ./scenarios -count=1 -timeout 45m -capture
endif
	go test ./gate -run Golden -update

bench: tools ## Measure the gate on a local cluster
	cd e2e && go run ./cmd/bench

# go test fuzzes only one function at a time. By default it would spend a minute on shrinking each large input.
fuzz: ## Run each fuzz test for FUZZTIME
	@set -e; packages=$$(go list ./...); for package in $$packages; do \
		listed=$$(go test -list '^Fuzz' "$$package") || { echo "$$listed"; exit 1; }; \
		for name in $$(grep '^Fuzz' <<<"$$listed"); do \
			echo "$$name in $$package"; \
			go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "$$package"; \
		done; \
	done

image-test: tools ## Build the Dockerfile and gate a rollout from it (needs root, buildah, a static busybox)
	cd e2e && go test -count=1 -timeout 30m -tags image -run '^TestImage' -v ./ci

examples-test: tools ## Run the example workflows, Jenkinsfile commands and recipes (needs micromamba)
	cd e2e && go test -count=1 -timeout 30m -tags examples -run '^TestExample' ./ci

gitlab-test: tools ## Run the GitLab examples (needs gitlab-ci-local, rsync, micromamba)
	cd e2e && go test -count=1 -timeout 15m -tags gitlab -run '^TestGitLab' -v ./ci

cross: ## Build for every release platform, into dist/
	@set -e; for platform in $(PLATFORMS); do \
		echo "$$platform"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -gcflags=./...=-l -ldflags '-s -w' -o "dist/$${platform/\//_}/" .; \
	done
