# The image of `make image`, for a machine that has only a container engine:
#   docker build -f Containerfile -t podprof .
# deploy/image/assemble decides what is in it. BASE must be Debian 12.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/setup scripts/
COPY scripts/packages/build.txt scripts/packages/image.txt scripts/packages/
RUN scripts/setup build image
COPY . .
RUN make -j"$(nproc)" image-root && mv build/image /image

FROM scratch
COPY --from=build /image/ /
ENV PATH=/usr/bin
ENTRYPOINT ["podprof"]
LABEL org.opencontainers.image.title="podprof" \
      org.opencontainers.image.description="A profiler for containers" \
      org.opencontainers.image.version="0.1.0"
