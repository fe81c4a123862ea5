ARG BUILD_IMAGE=docker.io/library/golang:1.26
# GitLab and Jenkins run a shell in the image, so it cannot be scratch or distroless.
ARG RUNTIME_IMAGE=docker.io/library/alpine:3.23

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY *.go ./
COPY gate gate
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -gcflags=./...=-l -ldflags "-s -w -X main.version=$VERSION" -o /rollout-gate .

FROM $RUNTIME_IMAGE
# Jenkins finds the process to abort with options that BusyBox's ps lacks.
RUN if command -v apk; then apk add --no-cache procps; fi
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /rollout-gate /usr/local/bin/
# Any uid works. A number lets Kubernetes check runAsNonRoot; GitHub's "uses: docker://" needs 0.
ARG RUN_AS=65532:65532
USER $RUN_AS
# No CMD: with no arguments, the gate reads the inputs of a GitHub action.
ENTRYPOINT ["/usr/local/bin/rollout-gate"]
