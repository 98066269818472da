ARG GO_IMAGE=docker.io/library/golang:1.26
# With an Ironic image here, the daemon starts that Ironic itself. See docs/reference/service.md.
ARG BASE_IMAGE=scratch

FROM ${GO_IMAGE} AS build
ARG LDFLAGS="-s -w"
ENV CGO_ENABLED=0 GOFLAGS="-trimpath -buildvcs=false '-ldflags=${LDFLAGS}'"
WORKDIR /src
COPY . .
RUN ["/usr/local/go/bin/go", "build", "-o", "/metalstrap", "./cmd/metalstrap"]

FROM ${BASE_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /metalstrap /usr/local/bin/metalstrap
# The journal is kept in the install directory, so it outlives the container.
ENV METALSTRAP_DIR=/cluster METALSTRAP_CACHE_DIR=/cache
ENTRYPOINT ["/usr/local/bin/metalstrap"]
CMD ["serve"]
